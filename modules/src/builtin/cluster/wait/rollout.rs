//! Whether a workload is rolled out: all its pods are of the latest spec, and available.

use fleetplay_wire::Json;

use super::super::object::{self, list, number, text};

pub fn unmet(workload: &Json) -> Vec<String> {
    let Some(progress) = progress(workload) else { return Vec::new() };
    let is_bad = |found: &&Json| (found["type"] == "ReplicaFailure") == (found["status"] == "True");
    let complaints = list(&workload["status"]["conditions"]).iter().filter(is_bad).map(object::describe);
    [progress].into_iter().chain(complaints).collect()
}

fn progress(workload: &Json) -> Option<String> {
    if object::is_stale(workload) {
        return Some("its controller has not yet seen the latest change".into());
    }
    let (spec, count) = (&workload["spec"], |field: &str| number(&workload["status"][field]));
    let replicas = spec["replicas"].as_i64().unwrap_or(1);
    let (wanted, updated, available) = match text(&workload["kind"]) {
        "DaemonSet" => (count("desiredNumberScheduled"), count("updatedNumberScheduled"), count("numberAvailable")),
        "StatefulSet" => (replicas, count("updatedReplicas"), count("readyReplicas")),
        "ReplicaSet" => (replicas, count("replicas"), count("availableReplicas")),
        _ => (replicas, count("updatedReplicas"), count("availableReplicas")),
    };
    let strategy = &spec["updateStrategy"];
    let to_update =
        if strategy["type"] == "OnDelete" { 0 } else { wanted - number(&strategy["rollingUpdate"]["partition"]) };
    if updated < to_update {
        Some(format!("{updated} of {to_update} pods are updated"))
    } else if count("replicas") > wanted {
        Some(format!("{} pods run where {wanted} should: old ones have yet to stop", count("replicas")))
    } else {
        (available < wanted).then(|| format!("{available} of {wanted} pods are available"))
    }
}
