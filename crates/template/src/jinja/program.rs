//! A compiled template, where it is kept, and how it is run.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use fleetplay_value::{Error, ErrorKind, Origin, Result, Text, Value};

use super::environment::Environment;
use super::eval::Evaluator;
use super::expr::Expr;
use super::frame::{Frame, Holes};
use super::item::Item;
use super::machine::{self, Script};
use super::output::Output;
use super::syntax::Syntax;
use super::{Scope, limits, lower};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// A string in a playbook or an inventory.
    Inline,
    /// A conditional in `{{ }}`, around which spaces do not count.
    Wrapped,
    /// A conditional, or what `debug` is given as `var`.
    Expression,
    File,
    /// A file that another includes, imports or extends. It is a script even if it has no statements.
    Included,
}

pub struct Program {
    pub body: Body,
    pub dialect: Dialect,
    pub mutates: bool,
    /// The name, if the whole text is `{{ name }}`.
    pub sole_name: Option<String>,
    pub forms: Vec<super::LevelForm>,
    /// Jinja drops the last newline, and `trim_blocks` may drop another. Ansible puts them back.
    pub trailing_newlines: usize,
    /// What it puts back for each, which a header changes only up to 2.18.
    pub last_newline: String,
    pub syntax: Syntax,
    pub origin: Origin,
}

pub enum Body {
    Pieces(Vec<(Expr, Origin)>),
    Script(Script),
}

/// What is kept with an author's text.
#[derive(Default)]
struct Compiled {
    template: OnceLock<Result<Arc<Program>>>,
    wrapped: OnceLock<Result<Arc<Program>>>,
    expression: OnceLock<Result<Arc<Program>>>,
}

/// The only way from a string to a program, so the one place where trust is checked.
pub fn compiled<'a>(text: &'a Text, dialect: Dialect, environment: &Environment) -> Result<&'a Arc<Program>> {
    let Some((compiled, origin)) = text.compiled::<Compiled>().zip(text.origin()) else { return Err(untrusted()) };
    let (slot, source, dialect) = match dialect {
        Dialect::Expression => (&compiled.expression, text.as_str(), dialect),
        Dialect::Wrapped => (&compiled.wrapped, text.trim(), Dialect::Inline),
        _ => (&compiled.template, text.as_str(), dialect),
    };
    let program =
        slot.get_or_init(|| lower::compile(source, dialect, Syntax::default(), origin, environment).map(Arc::new));
    program.as_ref().map_err(Error::clone)
}

pub fn untrusted() -> Error {
    Error::new("Encountered untrusted template or expression.")
        .with_hint("only text written in a playbook, a role or an inventory is evaluated, never text that was computed")
}

thread_local! {
    /// The addresses of the templates that are being rendered, outermost first.
    static RENDERING: RefCell<Vec<*const u8>> = const { RefCell::new(Vec::new()) };
}

pub fn is_rendering(text: &Text) -> bool {
    RENDERING.with_borrow(|stack| stack.contains(&text.as_ptr()))
}

/// The result may be undefined, or a container that is still lazy.
pub fn render(text: &Text, scope: &Scope) -> Result<Item> {
    RENDERING.with_borrow_mut(|stack| stack.push(text.as_ptr()));
    let result =
        compiled(text, Dialect::Inline, scope.environment()).and_then(|program| program.run(scope, &mut Holes::Refuse));
    RENDERING.with_borrow_mut(Vec::pop);
    Item::caught(result)
}

impl Program {
    pub fn script(&self) -> Option<&Script> {
        match &self.body {
            Body::Script(script) => Some(script),
            Body::Pieces(_) => None,
        }
    }

    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.body {
            Body::Pieces(pieces) => pieces.iter().map(|(expr, _)| expr).collect(),
            Body::Script(script) => script.jobs.iter().map(|job| &job.expr).collect(),
        }
    }

    pub fn run(self: &Arc<Self>, scope: &Scope, holes: &mut Holes) -> Result<Item> {
        self.run_giving(Output::of(scope.level(), true), scope, holes)
    }

    pub fn run_giving(self: &Arc<Self>, output: Output, scope: &Scope, holes: &mut Holes) -> Result<Item> {
        if output == Output::TextOrData
            && let Some(name) = &self.sole_name
            && let Some(scalar) = scope.variables().get(name)?
            && (scalar.is_null() || scalar.number().is_some())
        {
            super::filter_cache::note_read(name);
            return Ok(Item::Data(scalar));
        }
        let new_frame = || {
            let mut frame = Frame::new(scope, self.mutates);
            frame.output = output;
            frame
        };
        let result = limits::descend(|| {
            let frame = new_frame();
            let pieces = match &self.body {
                Body::Pieces(pieces) if self.dialect == Dialect::Expression => return piece(&frame, &pieces[0]),
                Body::Pieces(pieces) if pieces.len() == 1 => return output.shape(&frame, piece(&frame, &pieces[0])?),
                Body::Pieces(pieces) => all_pieces(&frame, pieces, holes)?,
                Body::Script(script) => machine::run(self, script, new_frame())?,
            };
            frame.concat(pieces, holes)
        });
        result.map(|item| self.with_trailing_newlines(item)).map_err(|error| error.at(&self.origin))
    }

    fn with_trailing_newlines(&self, item: Item) -> Item {
        let text = match &item {
            Item::Data(Value::Str(text)) if self.trailing_newlines > 0 => text,
            _ => return item,
        };
        let present = text.len() - text.trim_end_matches('\n').len();
        match self.trailing_newlines.saturating_sub(present) {
            0 => item,
            missing => Item::of(format!("{text}{}", self.last_newline.repeat(missing))),
        }
    }
}

fn piece(frame: &Frame, (expr, place): &(Expr, Origin)) -> Result<Item> {
    match (Evaluator { frame, machine: None }).eval(expr) {
        Ok(Item::Undefined(error)) => Ok(Item::Undefined(error.at(place))),
        result => result.map_err(|error| error.at(place)),
    }
}

fn all_pieces(frame: &Frame, pieces: &[(Expr, Origin)], holes: &Holes) -> Result<Vec<Item>> {
    let mut items = Vec::with_capacity(pieces.len());
    for one in pieces {
        match piece(frame, one) {
            Ok(Item::Undefined(error)) if matches!(holes, Holes::Show(_)) => {
                items.push(Item::Undefined(error.with_kind(ErrorKind::Undefined)));
            }
            Ok(item) => items.push(item),
            Err(error) if matches!(holes, Holes::Show(_)) => {
                let rest = Item::undefined("template potentially truncated");
                items.extend([Item::Undefined(error.with_kind(ErrorKind::Undefined)), rest]);
                break;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(items)
}
