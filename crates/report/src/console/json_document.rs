//! `stdout_callback = json`: the whole run as one document, printed at its end.

use std::collections::HashMap;
use std::time::Instant;

use fleetplay_context::settings::Config;
use fleetplay_context::{CallbackResults, Event, Status};
use fleetplay_pycompat::json::{SortKeys, Style};
use fleetplay_value::Origin;
use serde_json::{Value as Json, json};

use super::callbacks::wall_clock;

#[derive(Default)]
pub struct JsonDocument {
    plays: Vec<Json>,
    results: CallbackResults,
    /// Where each start of a task stands among the tasks of the last play.
    tasks: HashMap<u64, usize>,
}

impl JsonDocument {
    /// Gives the document at a recap.
    pub fn take(&mut self, at: Instant, event: &Event, config: &Config) -> Option<String> {
        let time = || wall_clock(at).strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string();
        let heading = |name: &str, origin: &Origin| {
            let id = uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string();
            let path = format!("{}:{}", origin.file.display(), origin.line);
            json!({ "name": name, "id": id, "path": path, "duration": { "start": time() } })
        };
        match event {
            Event::PlayStarted { name, origin, .. } => {
                self.tasks.clear();
                self.plays.push(json!({ "play": heading(name, origin), "tasks": [] }));
            }
            Event::TaskStarted(task) => {
                let tasks = self.plays.last_mut()?["tasks"].as_array_mut()?;
                self.tasks.insert(task.id, tasks.len());
                tasks.push(json!({ "task": heading(&task.name, &task.origin), "hosts": {} }));
            }
            Event::Finished(done) if done.who.item.is_some() => drop(self.results.shape(done)),
            Event::Finished(done) => {
                let mut result = self.results.shape(done);
                result.insert("action", &done.who.task.action);
                match done.status {
                    Status::Failed => result.extend([("failed", true)]),
                    Status::Skipped => result.extend([("skipped", true)]),
                    Status::Ok | Status::Changed | Status::Unreachable => {}
                }
                let play = self.plays.last_mut()?;
                play["play"]["duration"]["end"] = time().into();
                let task = &mut play["tasks"][*self.tasks.get(&done.who.task.id)?];
                task["task"]["duration"]["end"] = time().into();
                task["hosts"][done.who.host.as_str()] = result.to_json().into();
            }
            Event::Recap { hosts, custom, .. } => {
                let stats = hosts.iter().map(|(host, counts)| {
                    let mut counts = json!(counts);
                    counts["failures"] = counts.as_object_mut().and_then(|all| all.shift_remove("failed")).into();
                    (host.to_string(), counts)
                });
                let mut custom = if config.flag("SHOW_CUSTOM_STATS") { custom.to_json() } else { Default::default() };
                let document = json!({
                    "plays": self.plays,
                    "stats": stats.collect::<serde_json::Map<_, _>>(),
                    "global_custom_stats": custom.shift_remove("_run").unwrap_or(json!({})),
                    "custom_stats": custom,
                });
                let indent = " ".repeat(config.number("JSON_INDENT").unwrap_or(0).min(64) as usize);
                let indent = Some(indent.as_str()).filter(|indent| !indent.is_empty());
                return Style { indent, sort_keys: SortKeys::ByValue, ..Style::DEFAULT }.dumps(&document).ok();
            }
            _ => {}
        }
        None
    }
}
