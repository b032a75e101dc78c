//! Results and totals, in the shapes that job events have them.

use fleetplay_context::{Counts, Finished, Retry, Status};
use fleetplay_value::{Map, Text, Value};
use serde_json::{Value as Json, json};

use super::job_events::Fields;
use crate::shown_as::ShownAs;

/// The `res` of a task or an item.
pub fn of(done: &Finished) -> Json {
    if let Some(censored) = done.result.get("censored") {
        return json!({ "censored": censored.to_json() });
    }
    let mut res = without_verdict(&done.result);
    res.extend(done.verbose.then(|| ("_ansible_verbose_always".into(), true.into())));
    res.insert("_ansible_no_log".into(), false.into());
    res.extend(done.who.item.as_ref().map(|label| ("_ansible_item_label".into(), label.to_json())));
    if matches!(done.status, Status::Failed | Status::Unreachable) && (!done.looped || done.who.item.is_some()) {
        res.entry("exception").or_insert_with(|| "(traceback unavailable)".into());
    }
    // On a local connection this is the job's own environment, with its credentials.
    if ShownAs::of(&done.who.task) == ShownAs::GatheredFacts
        && let Some(facts) = res.get_mut("ansible_facts").and_then(Json::as_object_mut)
    {
        facts.shift_remove("ansible_env");
    }
    res.into()
}

pub fn of_retry(retry: &Retry) -> Json {
    let mut res = without_verdict(&retry.result);
    res.insert("retries".into(), retry.attempts.into());
    res.into()
}

/// The event's name gives the verdict.
fn without_verdict(result: &Map) -> Fields {
    let mut res = result.to_json();
    res.retain(|field, _| field != "failed" && field != "skipped");
    res
}

/// Each total names only the hosts for which it is not zero.
pub fn stats(hosts: &[(Text, Counts)], artifacts: &Value) -> Json {
    let total = |count: fn(&Counts) -> u64| -> Fields {
        let counted = hosts.iter().filter(|(_, counts)| count(counts) > 0);
        counted.map(|(host, counts)| (host.to_string(), count(counts).into())).collect()
    };
    json!({
        "changed": total(|counts| counts.changed),
        "dark": total(|counts| counts.unreachable),
        "failures": total(|counts| counts.failed),
        "ignored": total(|counts| counts.ignored),
        "ok": total(|counts| counts.ok),
        "processed": total(|_| 1),
        "rescued": total(|counts| counts.rescued),
        "skipped": total(|counts| counts.skipped),
        "artifact_data": artifacts.to_json(),
    })
}
