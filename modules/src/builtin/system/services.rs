//! What it takes to bring a service into the state that a task asks for, whichever program manages it.

use fleetplay_wire::Step;

use crate::builtin::files::diff::Changes;
use crate::forecast;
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
    name: String,
    /// In a plan: why the service may be otherwise than it is found.
    doubt: Option<String>,
}

impl Report {
    pub fn new(name: Option<&str>) -> Self {
        let outcome = Outcome::unchanged().with("name", name);
        let name = name.unwrap_or_default().trim_end_matches(".service").to_owned();
        let names_it = |step: &Step| matches!(step, Step::Named(word) if word.trim_end_matches(".service") == name);
        let doubt = forecast::latest(names_it).map(|task| format!("\"{task}\", which names {name}"));
        Self { outcome, changes: None, name, doubt }
    }

    /// For a service that is not there: whether a plan's earlier task would, or may, bring it.
    pub fn is_foreseen(&mut self) -> bool {
        let name = &self.name;
        let is_its_file = |path: &str| match path.rsplit_once('/') {
            Some(("/etc/init.d", file)) => file == name,
            Some((folder, file)) if folder.contains("/systemd/") => {
                let template = name.split_once('@').map(|(start, _)| format!("{start}@"));
                [Some(name.as_str()), template.as_deref()].contains(&Some(file.trim_end_matches(".service")))
            }
            _ => false,
        };
        if forecast::latest(|step| matches!(step, Step::File(path, _) if is_its_file(path))).is_some() {
            return true;
        }
        let bringer = forecast::latest(Step::installs).or_else(|| forecast::latest(Step::is_open_ended));
        self.doubt = bringer.map(|task| format!("\"{task}\", which may bring the service {name}"));
        self.doubt.is_some()
    }

    /// What a plan's earlier tasks make of a property that `is` so on the host. Notes what this task makes of it.
    fn foreseen(&self, property: &str, is: bool, wanted: bool) -> bool {
        let earlier = forecast::gather(|step| match step {
            Step::Service { name, property: it, holds } if *name == self.name && it == property => Some(Some(*holds)),
            Step::Named(word) if word.trim_end_matches(".service") == self.name => Some(None),
            _ => None,
        });
        let known = earlier.last().copied().flatten();
        let doubt = self.doubt.as_ref().filter(|_| known.is_none());
        if let Some(why) = doubt {
            forecast::doubt(why);
        }
        if doubt.is_some() || known.unwrap_or(is) != wanted {
            forecast::note(Step::Service { name: self.name.clone(), property: property.into(), holds: wanted });
        }
        known.unwrap_or(is)
    }

    /// Notes a property such as `enabled`, and says whether it has to be changed.
    pub fn switch(&mut self, property: &str, is: bool, wanted: bool) -> bool {
        let is = self.foreseen(property, is, wanted);
        if is != wanted {
            self.changes.get_or_insert_default().note(property, is, wanted);
        }
        is != wanted
    }

    /// Notes the state, and gives the verb that brings it about.
    pub fn state(&mut self, state: &str, running: bool) -> Option<&'static str> {
        self.outcome.set("state", if state == "stopped" { state } else { "started" });
        let foresee = || self.foreseen("running", running, state != "stopped");
        // These are a change whatever the service is doing.
        let running = if matches!(state, "restarted" | "reloaded") { forecast::quietly(foresee) } else { foresee() };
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
