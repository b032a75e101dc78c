//! Cordons and drains a node. It makes the evictions itself, so it knows the answer to each.

mod blockers;
mod budgets;
mod pods;
mod removal;
mod snapshot;

use std::collections::{HashMap, HashSet};

use fleetplay_wire::{Json, Object};
use serde_json::json;

pub(super) use self::blockers::{Blocker, Cause};
use self::removal::Removal;
use self::snapshot::Snapshot;
use super::deadline::Deadline;
use super::kubectl::{self, Kubectl};
use super::object;
use super::words::{counted, some_of, span};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.drain"],
    summary: "Drains, cordons or uncordons a node, and names what holds each pod that will not leave.",
    params: &[
        &[
            Param::new("node", ParamType::Str).required(),
            Param::new("state", ParamType::Str).default("drained").choices(&["drained", "cordoned", "uncordoned"]),
            Param::new("timeout", ParamType::Int).default("600"),
            Param::new("force", ParamType::Bool).default("no"),
            Param::new("ignore_daemonsets", ParamType::Bool).default("no"),
            Param::new("delete_emptydir_data", ParamType::Bool).default("no"),
            Param::new("disable_eviction", ParamType::Bool).default("no"),
            Param::new("grace_period", ParamType::Int).default("-1"),
            Param::new("pod_selector", ParamType::Str),
            Param::new("skip_wait_for_delete_timeout", ParamType::Int).default("0"),
            Param::new("remove_finalizers", ParamType::Raw),
            Param::new("force_delete", ParamType::Bool).default("no"),
            Param::new("stuck_after", ParamType::Int).default("30"),
            Param::new("only_own_cordon", ParamType::Bool).default("no"),
        ],
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

/// The name under which the API server records our cordon.
pub(super) const MANAGER: &str = "fleetplay";

struct Drain<'a> {
    context: &'a Context,
    args: &'a Args,
    kubectl: &'a Kubectl,
    deadline: Deadline,
    node: &'a str,
    removal: Removal<'a>,
    is_cordoned: bool,
    has_set_cordon: bool,
    /// As of the last look.
    left: Vec<String>,
    ignored: Vec<String>,
    arrived: Vec<String>,
    blockers: Vec<Blocker>,
    reported: HashSet<(String, Cause)>,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let deadline = Deadline::of(args)?;
    let kubectl = Kubectl::new(context, args, deadline)?;
    let removal = Removal::new(context, args, &kubectl)?;
    let node = snapshot::node(&kubectl, args.text("node"))?;
    let mut drain = Drain {
        context,
        args,
        kubectl: &kubectl,
        deadline,
        node: args.text("node"),
        removal,
        is_cordoned: object::cordoned_by(&node).is_some(),
        has_set_cordon: false,
        left: Vec::new(),
        ignored: Vec::new(),
        arrived: Vec::new(),
        blockers: Vec::new(),
        reported: HashSet::new(),
    };
    match (args.text("state"), object::cordoned_by(&node)) {
        ("uncordoned", Some(other)) if other != MANAGER && args.flag("only_own_cordon") => {
            context.warn(format!("{} stays cordoned: that was done by {other}, not by fleetplay", drain.node));
        }
        ("uncordoned", _) => drain.cordon(false)?,
        ("cordoned", _) => drain.cordon(true)?,
        _ if context.check_mode => return drain.preview(node),
        _ => {
            let ended = drain.empty(node).map_err(|failure| drain.explain(failure.message()));
            return ended.map(|()| drain.outcome());
        }
    }
    Ok(drain.summary())
}

/// What would hold up a drain that has these arguments, from objects that the caller has read.
pub(super) fn foresee(
    kubectl: &Kubectl,
    given: &Object,
    node: &Json,
    pods: Vec<Json>,
    budgets: &[Json],
) -> Result<Vec<Blocker>> {
    let args = Args::check(&SPEC, given)?;
    let mut snapshot = Snapshot::of(&args, node.clone(), pods, None);
    if !args.flag("disable_eviction") {
        let is_near = |budget: &&Json| snapshot.leaving.iter().any(|pod| pod.namespace() == object::namespace(budget));
        snapshot.budgets = budgets.iter().filter(is_near).cloned().collect();
    }
    let mut blockers = blockers::of_refused(&snapshot, kubectl);
    blockers.extend(blockers::of_leaving(&snapshot, &HashMap::new(), kubectl, true));
    Ok(blockers)
}

