//! One look at a node and its pods.

use std::collections::HashSet;

use fleetplay_wire::Json;

use super::super::kubectl::Kubectl;
use super::super::object;
use super::blockers::Cause;
use super::pods::{Pod, Treatment};
use crate::module::{Args, Failure, Result};

#[derive(Default)]
pub struct Snapshot {
    pub node: Json,
    pub leaving: Vec<Pod>,
    pub staying: Vec<Pod>,
    /// They came in spite of the cordon.
    pub arrived: Vec<Pod>,
    pub refused: Vec<(Pod, Cause)>,
    /// Empty if no eviction is still to be made.
    pub budgets: Vec<Json>,
}

pub fn node(kubectl: &Kubectl, name: &str) -> Result<Json> {
    kubectl.node(name)?.ok_or_else(|| Failure::new(format!("the cluster has no node named {name:?}")))
}

impl Snapshot {
    /// With `found`, only the pods of those uids have to leave.
    pub fn observe(kubectl: &Kubectl, args: &Args, node: Json, found: Option<&HashSet<String>>) -> Result<Self> {
        let on_node = format!("--field-selector=spec.nodeName={}", object::name(&node));
        let selector = format!("--selector={}", args.text("pod_selector"));
        let pods = kubectl.get(&["pods", "--all-namespaces", &on_node, &selector])?;
        let mut snapshot = Self::of(args, node, pods, found);
        if !args.flag("disable_eviction") && !snapshot.leaving.iter().all(Pod::is_terminating) {
            snapshot.budgets = kubectl.glance(&["poddisruptionbudgets", "--all-namespaces"])?;
        }
        Ok(snapshot)
    }

    pub fn of(args: &Args, node: Json, pods: Vec<Json>, found: Option<&HashSet<String>>) -> Self {
        let mut snapshot = Self { node, ..Self::default() };
        for pod in pods.into_iter().map(Pod) {
            match pod.treatment(args) {
                Treatment::Stays => snapshot.staying.push(pod),
                _ if found.is_some_and(|found| !found.contains(pod.uid())) => snapshot.arrived.push(pod),
                Treatment::Leaves => snapshot.leaving.push(pod),
                Treatment::Refused(causes) => {
                    snapshot.refused.extend(causes.into_iter().map(|cause| (pod.clone(), cause)))
                }
            }
        }
        snapshot
    }
}
