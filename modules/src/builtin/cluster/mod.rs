//! The `fleetplay.cluster` collection: the steps of a Kubernetes or OpenShift upgrade, each able to explain a stall.

mod deadline;
pub mod drain;
mod etcd;
pub mod etcd_snapshot;
pub mod facts;
mod findings;
pub mod health;
mod host;
pub mod kubeadm_upgrade;
mod kubectl;
pub mod lock;
pub mod node_preflight;
mod object;
pub mod openshift_update;
pub mod preflight;
pub mod repository;
mod static_pod;
mod version;
pub mod wait;
mod words;

pub use version::Version;

modules! {
    facts drain wait health preflight node_preflight lock etcd_snapshot repository kubeadm_upgrade openshift_update
}
