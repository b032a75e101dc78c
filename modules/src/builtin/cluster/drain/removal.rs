//! All that a drain does to pods, and the record of it. Each request names the pod's uid, so it cannot hit a successor.

use std::collections::HashMap;

use fleetplay_pycompat::parse_bool;
use fleetplay_wire::Json;
use serde_json::json;

use super::super::kubectl::{Kubectl, Setback, Trouble};
use super::super::object;
use super::budgets;
use super::pods::Pod;
use super::snapshot::Snapshot;
use crate::module::{Args, Context, Failure, Result};

/// Each eviction is a process.
const AT_ONCE: usize = 4;

type Answer = Result<std::result::Result<String, Trouble>>;

enum Finalizers<'a> {
    All,
    Named(Vec<&'a str>),
}

pub struct Removal<'a> {
    context: &'a Context,
    args: &'a Args,
    kubectl: &'a Kubectl,
    removable: Finalizers<'a>,
    /// Why the server did not evict a pod, by its uid.
    pub answers: HashMap<String, String>,
    pub evicted: Vec<String>,
    pub removed_finalizers: Vec<Json>,
    pub force_deleted: Vec<String>,
}

impl<'a> Finalizers<'a> {
    fn of(argument: Option<&'a Json>) -> Option<Self> {
        let all_or_none = |all| if all { Self::All } else { Self::Named(Vec::new()) };
        match argument {
            None => Some(all_or_none(false)),
            Some(Json::Bool(all)) => Some(all_or_none(*all)),
            Some(Json::String(text)) => Some(
                parse_bool(text).map_or_else(|| Self::Named(text.split(',').map(str::trim).collect()), all_or_none),
            ),
            Some(names) => names.as_array()?.iter().map(Json::as_str).collect::<Option<_>>().map(Self::Named),
        }
    }

    fn has(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Named(names) => names.contains(&name),
        }
    }
}

impl<'a> Removal<'a> {
    pub fn new(context: &'a Context, args: &'a Args, kubectl: &'a Kubectl) -> Result<Self> {
        let removable = Finalizers::of(args.raw("remove_finalizers"))
            .ok_or_else(|| Failure::new("remove_finalizers must be a list of names, or true for all"))?;
        let (answers, evicted, removed_finalizers, force_deleted) = Default::default();
        Ok(Self { context, args, kubectl, removable, answers, evicted, removed_finalizers, force_deleted })
    }

    pub fn has_acted(&self) -> bool {
        !(self.evicted.is_empty() && self.removed_finalizers.is_empty() && self.force_deleted.is_empty())
    }

    /// Records what `advance` would come to do, for check mode.
    pub fn pretend(&mut self, snapshot: &Snapshot) {
        for pod in &snapshot.leaving {
            if !pod.is_terminating() {
                self.evicted.push(pod.full_name());
                continue;
            }
            let removed: Vec<_> = pod.finalizers().into_iter().filter(|name| self.removable.has(name)).collect();
            if !removed.is_empty() {
                self.removed_finalizers.push(json!({"pod": pod.full_name(), "finalizers": removed}));
            }
            if self.args.flag("force_delete") && pod.awaits_kubelet() {
                self.force_deleted.push(pod.full_name());
            }
        }
    }

    /// Takes the next step with each pod, and says whether any was taken.
    pub fn advance(&mut self, snapshot: &Snapshot, is_last_chance: bool) -> Result<bool> {
        // The server would tell kubectl to wait for such a budget, and kubectl would.
        let must_wait = |pod: &Pod| budgets::against(pod, &snapshot.budgets).into_iter().any(object::is_stale);
        let due: Vec<_> = snapshot.leaving.iter().filter(|pod| !pod.is_terminating() && !must_wait(pod)).collect();
        let mut has_moved = false;
        for pods in due.chunks(AT_ONCE) {
            let mut is_away = false;
            for (pod, answer) in pods.iter().zip(self.evict_together(pods)) {
                match answer? {
                    Ok(_) => {
                        has_moved |= !self.evicted.contains(&pod.full_name());
                        self.evicted.retain(|name| *name != pod.full_name());
                        self.evicted.push(pod.full_name());
                    }
                    Err(Trouble { setback, message }) => {
                        is_away |= setback == Setback::NoAnswer;
                        self.answers.insert(pod.uid().into(), message);
                    }
                }
            }
            if is_away {
                return Ok(has_moved);
            }
        }
        let stuck_after = if is_last_chance { 0 } else { self.args.int("stuck_after").unwrap_or(0).max(0) };
        for pod in snapshot.leaving.iter().filter(|pod| pod.overdue().is_some_and(|overdue| overdue >= stuck_after)) {
            has_moved |= self.remove_finalizers(pod)? | self.force_delete(pod)?;
        }
        Ok(has_moved)
    }

