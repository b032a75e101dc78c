//! Results in the shape in which Ansible gives them to callbacks.

use std::collections::HashMap;

use fleetplay_value::{Map, Value, map};

use crate::event::{Finished, Status, WorkKey};

/// Keeps a loop's items until its end, since callbacks get them again in its `results`.
#[derive(Default)]
pub struct CallbackResults(HashMap<WorkKey, Vec<Value>>);

impl CallbackResults {
    /// It has no `failed` or `skipped`, since the method that is called gives the verdict.
    pub fn shape(&mut self, done: &Finished) -> Map {
        let mut result = Map::clone(&done.result);
        let (is_censored, is_loop_total) = (result.contains("censored"), done.looped && done.who.item.is_none());
        if is_censored || !is_loop_total {
            result.insert("_ansible_no_log", is_censored);
        }
        if done.verbose && !is_censored && !is_loop_total {
            result.insert("_ansible_verbose_always", true);
        }
        if let Some(delegate) = &done.who.delegate {
            result.insert("_ansible_delegated_vars", map! { "ansible_host" => delegate });
        }
        if done.status == Status::Failed && !is_loop_total && !result.contains("exception") {
            result.insert("exception", "(traceback unavailable)");
        }
        if let Some(label) = &done.who.item {
            result.extend((!is_censored).then_some(("_ansible_item_label", label)));
            self.0.entry(done.who.work()).or_default().push(result.clone().into());
        } else if let Some(items) = self.0.remove(&done.who.work())
            && result.get("results").map_or(is_censored, |all| all.as_items().len() == items.len())
        {
            result.insert("results", items);
        }
        result.retain(|field, _| !matches!(field.as_str(), Some("failed" | "skipped")));
        result
    }
}
