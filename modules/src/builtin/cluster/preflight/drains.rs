//! What would hold up the drain of any node of the rollout, from one list of pods and one of budgets.

use std::collections::HashMap;
use std::time::Duration;

use fleetplay_wire::Json;

use super::super::deadline::Deadline;
use super::super::drain::{self, Blocker, Cause};
use super::super::findings::Findings;
use super::super::kubectl::Kubectl;
use super::super::object::{self, text};
use super::super::words::{counted, some_of};
use super::inventory::Member;
use crate::module::{Context, Result};

/// How long a budget that lacks pods is waited for.
const HEALING: Duration = Duration::from_secs(60);

pub fn check(
    context: &Context,
    kubectl: &Kubectl,
    deadline: Deadline,
    members: &[&Member],
    findings: &mut Findings,
) -> Result<()> {
    if members.is_empty() {
        return Ok(());
    }
    // The pods that such a budget lacks may be waiting for the very node that an earlier run left cordoned.
    let is_resuming = members.iter().any(|member| object::cordoned_by(member.node) == Some(drain::MANAGER));
    loop {
        let (mut found, mut awaited) = (findings.clone(), Vec::new());
        let (blockers, may_heal) = look(kubectl, members)?;
        for (node, Blocker { pod, cause, detail, argument, .. }) in &blockers {
            let (name, line) = (format!("drain:{pod}"), format!("on {node}: {detail}"));
            let is_passing = *cause == Cause::DisruptionBudget && may_heal.iter().any(|budget| detail.contains(budget));
            match cause {
                Cause::Terminating => {}
                Cause::Finalizers => found.warn(format!("{pod} may hold up the drain {line}")),
                _ if is_passing && is_resuming => found.warn(format!("{pod} may hold up the drain {line}")),
                _ => {
                    awaited.extend((is_passing && !found.accepts(&name)).then_some(pod));
                    found.refuse(name, format!("{line}. Mend that, or set drain_{argument}"));
                }
            }
        }
        if blockers.is_empty() {
            found.note(format!("nothing holds up the drain of {}", counted(members.len(), "node")));
        }
        if awaited.is_empty() || deadline.elapsed() >= HEALING.min(deadline.allowed) {
            *findings = found;
            return Ok(());
        }
        context.doing(format!("the disruption budgets of {}", some_of(&awaited)));
        deadline.pause(context)?;
    }
}

/// With the name of its node.
type Placed<'a> = (&'a str, Blocker);

/// The blockers, and the budgets that would allow an eviction if all their pods were healthy.
fn look<'a>(kubectl: &Kubectl, members: &[&'a Member]) -> Result<(Vec<Placed<'a>>, Vec<String>)> {
    let mut pods = HashMap::<String, Vec<Json>>::new();
    for pod in
        kubectl.get(&["pods", "--all-namespaces", "--field-selector=status.phase!=Succeeded,status.phase!=Failed"])?
    {
        pods.entry(text(&pod["spec"]["nodeName"]).into()).or_default().push(pod);
    }
    let budgets = kubectl.get(&["poddisruptionbudgets", "--all-namespaces"])?;
    let mut blockers = Vec::new();
    for Member { host, node } in members {
        let mut given = host.drain.clone();
        given.insert("node".into(), host.node.clone().into());
        let found = drain::foresee(kubectl, &given, node, pods.remove(&host.node).unwrap_or_default(), &budgets)?;
        // The user has said what is to be done about these.
        let forces = given
            .get("force_delete")
            .is_some_and(|value| fleetplay_pycompat::parse_bool(&fleetplay_pycompat::to_text(value)) == Some(true));
        let stands =
            |blocker: &Blocker| !(forces && matches!(blocker.cause, Cause::NodeNotAnswering | Cause::NotStopping));
        blockers.extend(found.into_iter().filter(stands).map(|blocker| (&*host.node, blocker)));
    }
    let may_heal = |budget: &&Json| {
        let count = |field: &str| object::number(&budget["status"][field]);
        object::is_stale(budget) || count("expectedPods") > count("desiredHealthy")
    };
    Ok((blockers, budgets.iter().filter(may_heal).map(|budget| format!(" {} ", object::full_name(budget))).collect()))
}
