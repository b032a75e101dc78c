//! The fields of results that the controller writes, in Ansible's shapes.

use std::time::Duration;

use fleetplay_context::duration;
use fleetplay_value::{List, Map, Value, map};
use fleetplay_wire::{Fate, Limit, Process};

use super::Cut;

pub const NO_TRACEBACK: &str = "(traceback unavailable)";

pub fn says(result: &Map, field: &str) -> bool {
    result.get(field).is_some_and(Value::is_truthy)
}

pub fn skipped_by(condition: &Value) -> Map {
    let condition = condition.as_text().map_or(condition.clone(), |text| text.inert().into());
    map! { "changed" => false, "skipped" => true, "skip_reason" => "Conditional result was False", "false_condition" => condition }
}

/// Fills in what a module may leave out.
pub fn complete(result: &mut Map) {
    for (field, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if let Some(text) = result.get(field).and_then(Value::as_text)
            && !result.contains(lines)
        {
            result.insert(lines, List::lines_of(text));
        }
    }
    if !result.contains("failed") {
        let has_bad_code = result.get("rc").is_some_and(|rc| *rc != Value::Int(0) && rc.as_str() != Some("0"));
        result.insert("failed", has_bad_code);
    }
    if !result.contains("changed") {
        result.insert("changed", false);
    }
}

/// What `register` keeps.
pub fn registered(result: &Map, deprecations: Option<&Value>) -> Map {
    let mut kept = without_internals(result, true);
    if let Some(own) = deprecations {
        let of_module = result.get("deprecations").map_or(&[][..], Value::as_items);
        kept.insert("deprecations", of_module.iter().chain(own.as_items()).collect::<Value>());
    }
    kept
}

fn without_internals(result: &Map, is_top: bool) -> Map {
    let is_kept = |field: &str| !(field.starts_with("_ansible_") || is_top && field == "invocation");
    let mut kept: Map = result.iter().filter(|(field, _)| field.as_str().is_none_or(is_kept)).collect();
    if let Some(Value::List(items)) = kept.get_mut("results")
        && is_top
    {
        let is_item = |item: &&Map| item.contains("ansible_loop_var");
        let clean = |item: &Value| {
            item.as_map().filter(is_item).map_or(item.clone(), |item| without_internals(item, false).into())
        };
        *items = List::from(items.iter().map(clean).collect::<Vec<_>>()).into();
    }
    if says(result, "failed") && !result.contains("exception") {
        kept.insert("exception", NO_TRACEBACK);
    }

    kept
}

pub fn cut_short(cut: &Cut, allowed: Option<Duration>) -> Map {
    let period = allowed.unwrap_or(cut.evidence.elapsed);
    let seconds: Value = if period.subsec_nanos() == 0 { period.as_secs().into() } else { period.as_secs_f64().into() };
    let (limit, why) = match cut.limit {
        Limit::Timeout => ("timeout", format!("Timed out after {seconds} second(s).")),
        Limit::Stall => {
            ("fleetplay_stall", format!("Stalled: no output, CPU or I/O for {} (fleetplay_stall).", duration(period)))
        }
        Limit::Budget => (
            "fleetplay_budget",
            format!("Timed out: the task used up its budget of {} (fleetplay_budget).", duration(period)),
        ),
        Limit::Orphaned => {
            ("fleetplay_reconnect", format!("Ended after {} without a link (fleetplay_reconnect).", duration(period)))
        }
        Limit::Cancelled => ("interrupted", "Interrupted by the user.".into()),
    };
    let mut result = map! { "changed" => false, "failed" => true, "msg" => format!("Task failed: {why}") };
    if cut.limit != Limit::Cancelled {
        result.insert("timedout", map! { "period" => seconds, "limit" => limit });
    }
    result.extend(
        [("stdout", &cut.stdout), ("stderr", &cut.stderr)]
            .map(|(field, text)| (field, text.trim_end_matches(['\r', '\n']))),
    );
    if !cut.evidence.stuck_on.is_empty() {
        result.insert("stuck_on", processes(&cut.evidence.stuck_on));
    }
    match &cut.fate {
        Fate::Killed => {}
        Fate::Survived(survivors) => drop(result.insert("survivors", processes(survivors))),
        Fate::LeftRunning => drop(result.insert("left_running", true)),
    }
    complete(&mut result);
    result
}

fn processes(processes: &[Process]) -> Value {
    serde_json::to_value(processes).unwrap_or_default().into()
}
