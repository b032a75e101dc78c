//! The `fleetplay.cluster` collection: the steps of a Kubernetes or OpenShift upgrade, each able to explain a stall.

mod deadline;
pub mod drain;
pub mod facts;
mod host;
pub mod kubeadm_upgrade;
mod kubectl;
mod object;
mod version;
pub mod wait;
mod words;

pub use version::Version;

modules! {
    facts drain wait kubeadm_upgrade
}
