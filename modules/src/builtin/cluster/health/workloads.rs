//! Whether what ran on a node is back. Each workload is held to the ready pods that it had before, and no more.

use std::collections::{BTreeMap, BTreeSet};

use fleetplay_wire::{Json, Object};

use super::super::kubectl::Kubectl;
use super::super::object::{self, text};
use super::super::wait::{goal, rollout};
use super::Problem;
use crate::module::{Failure, Result};

/// The number of ready pods of each workload that has a pod on the node.
pub fn on_node(kubectl: &Kubectl, node: &str) -> Result<Object> {
    let pods = kubectl.get(&["pods", "--all-namespaces", &format!("--field-selector=spec.nodeName={node}")])?;
    let mut counts = Object::new();
    for (namespace, names) in by_namespace(pods.iter().filter_map(workload))? {
        let objects = kubectl.get(&["pods", &format!("--namespace={namespace}")])?;
        for name in names {
            let ready = pods_of(&name, &objects).filter(|pod| object::is(pod, "Ready")).count();
            counts.insert(name, ready.into());
        }
    }
    Ok(counts)
}

pub fn not_back(kubectl: &Kubectl, before: &Object) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for (namespace, names) in by_namespace(before.keys().cloned())? {
        let objects =
            kubectl.get_once(&["pods,deployments,statefulsets,replicasets", &format!("--namespace={namespace}")])?;
        for name in names {
            if let Some(why) = shortfall(&name, object::number(&before[&name]), &objects) {
                let advice =
                    "see why with `kubectl describe` on the pod, and bring it back before more nodes are drained";
                problems.push(Problem::new(name, why, advice));
            }
        }
    }
    Ok(problems)
}

/// A line for each workload of the cluster that lacks pods.
pub fn unavailable(kubectl: &Kubectl) -> Result<Vec<String>> {
    let line = |found: &Json| Some(format!("{}: {}", title(found), rollout::unmet(found).first()?));
    Ok(kubectl.get(&["deployments,statefulsets,daemonsets", "--all-namespaces"])?.iter().filter_map(line).collect())
}

fn title(object: &Json) -> String {
    format!("{} {}", text(&object["kind"]), object::full_name(object))
}

/// `Deployment default/web`. Nothing for a pod that is not meant to come back.
fn workload(pod: &Json) -> Option<String> {
    let owner = object::controller(pod).filter(|_| pod["kind"] == "Pod" && pod["spec"]["restartPolicy"] == "Always")?;
    let (namespace, name) = (object::namespace(pod), text(&owner["name"]));
    let hash = pod["metadata"]["labels"]["pod-template-hash"].as_str();
    match (text(&owner["kind"]), hash.and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-'))) {
        ("Node", _) => None,
        ("ReplicaSet", Some(deployment)) => Some(format!("Deployment {namespace}/{deployment}")),
        ("DaemonSet", _) => Some(format!("DaemonSet {namespace}/{name} on {}", text(&pod["spec"]["nodeName"]))),
        (kind, _) => Some(format!("{kind} {namespace}/{name}")),
    }
}

fn by_namespace(names: impl Iterator<Item = String>) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let mut groups = BTreeMap::<String, BTreeSet<String>>::new();
    for name in names {
        let (namespace, _) = name.split_once(' ').and_then(|(_, rest)| rest.split_once('/')).ok_or_else(|| {
            Failure::new(format!("a workload is written as \"Deployment default/web\", not {name:?}"))
        })?;
        groups.entry(namespace.into()).or_default().insert(name.clone());
    }
    Ok(groups)
}

fn pods_of<'a>(name: &'a str, objects: &'a [Json]) -> impl Iterator<Item = &'a Json> {
    let stays = |pod: &&Json| pod["metadata"].get("deletionTimestamp").is_none() && pod["status"]["phase"] != "Failed";
    objects.iter().filter(stays).filter(move |pod| workload(pod).as_deref() == Some(name))
}

fn shortfall(name: &str, before: i64, objects: &[Json]) -> Option<String> {
    let (ready, unready): (Vec<_>, Vec<_>) = pods_of(name, objects).partition(|pod| object::is(pod, "Ready"));
    let count = |pods: &[&Json]| i64::try_from(pods.len()).unwrap_or(i64::MAX);
    let owner = objects.iter().find(|found| title(found) == name);
    // It may have been scaled down or deleted since. Of other kinds, only the pods tell.
    let wanted = owner.and_then(|owner| owner["spec"]["replicas"].as_i64()).unwrap_or(count(&ready) + count(&unready));
    let seasoned = owner.filter(|owner| object::number(&owner["spec"]["minReadySeconds"]) > 0);
    let available = seasoned.map_or(i64::MAX, |owner| object::number(&owner["status"]["availableReplicas"]));
    let (needed, available) = (wanted.min(before), available.min(count(&ready)));
    if available >= needed {
        return None;
    }
    let why = match unready.first() {
        Some(pod) => {
            let place = pod["spec"]["nodeName"].as_str().map(|node| format!(" on {node}")).unwrap_or_default();
            vec![format!("{}{place}: {}", object::name(pod), goal::unmet_by_kind(pod).join("; "))]
        }
        None => owner.map(rollout::unmet).unwrap_or_default().into_iter().skip(1).collect(),
    };
    Some(
        [format!("{available} of {needed} pods are available again")]
            .into_iter()
            .chain(why)
            .collect::<Vec<_>>()
            .join("; "),
    )
}
