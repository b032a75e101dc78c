//! What a preflight has found. A refusal has a name, by which the user can accept it.

use fleetplay_pycompat::fnmatch;
use serde::Serialize;
use serde_json::json;

use super::words::counted;
use crate::module::{Args, Context, Outcome, Param, ParamType, Result};

pub const PARAMS: &[Param] = &[Param::new("accept", ParamType::Strings)];

#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    /// None for what cannot be accepted.
    pub name: Option<String>,
    pub detail: String,
}

#[derive(Clone, Default)]
pub struct Findings {
    accepted: Vec<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    pub refusals: Vec<Refusal>,
}

impl Findings {
    pub fn new(args: &Args) -> Self {
        Self { accepted: args.names("accept").into_iter().map(String::from).collect(), ..Self::default() }
    }

    pub fn accepts(&self, name: &str) -> bool {
        self.accepted.iter().any(|pattern| pattern == name || fnmatch::matches(pattern, name))
    }

    /// What was checked and is in order.
    pub fn note(&mut self, line: impl Into<String>) {
        self.notes.push(line.into());
    }

    pub fn warn(&mut self, line: impl Into<String>) {
        self.warnings.push(line.into());
    }

    /// Refuses, unless the name is accepted.
    pub fn refuse(&mut self, name: String, detail: impl Into<String>) {
        match self.accepts(&name) {
            true => self.warn(format!("accepted as {name}: {}", detail.into())),
            false => self.refusals.push(Refusal { name: Some(name), detail: detail.into() }),
        }
    }

    pub fn forbid(&mut self, detail: impl Into<String>) {
        self.refusals.push(Refusal { name: None, detail: detail.into() });
    }

    /// Fails if anything is refused. Either way a plan gets the whole list.
    pub fn conclude(self, context: &Context, outcome: Outcome) -> Result<Outcome> {
        for warning in &self.warnings {
            context.warn(warning);
        }
        let outcome = outcome.with("checked", self.notes.clone()).with("refusals", json!(self.refusals));
        if self.refusals.is_empty() {
            let lines: String = self.notes.iter().chain(&self.warnings).map(|line| format!("{line}\n")).collect();
            return Ok(outcome.with_some("diff", context.diff.then(|| json!({"prepared": lines}))));
        }
        let mut text = format!("refused, for {}.", counted(self.refusals.len(), "reason"));
        if self.refusals.iter().any(|refusal| refusal.name.is_some()) {
            text += " To go on in spite of one, put its [name] in `accept`: in the playbooks, `preflight_accept`.";
        }
        if context.check_mode {
            text.extend(self.notes.iter().map(|note| format!("\n  in order: {note}")));
        }
        // Last, since a summary shows the end of a message.
        for Refusal { name, detail } in &self.refusals {
            text += &format!("\n  {}{detail}", name.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default());
        }
        Err(outcome.fail(text))
    }
}
