//! Turns minijinja's syntax tree into a program.

mod expressions;
mod statements;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Origin, Result};
use minijinja::machinery::{Span, ast, parse, parse_expr};

use super::LevelForm;
use super::environment::Environment;
use super::expr::Expr;
use super::machine::{Job, Script};
use super::program::{Body, Dialect, Program};
use super::source::Source;
use super::syntax::Syntax;

/// `origin` is where the text was written or, for a file, its first line.
pub fn compile(
    written: &str,
    dialect: Dialect,
    mut syntax: Syntax,
    origin: &Origin,
    environment: &Environment,
) -> Result<Program> {
    let is_expression = dialect == Dialect::Expression;
    let given_newline = syntax.newline.clone();
    let mut forms = Vec::new();
    // As in Ansible, the header of an included file is text.
    let (body, faults) = match dialect {
        Dialect::Expression | Dialect::Included => (written, Vec::new()),
        _ => syntax.take_header(written).map_err(|error| error.at(origin))?,
    };
    let last_newline = if environment.has(Behaviour::UniformLineEnds) { syntax.newline.clone() } else { given_newline };
    for fault in faults {
        if !environment.has(Behaviour::LenientHeaders) {
            let hint =
                format!("{}, or run with {}", fault.hint().unwrap_or_default(), Behaviour::LenientHeaders.flags());
            return Err(fault.with_hint(hint).at(origin));
        }
        if fault.message().contains("unknown setting") {
            environment.context.warn(fault.at(origin));
        }
        forms.push(LevelForm::LooseHeader);
    }
    let source = Source::new(body, &syntax, is_expression).map_err(|error| error.at(origin))?;
    let mut lowering = Lowering {
        environment,
        source: &source,
        newline: &syntax.newline,
        dialect,
        origin,
        header_lines: u32::from(body.len() != written.len()),
        jobs: Vec::new(),
        script: String::new(),
        unit: Script::unit(dialect),
        slots: Vec::new(),
        macro_reads: BTreeSet::new(),
        assigned: BTreeSet::new(),
        loops: Vec::new(),
        is_output: false,
        passing: Passed::Out,
        hoisted: String::new(),
        extends: false,
        forms,
        mutates: false,
        depth: 0,
    };
    let lowered = stacker::maybe_grow(source.stack, source.stack, || lowering.body())?;
    let (mutates, forms) = (lowering.mutates, lowering.forms);
    let inside = written.strip_suffix('\n').unwrap_or(written).strip_prefix("{{").and_then(|x| x.strip_suffix("}}"));
    let is_name = |name: &&str| name.chars().all(|letter| letter == '_' || letter.is_alphanumeric());
    let sole_name = inside.map(str::trim).filter(is_name).map(str::to_owned);
    let trailing_newlines = body.len() - body.trim_end_matches('\n').len();
    let origin = origin.clone();
    Ok(Program { body: lowered, dialect, mutates, sole_name, forms, trailing_newlines, last_newline, syntax, origin })
}

/// Where the value of the expression being lowered goes.
#[derive(Clone, Copy, PartialEq)]
enum Passed {
    /// Into the result.
    Out,
    ToLookup,
    /// It is only looked at, like a pattern or one side of a comparison.
    Nowhere,
}

struct Lowering<'a> {
    environment: &'a Environment,
    source: &'a Source,
    newline: &'a str,
    dialect: Dialect,
    origin: &'a Origin,
    header_lines: u32,
    jobs: Vec<Job>,
    script: String,
    unit: usize,
    /// What the machine must hand to the expression being lowered, as Jinja source.
    slots: Vec<String>,
    /// The names that the macro being lowered has read.
    macro_reads: BTreeSet<String>,
    /// The locals so far, any of which a file that a macro includes may read.
    assigned: BTreeSet<String>,
    /// The targets of the enclosing loops, for `loop(...)`.
    loops: Vec<super::machine::Shape>,
    /// Whether the expression being lowered is in `{{ }}`.
    is_output: bool,
    passing: Passed,
    /// The blocks that were written in macros, which minijinja takes only outside them.
    hoisted: String,
    extends: bool,
    forms: Vec<LevelForm>,
    mutates: bool,
    depth: usize,
}

