//! The objects that are ready and those that are not, as a wait reports them.

use std::collections::HashMap;

use fleetplay_wire::Json;
use serde::Serialize;
use serde_json::json;

use super::super::deadline::Deadline;
use super::super::words::some_of;
use crate::module::{Context, Outcome};

/// With more pending than this, live output has only their names, and a failure only the first ones' reasons.
const EXPLAINED: usize = 20;

#[derive(Serialize)]
pub struct Pending {
    pub name: String,
    pub reasons: Vec<String>,
    pub events: Vec<String>,
    #[serde(skip)]
    pub object: Json,
}

#[derive(Default)]
pub struct Tally {
    pub ready: Vec<String>,
    pub pending: Vec<Pending>,
    /// How many more objects `min_count` asks for.
    pub missing: usize,
}

impl Tally {
    /// With no reasons against it, the object is ready.
    pub fn add(&mut self, name: String, reasons: Vec<String>, object: Json) {
        match reasons.is_empty() {
            true => self.ready.push(name),
            false => self.pending.push(Pending { name, reasons, events: Vec::new(), object }),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.pending.is_empty() && self.missing == 0
    }

    fn total(&self) -> usize {
        self.ready.len() + self.pending.len() + self.missing
    }

    fn awaited(&self) -> String {
        let mut names: Vec<_> = self.pending.iter().map(|pending| pending.name.clone()).collect();
        names.extend((self.missing > 0).then(|| format!("{} more to exist", self.missing)));
        some_of(&names)
    }

    pub fn headline(&self) -> String {
        let count = format!("{} of {} ready", self.ready.len(), self.total());
        if self.is_complete() { count } else { format!("{count}; waiting for {}", self.awaited()) }
    }

    /// Says what differs from `said`, which holds the last line about each object, and the headline under no name.
    pub fn report(&self, context: &Context, said: &mut HashMap<String, String>) {
        let explained = if self.pending.len() <= EXPLAINED { &self.pending[..] } else { &[] };
        let lines = explained
            .iter()
            .map(|pending| (&*pending.name, format!("{}: {}", pending.name, pending.reasons.join("; "))));
        for (name, line) in [("", self.headline())].into_iter().chain(lines) {
            if said.insert(name.into(), line.clone()).as_ref() != Some(&line) {
                context.say(line);
            }
        }
        context.doing(format!("{} ({} of {} ready)", self.awaited(), self.ready.len(), self.total()));
    }

    pub fn explanation(&self) -> String {
        let mut text = self.headline();
        for Pending { name, reasons, events, .. } in self.pending.iter().take(EXPLAINED) {
            text.extend(reasons.iter().map(|reason| format!("\n  {name}: {reason}")));
            text.extend(events.iter().map(|event| format!("\n    event: {event}")));
        }
        if self.pending.len() > EXPLAINED {
            text += &format!("\n  and {} more in the result", self.pending.len() - EXPLAINED);
        }
        text
    }

    pub fn outcome(&self, deadline: Deadline) -> Outcome {
        Outcome::unchanged()
            .with("ready", self.is_complete())
            .with("ready_count", self.ready.len())
            .with("total", self.total())
            .with("pending", json!(self.pending))
            .with("elapsed", deadline.elapsed().as_secs())
    }
}
