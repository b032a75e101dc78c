//! Which disruption budget stands in the way of an eviction. The API server decides; this explains and predicts.

use fleetplay_wire::Json;

use super::super::object::{self, list, number, text};
use super::pods::Pod;

/// The budgets that would make the server refuse to evict the pod. It refuses any pod that has several.
pub fn against<'a>(pod: &Pod, budgets: &'a [Json]) -> Vec<&'a Json> {
    if pod.has_finished() || pod.phase() == "Pending" || pod.is_terminating() {
        return Vec::new();
    }
    let covers = |budget: &&Json| {
        object::namespace(budget) == pod.namespace()
            && selects(&budget["spec"]["selector"], &pod.0["metadata"]["labels"])
    };
    match budgets.iter().filter(covers).collect::<Vec<_>>() {
        covering if covering.len() == 1 && allows(covering[0], pod) => Vec::new(),
        covering => covering,
    }
}

fn allows(budget: &Json, pod: &Pod) -> bool {
    let count = |field: &str| number(&budget["status"][field]);
    let is_met = count("desiredHealthy") > 0 && count("currentHealthy") >= count("desiredHealthy");
    let spares_unhealthy = is_met || budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow";
    (spares_unhealthy && !object::is(&pod.0, "Ready")) || (count("disruptionsAllowed") > 0 && !object::is_stale(budget))
}

fn selects(selector: &Json, labels: &Json) -> bool {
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