    fn evict_together(&self, pods: &[&Pod]) -> Vec<Answer> {
        std::thread::scope(|scope| {
            let start = |pod| std::thread::Builder::new().spawn_scoped(scope, move || self.evict(pod)).ok();
            let threads: Vec<_> = pods.iter().copied().map(start).collect();
            let answers = threads.into_iter().map(|thread| thread?.join().ok());
            answers.zip(pods).map(|(answer, pod)| answer.unwrap_or_else(|| self.evict(pod))).collect()
        })
    }

    fn evict(&self, pod: &Pod) -> Answer {
        let grace = self.args.int("grace_period").filter(|seconds| *seconds >= 0);
        if self.args.flag("disable_eviction") {
            return self.delete(pod, grace);
        }
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name(), "namespace": pod.namespace()},
            "deleteOptions": delete_options(pod, grace),
        });
        self.kubectl.attempt(&["create", "--raw", &format!("{}/eviction", address(pod)), "-f", "-"], Some(&eviction))
    }

    fn delete(&self, pod: &Pod, grace: Option<i64>) -> Answer {
        self.kubectl.attempt(&["delete", "--raw", &address(pod), "-f", "-"], Some(&delete_options(pod, grace)))
    }

    fn remove_finalizers(&mut self, pod: &Pod) -> Result<bool> {
        let (removed, kept): (Vec<_>, Vec<_>) = pod.finalizers().into_iter().partition(|name| self.removable.has(name));
        if removed.is_empty() {
            return Ok(false);
        }
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": pod.uid()},
            {"op": "test", "path": "/metadata/finalizers", "value": pod.finalizers()},
            {"op": "replace", "path": "/metadata/finalizers", "value": kept},
        ]);
        let words = ["patch", "-n", pod.namespace(), "pod", pod.name(), "--type=json", &format!("--patch={patch}")];
        let is_done = self.tell(pod, &format!("remove {}", removed.join(", ")), self.kubectl.attempt(&words, None))?;
        if is_done {
            self.context.warn(format!(
                "removed from {}, as asked: the finalizers {}",
                pod.full_name(),
                removed.join(", ")
            ));
            self.removed_finalizers.push(json!({"pod": pod.full_name(), "finalizers": removed}));
        }
        Ok(is_done)
    }

    fn force_delete(&mut self, pod: &Pod) -> Result<bool> {
        let is_due = self.args.flag("force_delete") && pod.awaits_kubelet();
        let is_done = is_due && self.tell(pod, "force its deletion", self.delete(pod, Some(0)))?;
        if is_done {
            self.context.warn(format!("force-deleted {}, as asked: its containers may still run", pod.full_name()));
            self.force_deleted.push(pod.full_name());
        }
        Ok(is_done)
    }

    /// Says at once how a drastic step went, so that the output has it whatever ends the task.
    fn tell(&self, pod: &Pod, step: &str, answer: Answer) -> Result<bool> {
        let answer = answer?;
        self.context.say(match &answer {
            Ok(_) => format!("{}: asked to {step}: done", pod.full_name()),
            Err(trouble) => format!("{}: asked to {step}: {}", pod.full_name(), trouble.message),
        });
        Ok(answer.is_ok())
    }
}

fn address(pod: &Pod) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", pod.namespace(), pod.name())
}

fn delete_options(pod: &Pod, grace: Option<i64>) -> Json {
    json!({"apiVersion": "v1", "kind": "DeleteOptions", "gracePeriodSeconds": grace, "preconditions": {"uid": pod.uid()}})
}