impl Drain<'_> {
    fn cordon(&mut self, wanted: bool) -> Result<()> {
        if self.is_cordoned == wanted {
            return Ok(());
        }
        if !self.context.check_mode {
            let metadata = json!({"annotations": {object::CORDON_NOTE: wanted.then_some(MANAGER)}});
            let patch =
                format!("--patch={}", json!({"metadata": metadata, "spec": {"unschedulable": wanted.then_some(true)}}));
            let manager = format!("--field-manager={MANAGER}");
            self.kubectl.call(&["patch", "--type=merge", &patch, &manager, "--", "nodes", self.node])?;
            self.context.say(format!("{} is {}", self.node, if wanted { "cordoned" } else { "uncordoned" }));
        }
        (self.is_cordoned, self.has_set_cordon) = (wanted, true);
        Ok(())
    }

    fn empty(&mut self, node: Json) -> Result<()> {
        let mut snapshot = Snapshot::observe(self.kubectl, self.args, node, None)?;
        // Only a look after the cordon finds all that has to leave.
        if snapshot.refused.is_empty() && !self.is_cordoned {
            self.cordon(true)?;
            snapshot = Snapshot::observe(self.kubectl, self.args, snapshot.node, None)?;
        }
        // A pod that tolerates the cordon may have a successor here each time that it is evicted.
        let found: HashSet<_> = snapshot.leaving.iter().map(|pod| pod.uid().to_owned()).collect();
        let mut is_last_look = false;
        loop {
            self.take_stock(&snapshot);
            if !snapshot.refused.is_empty() {
                let pods =
                    counted(snapshot.refused.iter().map(|(pod, _)| pod.uid()).collect::<HashSet<_>>().len(), "pod");
                self.blockers = blockers::of_refused(&snapshot, self.kubectl);
                return Err(Failure::new(format!("{pods} may not be evicted without your word")));
            }
            if snapshot.leaving.is_empty() {
                if !self.arrived.is_empty() {
                    let (node, pods) = (self.node, some_of(&self.arrived));
                    self.context.warn(format!("these pods came to {node} in spite of its cordon, and stay: {pods}"));
                }
                return Ok(());
            }
            self.report();
            if is_last_look {
                let (pods, allowed) = (counted(self.left.len(), "pod"), span(self.deadline.allowed));
                return Err(Failure::new(format!("{pods} left after {allowed}")));
            }
            is_last_look = self.deadline.has_passed();
            if !self.removal.advance(&snapshot, is_last_look)? && !snapshot.leaving.is_empty() {
                self.deadline.pause(self.context)?;
            }
            let node = snapshot::node(self.kubectl, self.node)?;
            snapshot = Snapshot::observe(self.kubectl, self.args, node, Some(&found))?;
        }
    }

    fn take_stock(&mut self, snapshot: &Snapshot) {
        let left: Vec<_> = snapshot.leaving.iter().map(|pod| pod.full_name()).collect();
        if left != self.left && snapshot.refused.is_empty() && !self.context.check_mode {
            self.context.say(match left.len() {
                0 => "no pods left".into(),
                count => format!("{} left: {}", counted(count, "pod"), some_of(&left)),
            });
        }
        self.left = left;
        self.ignored = snapshot.staying.iter().map(|pod| pod.full_name()).collect();
        self.arrived = snapshot.arrived.iter().map(|pod| pod.full_name()).collect();
        self.blockers = blockers::of_leaving(snapshot, &self.removal.answers, self.kubectl, self.context.check_mode);
    }

    /// Says each cause when it appears, so that it is in the output even if another limit ends the task.
    fn report(&mut self) {
        for blocker in self.blockers.iter().filter(|blocker| blocker.cause != Cause::Terminating) {
            if self.reported.insert((blocker.pod.clone(), blocker.cause)) {
                self.context.say(format!("{}: {}", blocker.pod, blocker.detail));
            }
        }
        self.context.doing(format!(
            "{} to leave {}: {}",
            counted(self.left.len(), "pod"),
            self.node,
            some_of(&self.left)
        ));
    }

    fn preview(&mut self, node: Json) -> Result<Outcome> {
        let snapshot = Snapshot::observe(self.kubectl, self.args, node, None)?;
        self.take_stock(&snapshot);
        self.blockers.splice(0..0, blockers::of_refused(&snapshot, self.kubectl));
        self.cordon(true)?;
        self.removal.pretend(&snapshot);
        let cordon = self.has_set_cordon.then(|| format!("cordon {}\n", self.node));
        let evictions = self.removal.evicted.iter().map(|pod| format!("evict {pod}\n"));
        let steps: String = cordon.into_iter().chain(evictions).collect();
        if !self.blockers.is_empty() {
            self.context.warn(format!(
                "this would hold up the drain of {}:{}",
                self.node,
                blockers::listing(&self.blockers)
            ));
        }
        Ok(self.outcome().with_some("diff", self.context.diff.then(|| json!({"prepared": steps}))))
    }

    fn summary(&self) -> Outcome {
        let changed = self.has_set_cordon || self.removal.has_acted();
        Outcome::new(changed).with("node", self.node).with("cordoned", self.is_cordoned)
    }

    fn outcome(&self) -> Outcome {
        self.summary()
            .with("evicted", self.removal.evicted.clone())
            .with("ignored", self.ignored.clone())
            .with("arrived", self.arrived.clone())
            .with("removed_finalizers", self.removal.removed_finalizers.clone())
            .with("force_deleted", self.removal.force_deleted.clone())
            .with("blockers", json!(self.blockers))
            .with("elapsed", self.deadline.elapsed().as_secs())
    }

    fn explain(&self, why: &str) -> Failure {
        let state = match self.is_cordoned {
            true => format!("It is left cordoned. To undo that: {}", self.kubectl.advice(&["uncordon", self.node])),
            false => "It was not cordoned.".into(),
        };
        self.outcome().fail(format!(
            "{} is not drained: {why}{}\n{state}",
            self.node,
            blockers::listing(&self.blockers)
        ))
    }
}
