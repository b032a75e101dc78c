//! Why each pod is still on the node, and what would clear it.

use std::collections::HashMap;
use std::time::Duration;

use fleetplay_wire::Json;
use serde::Serialize;
use serde_json::json;

use super::super::kubectl::Kubectl;
use super::super::object::{self, number};
use super::super::words::{counted, span};
use super::budgets;
use super::pods::Pod;
use super::snapshot::Snapshot;

const LISTED: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Finalizers,
    DisruptionBudget,
    NodeNotAnswering,
    /// Within its grace period.
    Terminating,
    /// Past it.
    NotStopping,
    EvictionFailed,
    Unmanaged,
    LocalData,
    #[serde(rename = "daemonset")]
    DaemonSet,
}

#[derive(Serialize)]
pub struct Blocker {
    pub pod: String,
    pub cause: Cause,
    pub detail: String,
    /// What would clear it by hand.
    command: String,
    /// What would make the module do so.
    pub argument: &'static str,
}

struct Advisor<'a> {
    kubectl: &'a Kubectl,
    pod: &'a Pod,
}

impl Advisor<'_> {
    fn blocker(&self, cause: Cause, detail: impl Into<String>) -> Blocker {
        let patch = json!({"metadata": {"finalizers": null}}).to_string();
        let (verb, flags, argument): (_, &[&str], _) = match cause {
            Cause::Finalizers => ("patch", &["--type=merge", "--patch", &patch], "remove_finalizers: true"),
            Cause::NodeNotAnswering | Cause::NotStopping => {
                ("delete", &["--force", "--grace-period=0"], "force_delete: true")
            }
            Cause::Terminating => ("delete", &["--now"], "a longer timeout"),
            Cause::DisruptionBudget | Cause::EvictionFailed => ("delete", &[], "disable_eviction: true"),
            Cause::Unmanaged => ("delete", &[], "force: true"),
            Cause::LocalData => ("delete", &[], "delete_emptydir_data: true"),
            // Its DaemonSet would only put it back.
            Cause::DaemonSet => ("", &[], "ignore_daemonsets: true"),
        };
        let words = [&["-n", self.pod.namespace(), verb, "pod", self.pod.name()], flags].concat();
        let command = if verb.is_empty() { String::new() } else { self.kubectl.advice(&words) };
        Blocker { pod: self.pod.full_name(), cause, detail: detail.into(), command, argument }
    }
}

pub fn of_refused(snapshot: &Snapshot, kubectl: &Kubectl) -> Vec<Blocker> {
    let explain = |(pod, cause): &(Pod, Cause)| {
        let detail = match cause {
            Cause::Unmanaged => "no controller would start it again elsewhere",
            Cause::LocalData => "the data in its emptyDir volume would be lost",
            _ => "it belongs to a DaemonSet, and cannot move",
        };
        Advisor { kubectl, pod }.blocker(*cause, detail)
    };
    snapshot.refused.iter().map(explain).collect()
}

/// `answers` are the server's, by the uid of each pod that it did not evict.
/// With `foresee`, what would hold a pod after its eviction counts too.
pub fn of_leaving(
    snapshot: &Snapshot,
    answers: &HashMap<String, String>,
    kubectl: &Kubectl,
    foresee: bool,
) -> Vec<Blocker> {
    let silence = object::condition(&snapshot.node, "Ready").filter(|ready| ready["status"] == "Unknown");
    let mut blockers = Vec::new();
    for pod in &snapshot.leaving {
        let mut add = |cause, detail: String| blockers.push(Advisor { kubectl, pod }.blocker(cause, detail));
        let (budgets, finalizers) = (budgets::against(pod, &snapshot.budgets), pod.finalizers());
        if !budgets.is_empty() {
            add(Cause::DisruptionBudget, describe_budgets(&budgets));
        } else if let Some(answer) = answers.get(pod.uid())
            && !pod.is_terminating()
        {
            let is_budget = answer.contains("disruption budget");
            add(if is_budget { Cause::DisruptionBudget } else { Cause::EvictionFailed }, answer.clone());
        }
        if !finalizers.is_empty() && (foresee || pod.is_terminating()) {
            let noun = if finalizers.len() == 1 { "finalizer" } else { "finalizers" };
            add(Cause::Finalizers, format!("held by the {noun} {}", finalizers.join(", ")));
        }
        let needs_kubelet = if pod.is_terminating() { pod.awaits_kubelet() } else { foresee && !pod.has_finished() };
        let time = |seconds: i64| span(Duration::from_secs(seconds.unsigned_abs()));
        match (silence, pod.overdue()) {
            _ if !needs_kubelet => {}
            (Some(ready), _) => add(
                Cause::NodeNotAnswering,
                format!("its node is not answering, so nothing confirms that it stopped: {}", object::describe(ready)),
            ),
            (None, Some(left @ ..0)) => {
                add(Cause::Terminating, format!("it has {} of its grace period left", time(left)))
            }
            (None, Some(over)) => {
                let not_ready = object::condition(&snapshot.node, "Ready").filter(|ready| ready["status"] != "True");
                let node =
                    not_ready.map(|ready| format!("; its node is {}", object::describe(ready))).unwrap_or_default();
                add(
                    Cause::NotStopping,
                    format!("the kubelet has not stopped it, {} after its grace period{node}", time(over)),
                );
            }
            (None, None) => {}
        }
    }
    blockers
}

fn describe_budgets(budgets: &[&Json]) -> String {
    let names = budgets.iter().map(|budget| object::full_name(budget)).collect::<Vec<_>>().join(", ");
    match budgets {
        [budget] if object::is_stale(budget) => {
            format!("the disruption budget {names} allows nothing until the controller manager has looked at it")
        }
        [budget] => {
            let [healthy, needed] = ["currentHealthy", "desiredHealthy"].map(|field| number(&budget["status"][field]));
            format!("the disruption budget {names} allows no eviction: {healthy} healthy, {needed} needed")
        }
        _ => format!("it has several disruption budgets, which rules out eviction: {names}"),
    }
}

/// Indented lines, each with a newline in front.
pub fn listing(blockers: &[Blocker]) -> String {
    let mut text = String::new();
    for Blocker { pod, detail, command, argument, .. } in blockers.iter().take(LISTED) {
        text += &format!("\n  {pod}: {detail}");
        text += &match command.as_str() {
            "" => format!("\n    give this task {argument}"),
            _ => format!("\n    to clear it: {command}\n    or give this task {argument}"),
        };
    }
    if blockers.len() > LISTED {
        text += &format!("\n  and {} in the result", counted(blockers.len() - LISTED, "more blocker"));
    }
    text
}