impl Lowering<'_> {
    fn body(&mut self) -> Result<Body> {
        let source = self.source;
        if self.dialect == Dialect::Expression {
            let tree = parse_expr(&source.text).map_err(|error| self.syntax_error(&error))?;
            return Ok(Body::Pieces(vec![(self.expr(&tree)?, self.origin.clone())]));
        }
        let tree = parse(&source.text, "", source.config.clone()).map_err(|error| self.syntax_error(&error))?;
        let ast::Stmt::Template(template) = &tree else { return Ok(Body::Pieces(Vec::new())) };
        let is_output = |child: &ast::Stmt| matches!(child, ast::Stmt::EmitRaw(_) | ast::Stmt::EmitExpr(_));
        if self.dialect != Dialect::Included && template.children.iter().all(is_output) {
            let pieces = template.children.iter().filter_map(|child| self.output(child).transpose());
            return pieces.collect::<Result<_>>().map(Body::Pieces);
        }
        if self.dialect == Dialect::Inline && statements::may_put_out_nothing(&template.children) {
            self.forms.push(LevelForm::MayBeEmpty);
        }
        self.statements(&template.children)?;
        self.end_script();
        let (source, jobs) = (std::mem::take(&mut self.script), std::mem::take(&mut self.jobs));
        let locals = std::mem::take(&mut self.assigned);
        Ok(Body::Script(Script { locals, unit: self.unit, source: source.into(), compiled: OnceLock::new(), jobs }))
    }

    /// What the statement puts out, if that is all it does.
    fn output(&mut self, statement: &ast::Stmt) -> Result<Option<(Expr, Origin)>> {
        Ok(match statement {
            ast::Stmt::EmitRaw(raw) => {
                let trimmed = if self.source.follows_raw_tag(raw.span().start_offset as usize) { "\n" } else { "" };
                let text = (trimmed.to_owned() + &self.source.unmask(raw.raw)).replace('\n', self.newline);
                Some((Expr::Constant(text.into()), self.place(raw.span())))
            }
            ast::Stmt::EmitExpr(emit) => {
                self.is_output = true;
                let expr = self.expr(&emit.expr);
                self.is_output = false;
                Some((expr?, self.place(emit.span())))
            }
            _ => None,
        })
    }

    /// Lines within a YAML string are not the file's, so only a template file has places of its own.
    fn place(&self, span: Span) -> Origin {
        match self.dialect {
            Dialect::File | Dialect::Included => Origin {
                file: self.origin.file.clone(),
                line: u32::from(span.start_line).max(1) + self.header_lines,
                column: u32::from(span.start_col) + 1,
            },
            _ => self.origin.clone(),
        }
    }

    fn syntax_error(&self, error: &minijinja::Error) -> Error {
        let text = &self.source.text;
        let before = error.range().and_then(|range| text.get(..range.start)).unwrap_or_default();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        let span = Span {
            start_line: error.line().and_then(|line| line.try_into().ok()).unwrap_or(1),
            start_col: column.try_into().unwrap_or(0),
            ..Span::default()
        };
        let detail = error.detail().unwrap_or("it cannot be read");
        let stopped_at = error.range().map(|range| range.start).filter(|_| !detail.contains("end of input"));
        if let Some(tag) = super::hints::unmatched_tag(self.source, stopped_at) {
            let place = self.place(Span { start_line: tag.line, start_col: tag.column, ..span });
            return Error::new(format!("Syntax error in template: {}", tag.problem)).at(&place).with_hint(tag.hint);
        }
        let (what, hint) = match self.dialect {
            Dialect::Expression if text.contains("{{") => (
                "expression",
                "this is already an expression: write `name` in place of `{{ name }}`, or try --compat 2.18 or --legacy",
            ),
            Dialect::Expression => ("expression", "check its brackets, quotes and operators"),
            _ => ("template", "text that only looks like Jinja goes between `{% raw %}` and `{% endraw %}`"),
        };
        Error::new(format!("Syntax error in {what}: {detail}")).at(&self.place(span)).with_hint(hint)
    }
}
