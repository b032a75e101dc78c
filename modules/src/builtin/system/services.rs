//! What it takes to bring a service into the state that a task asks for, whichever program manages it.

use crate::builtin::files::diff::Changes;
use crate::module::{Context, Failure, Outcome, Param, ParamType};

pub const PARAMS: &[Param] = &[
    Param::new("state", ParamType::Str).choices(&["reloaded", "restarted", "started", "stopped"]),
    Param::new("enabled", ParamType::Bool),
];

pub fn missing(name: &str) -> Failure {
    Failure::not_installed(format!("Could not find the requested service {name}: host"))
}

/// The verb that brings a service into `state`, unless it is there.
fn verb(state: &str, running: bool) -> Option<&'static str> {
    match (state, running) {
        ("started", true) | ("stopped", false) => None,
        ("stopped", true) => Some("stop"),
        ("restarted", true) => Some("restart"),
        ("reloaded", true) => Some("reload"),
        _ => Some("start"),
    }
}

/// A result that is being put together, and the differences that make it `changed`.
pub struct Report {
    pub outcome: Outcome,
    changes: Option<Changes>,
}

impl Report {
    pub fn new(name: Option<&str>) -> Self {
        Self { outcome: Outcome::unchanged().with("name", name), changes: None }
    }

    /// Notes a property such as `enabled`, and says whether it has to be changed.
    pub fn switch(&mut self, property: &str, is: bool, wanted: bool) -> bool {
        if is != wanted {
            self.changes.get_or_insert_default().note(property, is, wanted);
        }
        is != wanted
    }

    /// Notes the state, and gives the verb that brings it about.
    pub fn state(&mut self, state: &str, running: bool) -> Option<&'static str> {
        self.outcome.set("state", if state == "stopped" { state } else { "started" });
        let verb = verb(state, running)?;
        self.changes.get_or_insert_default().note("state", if running { "started" } else { "stopped" }, state);
        Some(verb)
    }

    pub fn finish(self, context: &Context) -> Outcome {
        let outcome = self.outcome.with("changed", self.changes.is_some());
        match self.changes {
            Some(changes) if context.diff => outcome.with("diff", changes.into_diff()),
            _ => outcome,
        }
    }
}
