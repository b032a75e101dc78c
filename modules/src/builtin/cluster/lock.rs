//! A Lease in the cluster, which keeps two upgrades from running at once. The API server decides who was first.

use fleetplay_wire::Json;
use serde::Serialize;
use serde_json::json;

use super::deadline::Deadline;
use super::kubectl::{self, Kubectl};
use super::object::{self, number, text};
use super::words::span;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.lock"],
    summary: "Takes, renews or releases the cluster's lock against two upgrades at once.",
    params: &[
        &[
            Param::new("holder", ParamType::Str).required(),
            Param::new("state", ParamType::Str).default("held").choices(&["held", "released", "query"]),
            Param::new("process", ParamType::Str),
            Param::new("duration", ParamType::Int).default("7200"),
            Param::new("take_from", ParamType::Str),
            Param::new("timeout", ParamType::Int).default("120"),
        ],
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

const NAME: &str = "fleetplay-upgrade";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
const PROCESS_NOTE: &str = "fleetplay.cluster/process";
/// A write fails once for each rival that was quicker, and while the API server restarts.
const WRITES: usize = 5;

#[derive(Serialize)]
struct Holder<'a> {
    holder: &'a str,
    process: &'a str,
    since: &'a str,
    seconds_left: i64,
}

impl<'a> Holder<'a> {
    fn of(lease: &'a Json) -> Option<Self> {
        let spec = &lease["spec"];
        Some(Self {
            holder: spec["holderIdentity"].as_str().filter(|holder| !holder.is_empty())?,
            process: text(&lease["metadata"]["annotations"][PROCESS_NOTE]),
            since: text(&spec["acquireTime"]),
            seconds_left: number(&spec["leaseDurationSeconds"]) - object::age(&spec["renewTime"]).unwrap_or(0),
        })
    }
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    if args.text("holder").is_empty() || args.seconds("duration").is_zero() {
        return Err(Failure::new("holder cannot be empty, and duration must be at least 1"));
    }
    let deadline = Deadline::of(args)?;
    let kubectl = Kubectl::new(context, args, deadline)?;
    let mut tries = 0;
    loop {
        let found = kubectl.get(&["--ignore-not-found", "-n", "kube-system", "leases.coordination.k8s.io", NAME])?;
        let lease = found.first().unwrap_or(&Json::Null);
        let held_by = Holder::of(lease);
        let is_own = held_by.as_ref().is_some_and(|found| found.holder == args.text("holder"));
        let outcome = |changed| Outcome::new(changed).with("held_by", json!(held_by));
        let address = format!("{LEASES}/{NAME}");
        let (verb, address, body) = match args.text("state") {
            "released" if is_own => {
                let preconditions = json!({"resourceVersion": lease["metadata"]["resourceVersion"]});
                (
                    "delete",
                    &*address,
                    json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions}),
                )
            }
            "held" if lease.is_null() => ("create", LEASES, renewed(args, lease, false)),
            "held" => ("replace", &*address, renewed(args, lease, is_own)),
            _ => return Ok(outcome(false)),
        };
        let rival = held_by.as_ref().filter(|_| !is_own);
        if let Some(rival) = rival.filter(|rival| rival.seconds_left > 0 && args.str("take_from") != Some(rival.holder))
        {
            let Holder { holder, since, seconds_left, .. } = rival;
            return Err(outcome(false).fail(format!(
                "another run has the cluster's lock: {holder}, since {since}. Unless it is renewed, it ends in {}.\n\
                 If that run is over for certain, give its name as `take_from`: in the playbooks, \
                 -e take_lock_from={holder}",
                span(std::time::Duration::from_secs(seconds_left.unsigned_abs()))
            )));
        }
        let changed = !is_own || verb == "delete";
        if context.check_mode {
            return Ok(outcome(changed));
        }
        // The body names the version that was read, so a write that comes second is refused.
        tries += 1;
        match kubectl.attempt(&[verb, "--raw", address, "-f", "-"], Some(&body))? {
            Ok(_) => {
                if let Some(rival) = rival {
                    context.warn(format!("took over the cluster's lock from {}", rival.holder));
                }
                return Ok(outcome(changed));
            }
            Err(trouble) if tries == WRITES => return Err(Failure::new(trouble.message).after("the cluster's lock")),
            Err(_) => deadline.pause(context)?,
        }
    }
}

fn renewed(args: &Args, lease: &Json, is_own: bool) -> Json {
    let now = json!(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string());
    json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {
            "name": NAME,
            "resourceVersion": lease["metadata"]["resourceVersion"],
            "annotations": {PROCESS_NOTE: args.text("process")},
        },
        "spec": {
            "holderIdentity": args.text("holder"),
            "leaseDurationSeconds": args.seconds("duration").as_secs().min(i32::MAX.unsigned_abs().into()),
            "acquireTime": if is_own { &lease["spec"]["acquireTime"] } else { &now },
            "renewTime": now,
        },
    })
}
