//! Requests an OpenShift update, and follows it by the ClusterVersion, the ClusterOperators and the MachineConfigPools.

mod progress;
mod request;

use std::collections::HashMap;
use std::time::Duration;

use fleetplay_wire::Json;
use serde_json::json;

use super::Version;
use super::deadline::Deadline;
use super::findings::{self, Findings};
use super::kubectl::{self, Kubectl};
use super::object::{self, text};
use super::wait::{events, goal};
use super::words::span;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.openshift_update"],
    summary: "Requests an OpenShift update, follows it, and says which operator, pool or node holds it up.",
    params: &[
        &[
            Param::new("version", ParamType::Str).required(),
            Param::new("image", ParamType::Str),
            Param::new("channel", ParamType::Str),
            Param::new("timeout", ParamType::Int).default("14400"),
        ],
        findings::PARAMS,
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

const CLUSTER_VERSIONS: &str = "clusterversions.config.openshift.io";
/// For the cluster to fetch what another channel offers.
const NEW_OFFERS: Duration = Duration::from_secs(120);

/// One look.
struct Cluster {
    version: Json,
    operators: Vec<Json>,
    pools: Vec<Json>,
}

impl Cluster {
    fn observe(kubectl: &Kubectl) -> Result<Self> {
        let version = kubectl.get(&[CLUSTER_VERSIONS, "version"])?.pop().unwrap_or_default();
        let pools = match kubectl.get(&["machineconfigpools.machineconfiguration.openshift.io"]) {
            // A hosted control plane has none.
            Err(failure) if failure.message().contains("doesn't have a resource type") => Vec::new(),
            pools => pools?,
        };
        Ok(Self { version, operators: kubectl.get(&["clusteroperators.config.openshift.io"])?, pools })
    }

    /// The update that is under way, or was the last.
    fn latest(&self) -> &Json {
        &self.version["status"]["history"][0]
    }

    fn is_asked_for(&self, version: &str) -> bool {
        let requested = &self.version["spec"]["desiredUpdate"];
        requested["version"] == version
            || (text(&requested["version"]).is_empty() && self.latest()["version"] == version)
    }
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let version = args.text("version").trim_start_matches('v');
    Version::parse(version)
        .ok_or_else(|| Failure::new(format!("version must be a full one, such as 4.19.1, not {version:?}")))?;
    if args.given("image").is_some_and(|image| !image.contains("@sha256:")) {
        return Err(Failure::new("image must name a digest: the cluster cannot verify a release by its tag"));
    }
    let deadline = Deadline::of(args)?;
    let kubectl = Kubectl::new(context, args, deadline)?;
    let mut cluster = Cluster::observe(&kubectl)?;
    let mut findings = Findings::new(args);
    let is_new = !cluster.is_asked_for(version);
    let outcome = |changed| Outcome::new(changed).with("version", version);

    if is_new || cluster.latest()["version"] != version {
        request::check(&cluster, version, is_new, &mut findings);
    }
    let channel = args.given("channel").filter(|channel| is_new && cluster.version["spec"]["channel"] != *channel);
    let switches = channel.is_some() && findings.refusals.is_empty() && !context.check_mode;
    if switches {
        change_spec(&kubectl, json!({"channel": channel}))?;
        let offers = Deadline::after(NEW_OFFERS.min(deadline.left()));
        while !request::is_listed(&cluster, version) && !args.has("image") && !offers.has_passed() {
            context.doing(format!("the new channel to offer {version}"));
            offers.pause(context)?;
            cluster = Cluster::observe(&kubectl)?;
        }
    }
    let image = match channel.filter(|_| !switches) {
        _ if !is_new => None,
        Some(channel) => {
            findings.warn(format!("whether {channel} offers {version} is known only once the cluster is on it"));
            None
        }
        None => request::choose_image(&cluster, version, args.given("image"), &mut findings),
    };
    if is_new && findings.refusals.is_empty() {
        findings.note(format!("request the update from {} to {version}", text(&cluster.latest()["version"])));
    }
    let checked = findings.clone().conclude(context, outcome(switches))?.with("changed", is_new);
    if context.check_mode {
        return Ok(checked);
    }
    let earlier_refusal = object::condition(&cluster.version, "ReleaseAccepted").filter(|_| is_new).cloned();
    if is_new {
        // A `force` that is left from an earlier request must not carry over.
        change_spec(&kubectl, json!({"desiredUpdate": {"version": version, "image": image, "force": false}}))?;
        context.say(format!("requested {version}"));
    }
    let is_news = |refusal: &&Json| earlier_refusal.as_ref() != Some(refusal) || goal::names(refusal, version);
    let (mut said, mut last) = (HashMap::new(), String::new());
    loop {
        let looked = Cluster::observe(&kubectl)
            .and_then(|cluster| Ok((progress::tally(&kubectl, &cluster, version, &findings)?, cluster)));
        let (mut tally, cluster) =
            looked.map_err(|failure| outcome(is_new).fail(format!("{}{last}", failure.message())))?;
        tally.report(context, &mut said);
        let why = if let Some(refusal) = goal::refusal_of(&cluster.version, version).filter(is_news) {
            let withdraw = r#"--patch={"spec":{"desiredUpdate":null}}"#;
            let withdraw = kubectl.advice(&["patch", CLUSTER_VERSIONS, "version", "--type=merge", withdraw]);
            format!(
                "the cluster has refused {version}: {}\nThe request stands, and the update begins as soon as the cause is \
                 gone. To withdraw it: {withdraw}",
                object::describe(refusal)
            )
        } else if !cluster.is_asked_for(version) {
            format!("someone has withdrawn or changed the request for {version}")
        } else if tally.is_complete() {
            return Ok(tally
                .outcome(deadline)
                .with("changed", is_new)
                .with("version", version)
                .with("msg", format!("at {version}")));
        } else if deadline.has_passed() {
            events::add(&kubectl, &mut tally.pending)?;
            let (allowed, explanation) = (span(deadline.allowed), tally.explanation());
            format!("not at {version} after {allowed}: {explanation}\nThe update goes on: run this again to follow it.")
        } else {
            last = format!("\nAt the last look, {}", tally.explanation());
            deadline.pause(context)?;
            continue;
        };
        return Err(tally.outcome(deadline).with("changed", is_new).with("version", version).fail(why));
    }
}

fn change_spec(kubectl: &Kubectl, spec: Json) -> Result<()> {
    let patch = format!("--patch={}", json!({"spec": spec}));
    kubectl.call(&["patch", CLUSTER_VERSIONS, "version", "--type=merge", &patch]).map(drop)
}
