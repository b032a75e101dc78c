//! Checks a whole cluster before a rollout, with a handful of requests, and lays out the rollout's steps and batches.

mod apis;
mod drains;
mod inventory;
mod schedule;
mod steps;

use serde_json::json;

use self::inventory::Member;
use self::schedule::Batching;
use self::steps::{Cluster, Step};
use super::Version;
use super::deadline::Deadline;
use super::findings::{self, Findings};
use super::kubectl::{self, Kubectl};
use super::words::some_of;
use crate::module::{Args, Context, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.preflight"],
    summary: "Checks the inventory, version skew, removed APIs and drain blockers, and lays out a rollout's batches.",
    params: &[
        &[
            Param::new("hosts", ParamType::List).required(),
            Param::new("other_hosts", ParamType::Strings),
            Param::new("version", ParamType::Str),
            Param::new("via", ParamType::Strings),
            Param::new("batch_size", ParamType::Strings).default("1"),
            Param::new("canary", ParamType::Strings).default("1"),
            Param::new("zone_label", ParamType::Str).default("topology.kubernetes.io/zone"),
            Param::new("timeout", ParamType::Int).default("60"),
        ],
        findings::PARAMS,
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let target = args.given("version").map(Version::of_argument).transpose()?;
    let via = args.strings("via").into_iter().map(Version::of_argument).collect::<Result<Vec<_>>>()?;
    let (hosts, deadline) = (inventory::hosts(args)?, Deadline::of(args)?);
    let batching = Batching::of(args, &hosts)?;
    let kubectl = Kubectl::new(context, args, deadline)?;
    let mut findings = Findings::new(args);

    let nodes = kubectl.get(&["--show-managed-fields", "nodes"])?;
    let members = inventory::pair(hosts, &nodes, &args.strings("other_hosts"), target.is_some(), &mut findings);
    let steps = match target {
        Some(target) => {
            let api_servers = kubectl.get(&["pods", "-n", "kube-system", "--selector=component=kube-apiserver"])?;
            let cluster = Cluster::of(&members, &nodes, &api_servers, kubectl.recorded_version()?);
            apis::check(&kubectl, &api_servers, target, &mut findings)?;
            cluster.steps(target, &via, &mut findings)
        }
        None => vec![Step::of_patching(&members)],
    };
    let has_work = |member: &&Member| steps.iter().any(|step| step.hosts.contains(&member.host.host));
    let working: Vec<_> = members.iter().filter(has_work).collect();
    drains::check(context, &kubectl, deadline, &working, &mut findings)?;

    let mut laid_out = Vec::new();
    for Step { version, hosts } in &steps {
        let due: Vec<_> = members.iter().filter(|member| hosts.contains(&member.host.host)).collect();
        let schedule = batching.lay_out(&due);
        if !due.is_empty() {
            let batches: Vec<_> = schedule.batches.iter().map(|batch| batch.join(" + ")).collect();
            findings.note(format!(
                "batches{}: {}",
                version.as_ref().map(|to| format!(" for {to}")).unwrap_or_default(),
                some_of(&batches)
            ));
        }
        laid_out.push(json!({
            "version": version,
            "control_plane": schedule.control_plane,
            "canaries": schedule.canaries,
            "batches": schedule.batches,
        }));
    }
    let working: Vec<_> = working.iter().map(|member| &*member.host.host).collect();
    findings.conclude(context, Outcome::unchanged().with("steps", laid_out).with("hosts", working))
}
