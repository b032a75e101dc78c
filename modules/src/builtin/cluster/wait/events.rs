//! The latest events of the objects that are still pending.

use std::time::Duration;

use fleetplay_wire::Json;

use super::super::kubectl::Kubectl;
use super::super::object::{self, text};
use super::super::words::{one_line, span};
use super::tally::Pending;
use crate::module::Result;

const SHOWN: usize = 3;

pub fn add(kubectl: &Kubectl, pending: &mut [Pending]) -> Result<()> {
    let objects: Vec<_> = pending.iter().map(|pending| &pending.object).filter(|found| !found.is_null()).collect();
    let Some(first) = objects.first() else { return Ok(()) };
    let of_kind = format!("--field-selector=involvedObject.kind={}", text(&first["kind"]));
    let words = match object::namespace(first) {
        "" => vec!["events", "--all-namespaces", &of_kind],
        only if objects.iter().all(|found| object::namespace(found) == only) => vec!["events", "-n", only],
        _ => vec!["events", "--all-namespaces"],
    };
    let mut events = kubectl.glance(&words)?;
    events.sort_by_key(age);
    for Pending { object, events: shown, .. } in pending {
        shown.extend(
            events.iter().filter(|event| concerns(event, object)).take(SHOWN).map(|event| describe(event, object)),
        );
        shown.reverse();
    }
    Ok(())
}

/// A workload's trouble is mostly told in the warnings about its pods, which are named after it.
fn concerns(event: &Json, object: &Json) -> bool {
    let about = &event["involvedObject"];
    let Some(rest) = text(&about["name"]).strip_prefix(object::name(object)) else { return false };
    let has_pods = object["spec"].get("template").is_some();
    let is_its_pod = has_pods && rest.starts_with('-') && matches!(text(&about["kind"]), "Pod" | "ReplicaSet");
    let is_itself = rest.is_empty() && about["kind"] == object["kind"];
    let is_near = ["", text(&about["namespace"])].contains(&object::namespace(object));
    is_near && (is_itself || (is_its_pod && event["type"] == "Warning"))
}

fn age(event: &Json) -> u64 {
    let times = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    times.into_iter().find_map(object::age).unwrap_or(0).max(0).unsigned_abs()
}

fn describe(event: &Json, object: &Json) -> String {
    let about = text(&event["involvedObject"]["name"]);
    let other = if about == object::name(object) { String::new() } else { format!(" of {about}") };
    let (kind, reason, message) = (text(&event["type"]), text(&event["reason"]), one_line(text(&event["message"])));
    format!("{} ago, {kind} {reason}{other}: {message}", span(Duration::from_secs(age(event))))
}
