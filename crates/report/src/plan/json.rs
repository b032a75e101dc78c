//! The plan for programs. docs/plan.md describes it.

use fleetplay_context::neutralise;
use fleetplay_value::Text;
use serde_json::{Value as Json, json};

use super::{Plan, Play};
use crate::digest::{self, Group};

const VERSION: u32 = 1;

impl Plan {
    pub fn to_json(&self) -> Json {
        let mut changed: Vec<_> = self.changed_hosts.iter().cloned().collect();
        digest::sort(&mut changed);
        json!({
            "version": VERSION,
            "complete": self.is_complete(),
            "why_incomplete": self.why_incomplete(),
            "hosts": self.hosts.len(),
            "changed_hosts": names(&changed),
            "counts": self.tally,
            "plays": self.plays.iter().map(play).collect::<Json>(),
        })
    }
}

fn play(play: &Play) -> Json {
    let group = |Group { hosts, lines }: Group| json!({ "hosts": names(&hosts), "lines": lines.into_iter().map(|(_, line)| neutralise(&line).into_owned()).collect::<Json>() });
    let tasks = play.entries.iter().map(|((kind, origin, name), (task, groups))| {
        json!({
            "kind": kind,
            "name": name,
            "action": task.action.as_str(),
            "origin": { "file": origin.file.to_string_lossy(), "line": origin.line, "column": origin.column },
            "groups": groups.settle().into_iter().map(group).collect::<Json>(),
        })
    });
    let batches: Json = play.batches.iter().map(|batch| names(batch)).collect();
    json!({ "name": play.name, "batches": batches, "tasks": tasks.collect::<Json>() })
}

fn names(hosts: &[Text]) -> Json {
    hosts.iter().map(Text::as_str).collect()
}
