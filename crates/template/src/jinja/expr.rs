//! Expressions as they are kept after lowering: names resolved, constants made, nothing borrowed.

use fleetplay_value::{Text, Value};

use super::filter_cache::FilterCache;
use super::filters::Filter;
use super::jinja_tests::Test;
use super::operators::{Arithmetic, Comparison};

pub enum Expr {
    Constant(Value),
    /// A string constant with `{{ }}` in it, where Ansible still renders that.
    Embedded(Text),
    /// One that only older releases render: in a lookup's terms, or if the result is stored.
    Braced {
        template: Text,
        is_term: bool,
    },
    /// `slot` is where the machine hands over a local of this name, if there is one.
    Variable {
        name: Text,
        slot: usize,
    },
    /// Something that only the machine can work out: `super()`, `loop(...)`, a captured block.
    Given(usize),
    Get(Box<[Expr; 2]>),
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<[Expr; 2]>),
    Not(Box<Expr>),
    Negative(Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    If {
        test: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    Filters(Box<Expr>, Vec<Stage>),
    Test(Box<Expr>, Test, Vec<Argument>),
    Method(Box<Expr>, Text, Vec<Argument>),
    Call(Box<Expr>, Vec<Argument>),
}

/// One filter of a chain.
pub struct Stage {
    pub filter: Filter,
    pub arguments: Vec<Argument>,
    pub cache: FilterCache,
}

pub struct Argument {
    pub passing: Passing,
    pub expr: Expr,
}

pub enum Passing {
    Positional,
    Named(Text),
    /// `*list`
    Spread,
    /// `**mapping`
    SpreadNamed,
}

impl Expr {
    /// Calls `visit` on this expression and, for as long as it returns true, on those inside.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr) -> bool) {
        if !visit(self) {
            return;
        }
        let children: Vec<&Expr> = match self {
            Self::Constant(_) | Self::Embedded(_) | Self::Braced { .. } | Self::Variable { .. } | Self::Given(_) => {
                return;
            }
            Self::Get(pair) | Self::And(pair) | Self::Or(pair) | Self::Arithmetic(_, pair) => pair.iter().collect(),
            Self::Slice(of, bounds) => [&**of].into_iter().chain(bounds.iter().flatten()).collect(),
            Self::List(items) | Self::Tuple(items) => items.iter().collect(),
            Self::Dict(entries) => entries.iter().flatten().collect(),
            Self::Not(inner) | Self::Negative(inner) => vec![inner],
            Self::Compare(first, rest) => [&**first].into_iter().chain(rest.iter().map(|link| &link.1)).collect(),
            Self::If { test, then, otherwise } => [&**then, test].into_iter().chain(otherwise.as_deref()).collect(),
            Self::Filters(of, stages) => {
                let arguments = stages.iter().flat_map(|stage| &stage.arguments);
                [&**of].into_iter().chain(arguments.map(|argument| &argument.expr)).collect()
            }
            Self::Test(of, _, args) | Self::Method(of, _, args) | Self::Call(of, args) => {
                [&**of].into_iter().chain(args.iter().map(|argument| &argument.expr)).collect()
            }
        };
        for child in children {
            child.walk(visit);
        }
    }

    /// The spelling of a plain path such as `result.items[0]`.
    pub fn path(&self) -> Option<String> {
        match self {
            Self::Variable { name, .. } => Some(name.to_string()),
            Self::Get(pair) => {
                let is_name = |text: &str| text.chars().all(|letter| letter == '_' || letter.is_alphanumeric());
                let base = pair[0].path()?;
                Some(match &pair[1] {
                    Self::Constant(Value::Str(name)) if is_name(name) => format!("{base}.{name}"),
                    Self::Constant(key) => format!("{base}[{}]", key.repr()),
                    other => format!("{base}[{}]", other.path()?),
                })
            }
            _ => None,
        }
    }
}
