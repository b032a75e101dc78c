//! What a template reads, found without running it.

use std::fmt;

use fleetplay_context::activity;
use fleetplay_value::{Result, Text, Value};

use super::eval::Evaluator;
use super::expr::Expr;
use super::frame::Frame;
use super::item::is_template;
use super::program::{self, Dialect};
use super::{Scope, condition, globals};

/// A variable, and the keys by which a template reaches into it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub variable: Text,
    pub keys: Vec<Value>,
}

impl Read {
    /// Whether it stands for all variables, of one host or of all.
    pub fn is_everything(&self) -> bool {
        matches!((self.variable.as_str(), self.keys.len()), ("vars", 0) | ("hostvars", 0 | 1))
    }
}

impl fmt::Display for Read {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_name = |text: &&str| text.chars().all(|letter| letter == '_' || letter.is_alphanumeric());
        write!(f, "{}", self.variable)?;
        self.keys.iter().try_for_each(|key| match key.as_str().filter(is_name) {
            Some(name) => write!(f, ".{name}"),
            None => write!(f, "[{}]", key.repr()),
        })
    }
}

impl Scope {
    /// Fails if the condition does not compile.
    pub fn reads_of_condition(&self, condition: &Text) -> Result<Vec<Read>> {
        let dialect = if condition::is_wrapped(condition) { Dialect::Wrapped } else { Dialect::Expression };
        let mut reads = Vec::new();
        self.add_reads(condition, dialect, &mut reads)?;
        Ok(reads)
    }

    /// Those of all the templates in a value, as it was written. One that does not compile reads nothing.
    pub fn reads_of_value(&self, written: &Value) -> Vec<Read> {
        let mut reads = Vec::new();
        written.any_part(&mut |part| {
            if let Some(text) = part.as_text().filter(|text| is_template(text)) {
                self.add_reads(text, Dialect::Inline, &mut reads).ok();
            }
            false
        });
        reads
    }

    /// Rendered. `None` if that would have an effect.
    pub fn look_at(&self, read: &Read) -> Option<Result<Value>> {
        let reach = |frame: &Frame| {
            read.keys.iter().try_fold(frame.variable(&read.variable)?, |item, key| frame.get(&item, key))
        };
        activity::without_effects(|| self.finish(reach).map(|value| value.unwrap_or(Value::Omit)))
    }

    fn add_reads(&self, text: &Text, dialect: Dialect, reads: &mut Vec<Read>) -> Result<()> {
        let program = program::compiled(text, dialect, self.environment())?;
        let locals = program.script().map(|script| &script.locals);
        let mut visit = |expr: &Expr| {
            let Some(read) = self.read_of(expr) else { return true };
            let name = read.variable.as_str();
            let is_global =
                name == "omit" || globals::find(name).is_some() && !matches!(self.variables().get(name), Ok(Some(_)));
            if !is_global && !locals.is_some_and(|locals| locals.contains(name)) && !reads.contains(&read) {
                reads.push(read);
            }
            // What picks a key is read too.
            let mut inner = expr;
            while let Expr::Get(pair) = inner {
                reads.extend(self.read_of(&pair[1]).filter(|key| !reads.contains(key)));
                inner = &pair[0];
            }
            false
        };
        for expr in program.expressions() {
            expr.walk(&mut visit);
        }
        Ok(())
    }

    /// A key may itself be a variable, if its value can be had.
    fn read_of(&self, expr: &Expr) -> Option<Read> {
        match expr {
            Expr::Variable { name, .. } => Some(Read { variable: name.clone(), keys: Vec::new() }),
            Expr::Get(pair) => {
                let mut read = self.read_of(&pair[0])?;
                read.keys.push(match &pair[1] {
                    Expr::Constant(key) => key.clone(),
                    key => {
                        key.path()?;
                        let evaluate = || self.finish(|frame| Evaluator { frame, machine: None }.eval(key)).ok()?;
                        activity::without_effects(evaluate)??
                    }
                });
                Some(read)
            }
            _ => None,
        }
    }
}
