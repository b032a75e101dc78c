//! One look at a node and its pods.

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
    pub refused: Vec<(Pod, Cause)>,
    /// Empty if no eviction is still to be made.
    pub budgets: Vec<Json>,
}

pub fn node(kubectl: &Kubectl, name: &str) -> Result<Json> {
    kubectl.node(name)?.ok_or_else(|| Failure::new(format!("the cluster has no node named {name:?}")))
}

impl Snapshot {
    pub fn observe(kubectl: &Kubectl, args: &Args, node: Json) -> Result<Self> {
        let on_node = format!("--field-selector=spec.nodeName={}", object::name(&node));
        let selector = format!("--selector={}", args.text("pod_selector"));
        let mut snapshot = Self { node, ..Self::default() };
        for pod in kubectl.get(&["pods", "--all-namespaces", &on_node, &selector])?.into_iter().map(Pod) {
            match pod.treatment(args) {
                Treatment::Stays => snapshot.staying.push(pod),
                Treatment::Leaves => snapshot.leaving.push(pod),
                Treatment::Refused(causes) => {
                    snapshot.refused.extend(causes.into_iter().map(|cause| (pod.clone(), cause)))
                }
            }
        }
        if !args.flag("disable_eviction") && !snapshot.leaving.iter().all(Pod::is_terminating) {
            snapshot.budgets = kubectl.glance(&["poddisruptionbudgets", "--all-namespaces"])?;
        }
        Ok(snapshot)
    }
}
