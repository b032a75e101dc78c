//! Which disruption budget stands in the way of an eviction. The API server decides; this explains and predicts.

use fleetplay_wire::Json;

use super::super::object::{self, number};
use super::pods::Pod;

/// The budgets that would make the server refuse to evict the pod. It refuses any pod that has several.
pub fn against<'a>(pod: &Pod, budgets: &'a [Json]) -> Vec<&'a Json> {
    if pod.has_finished() || pod.phase() == "Pending" || pod.is_terminating() {
        return Vec::new();
    }
    let covers = |budget: &&Json| {
        object::namespace(budget) == pod.namespace()
            && object::selects(&budget["spec"]["selector"], &pod.0["metadata"]["labels"])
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
