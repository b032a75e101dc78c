//! What a drain may do with a pod. The rules are those that `kubectl drain` documents.

use fleetplay_wire::Json;

use super::super::object::{self, list, text};
use super::blockers::Cause;
use crate::module::Args;

#[derive(Clone)]
pub struct Pod(pub Json);

pub enum Treatment {
    Stays,
    Leaves,
    /// Each cause has an argument that allows it.
    Refused(Vec<Cause>),
}

impl Pod {
    pub fn name(&self) -> &str {
        object::name(&self.0)
    }

    pub fn namespace(&self) -> &str {
        object::namespace(&self.0)
    }

    pub fn full_name(&self) -> String {
        object::full_name(&self.0)
    }

    pub fn uid(&self) -> &str {
        text(&self.0["metadata"]["uid"])
    }

    pub fn phase(&self) -> &str {
        text(&self.0["status"]["phase"])
    }

    pub fn finalizers(&self) -> Vec<&str> {
        list(&self.0["metadata"]["finalizers"]).iter().map(text).collect()
    }

    /// Of a pod that is being deleted: the seconds since its grace period ended, negative until then.
    pub fn overdue(&self) -> Option<i64> {
        object::age(&self.0["metadata"]["deletionTimestamp"])
    }

    pub fn is_terminating(&self) -> bool {
        self.overdue().is_some()
    }

    /// A kubelet confirms that the containers have stopped by setting the grace period to zero.
    pub fn awaits_kubelet(&self) -> bool {
        object::number(&self.0["metadata"]["deletionGracePeriodSeconds"]) > 0
    }

    pub fn has_finished(&self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }

    pub fn treatment(&self, args: &Args) -> Treatment {
        let metadata = &self.0["metadata"];
        let skip_after = args.int("skip_wait_for_delete_timeout").filter(|seconds| *seconds > 0);
        let is_given_up = self.overdue().zip(skip_after).is_some_and(|(overdue, limit)| overdue > limit);
        if is_given_up || metadata["annotations"].get("kubernetes.io/config.mirror").is_some() {
            return Treatment::Stays;
        }
        if self.has_finished() {
            return Treatment::Leaves;
        }
        let controller = object::controller(&self.0);
        if controller.is_some_and(|owner| owner["kind"] == "DaemonSet") {
            return if args.flag("ignore_daemonsets") {
                Treatment::Stays
            } else {
                Treatment::Refused(vec![Cause::DaemonSet])
            };
        }
        let has_local_data = list(&self.0["spec"]["volumes"]).iter().any(|volume| volume.get("emptyDir").is_some());
        let causes = [
            (controller.is_none() && !args.flag("force")).then_some(Cause::Unmanaged),
            (has_local_data && !args.flag("delete_emptydir_data")).then_some(Cause::LocalData),
        ];
        match causes.into_iter().flatten().collect::<Vec<_>>() {
            causes if causes.is_empty() || self.is_terminating() => Treatment::Leaves,
            causes => Treatment::Refused(causes),
        }
    }
}
