//! `when`, `until`, `that` and their like.

use fleetplay_context::activity;
use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Origin, Result, Text, Value};

use super::eval::Evaluator;
use super::expr::Expr;
use super::frame::{Frame, Holes};
use super::item::{Item, is_template};
use super::program::{self, Dialect};
use super::{Scope, globals, level, limits, older_forms};

impl Scope {
    /// Whether one condition holds.
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        match condition {
            Value::Bool(flag) => Ok(*flag),
            _ => self.naming_other_level(|| {
                limits::descend(|| self.judge(condition)).map_err(|error| self.advise(error).at(condition.origin()))
            }),
        }
    }

    /// For a condition in `{{ }}` that has been rendered already.
    pub fn wrapped_verdict(&self, condition: &Value, holds: bool) -> Result<bool> {
        self.deprecate_delimiters(condition.origin());
        Ok(holds)
    }

    fn deprecate_delimiters(&self, origin: Option<&Origin>) {
        if level::is_on_trial() {
            return;
        }
        let warning = Error::new("Conditionals should not be surrounded by templating delimiters.");
        self.context().deprecate(warning.at(origin).with_hint("leave out the `{{` and `}}`"));
    }

    fn judge(&self, condition: &Value) -> Result<bool> {
        match condition {
            Value::Str(text) if is_template(text) && is_wrapped(text) => self.judge_wrapped(text),
            Value::Str(text) if is_template(text) && self.has(Behaviour::TemplatesInConditions) => {
                self.judge_expression(&older_forms::spliced(text, self)?)
            }
            Value::Str(text) => self.judge_expression(text),
            Value::Null => self.empty(),
            other => self.broken("Conditional expressions must be strings.".to_owned(), other.is_truthy()),
        }
    }

    /// The template gives either the answer or, as an author wrote it elsewhere, the expression.
    fn judge_wrapped(&self, text: &Text) -> Result<bool> {
        let result = program::compiled(text, Dialect::Wrapped, self.environment())?.run(self, &mut Holes::Refuse)?;
        match result.as_data() {
            Some(Value::Null) if self.has(Behaviour::TemplatesInConditions) => Ok(false),
            Some(Value::Str(text)) if text.is_empty() && self.has(Behaviour::TemplatesInConditions) => Ok(false),
            Some(Value::Str(computed))
                if computed.origin().is_none() && self.has(Behaviour::TemplatesInConditions) =>
            {
                older_forms::spelled_truth(computed).map_or_else(|| self.judge_expression(&older_forms::spliced(text, self)?), Ok)
            }
            Some(Value::Str(computed)) if computed.origin().is_none() => Err(program::untrusted()
                .with_hint("computed text is never evaluated: write `name` in place of `{{ name }}`, or try --compat 2.18 or --legacy")),
            Some(Value::Str(expression)) => self.judge_expression(expression),
            Some(Value::Null) => self.empty(),
            _ => {
                self.deprecate_delimiters(text.origin());
                self.boolean(&result)
            }
        }
    }

    fn judge_expression(&self, expression: &Text) -> Result<bool> {
        if expression.trim().is_empty() { self.empty() } else { self.boolean(&self.run_expression(expression)?) }
    }

    /// The paths that a condition reads, such as `result.rc`, with their values. Undefined ones are left out.
    pub fn reads(&self, condition: &Value) -> Vec<(String, Value)> {
        let Some(text) = condition.as_text() else { return Vec::new() };
        let dialect = if is_wrapped(text) { Dialect::Wrapped } else { Dialect::Expression };
        let Ok(program) = program::compiled(text, dialect, self.environment()) else { return Vec::new() };
        let mut reads: Vec<(String, Value)> = Vec::new();
        let mut visit = |expr: &Expr| {
            let Some(path) = expr.path() else { return true };
            let is_data = globals::find(&path).is_none() && !matches!(&*path, "hostvars" | "vars" | "omit");
            if is_data && !reads.iter().any(|(known, _)| *known == path) {
                let read = || self.finish(|frame: &Frame| Evaluator { frame, machine: None }.eval(expr)).ok()?;
                reads.extend(activity::without_effects(read).flatten().map(|value| (path, value)));
            }
            false
        };
        for expr in program.expressions() {
            expr.walk(&mut visit);
        }
        reads
    }

    fn boolean(&self, result: &Item) -> Result<bool> {
        if let Item::Data(Value::Bool(flag)) = result {
            return Ok(*flag);
        }
        let spelled =
            if self.has(Behaviour::SpelledTruth) { result.as_str().and_then(older_forms::spelled_truth) } else { None };
        let truth = spelled.map_or_else(|| result.truth(), Ok)?;
        let (shown, kind) = (Value::from(truth), result.type_name());
        let place = result.outline().and_then(Value::origin).map(|at| format!(" at '{at}'")).unwrap_or_default();
        let problem = format!("Conditional result ({shown}) was derived from value of type '{kind}'{place}.");
        self.broken(problem + " Conditionals must have a boolean result.", truth)
    }

    fn empty(&self) -> Result<bool> {
        self.broken("Empty conditional expressions are not allowed.".to_owned(), true)
    }

    /// A condition that older Ansible took to be `truth`.
    fn broken(&self, problem: String, truth: bool) -> Result<bool> {
        let settings = &self.context().settings;
        if self.has(Behaviour::TruthyConditions) {
            return Ok(truth);
        }
        if settings.allow_broken_conditionals {
            self.context().deprecate(Error::new(problem));
            return Ok(truth);
        }
        Err(Error::new(problem).with_hint(
        "end it with `| bool`, `is truthy` or a comparison; --compat 2.18, --legacy and ALLOW_BROKEN_CONDITIONALS accept it as it is",
    ))
    }
}

pub fn is_wrapped(condition: &str) -> bool {
    let condition = condition.trim();
    ["{{", "{%", "{#"].iter().any(|start| condition.starts_with(start))
        && ["}}", "%}", "#}"].iter().any(|end| condition.ends_with(end))
}
