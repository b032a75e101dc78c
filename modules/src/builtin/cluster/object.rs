//! Reads the objects of the Kubernetes API. A field that is missing is empty, zero or false, as the API means it.

use fleetplay_wire::Json;

use super::Version;
use super::words::one_line;

/// Says who set a cordon where the API server does not: it keeps no managed fields for a node that has lost them.
pub const CORDON_NOTE: &str = "fleetplay.cluster/cordoned-by";

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn number(value: &Json) -> i64 {
    value.as_i64().unwrap_or(0)
}

pub fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Json) -> &str {
    text(&object["metadata"]["name"])
}

pub fn namespace(object: &Json) -> &str {
    text(&object["metadata"]["namespace"])
}

/// `namespace/name`, or the name alone of what has no namespace.
pub fn full_name(object: &Json) -> String {
    match namespace(object) {
        "" => name(object).into(),
        namespace => format!("{namespace}/{}", name(object)),
    }
}

pub fn condition<'a>(object: &'a Json, kind: &str) -> Option<&'a Json> {
    list(&object["status"]["conditions"]).iter().find(|found| text(&found["type"]).eq_ignore_ascii_case(kind))
}

pub fn is(object: &Json, kind: &str) -> bool {
    condition(object, kind).is_some_and(|found| found["status"] == "True")
}

/// `Ready=False (KubeletNotReady): the network is not ready`
pub fn describe(condition: &Json) -> String {
    let state = format!("{}={}", text(&condition["type"]), text(&condition["status"]));
    with_reason(state, condition)
}

/// Adds the `reason` and the `message` that conditions and containers' states have.
pub fn with_reason(mut state: String, source: &Json) -> String {
    if let Some(reason) = source["reason"].as_str().filter(|reason| !reason.is_empty()) {
        state += &format!(" ({reason})");
    }
    match one_line(text(&source["message"])) {
        message if message.is_empty() => state,
        message => format!("{state}: {message}"),
    }
}

/// The owner that would replace a pod.
pub fn controller(pod: &Json) -> Option<&Json> {
    list(&pod["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

/// Whether a label selector of the API's takes in these labels.
pub fn selects(selector: &Json, labels: &Json) -> bool {
    let holds = |rule: &Json| {
        let value = labels.get(text(&rule["key"]));
        let is_listed = value.is_some_and(|value| list(&rule["values"]).contains(value));
        match text(&rule["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    let mut equalities = selector["matchLabels"].as_object().into_iter().flatten();
    selector.is_object()
        && equalities.all(|(key, value)| labels.get(key) == Some(value))
        && list(&selector["matchExpressions"]).iter().all(holds)
}

/// The version that a node's kubelet runs.
pub fn kubelet_version(node: &Json) -> Option<Version> {
    Version::parse(text(&node["status"]["nodeInfo"]["kubeletVersion"]))
}

/// Whether the status is still that of an earlier spec.
pub fn is_stale(object: &Json) -> bool {
    number(&object["status"]["observedGeneration"]) < number(&object["metadata"]["generation"])
}

/// Seconds since a time of the API's, by this host's clock. Negative while it is still to come.
pub fn age(time: &Json) -> Option<i64> {
    let time: jiff::Timestamp = time.as_str()?.parse().ok()?;
    Some(jiff::Timestamp::now().as_second() - time.as_second())
}

/// Who cordoned a node, as the API server has recorded it. The node must have come with its managed fields.
pub fn cordoned_by(node: &Json) -> Option<&str> {
    let owns_it = |entry: &&Json| entry["fieldsV1"]["f:spec"].get("f:unschedulable").is_some();
    let owner = list(&node["metadata"]["managedFields"]).iter().find(owns_it);
    let name = owner.map_or(&node["metadata"]["annotations"][CORDON_NOTE], |entry| &entry["manager"]);
    (node["spec"]["unschedulable"] == true).then(|| name.as_str().unwrap_or("someone else"))
}
