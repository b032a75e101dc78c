//! The gate between two batches. A Node that says Ready proves little, so it looks for the work itself being done.

mod control_plane;
mod probe;
mod workloads;

use std::collections::HashSet;
use std::time::Instant;

use fleetplay_wire::Json;
use serde::Serialize;
use serde_json::json;

use self::control_plane::ControlPlane;
use self::probe::Probes;
use super::deadline::Deadline;
use super::findings::{self, Findings};
use super::kubectl::{self, Kubectl};
use super::object;
use super::wait::goal;
use super::words::{counted, some_of, span};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.health"],
    summary: "Proves that nodes start pods, that a control plane and etcd serve, and that evicted workloads are back.",
    params: &[
        &[
            Param::new("nodes", ParamType::Strings),
            Param::new("probe", ParamType::Bool).default("yes"),
            Param::new("probe_image", ParamType::Str),
            Param::new("probe_namespace", ParamType::Str).default("kube-system"),
            Param::new("control_plane", ParamType::Bool).default("no"),
            Param::new("taking_down", ParamType::Bool).default("no"),
            Param::new("node", ParamType::Str),
            Param::new("workloads_on", ParamType::Str),
            Param::new("workloads", ParamType::Dict),
            Param::new("survey", ParamType::Bool).default("no"),
            Param::new("known", ParamType::Strings),
            Param::new("required", ParamType::Bool).default("yes"),
            Param::new("stable_for", ParamType::Int).default("0"),
            Param::new("timeout", ParamType::Int).default("300"),
        ],
        findings::PARAMS,
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

/// kubectl makes a request for each name, so more nodes than this are taken from one list.
const BY_NAME: usize = 5;
const LISTED: usize = 20;

#[derive(Serialize)]
struct Problem {
    subject: String,
    detail: String,
    advice: String,
    /// It is not with what the gate has to prove, so it does not count if it was there before.
    #[serde(skip)]
    is_elsewhere: bool,
}

impl Problem {
    fn new(subject: impl Into<String>, detail: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { subject: subject.into(), detail: detail.into(), advice: advice.into(), is_elsewhere: false }
    }

    fn line(&self) -> String {
        format!("{}: {}", self.subject, self.detail)
    }
}

struct Gate<'a> {
    context: &'a Context,
    args: &'a Args,
    kubectl: &'a Kubectl,
    control_plane: Option<ControlPlane>,
    probes: Option<Probes<'a>>,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let has_control_plane = args.flag("control_plane") || args.flag("taking_down");
    let has_subject = args.has("nodes") || args.has("workloads") || args.has("workloads_on") || args.flag("survey");
    if !has_control_plane && !has_subject {
        return Err(Failure::new("give one of nodes, control_plane, taking_down, workloads, workloads_on and survey"));
    }
    if args.names("nodes").contains(&"") {
        return Err(Failure::new("a name in nodes is empty"));
    }
    let deadline = Deadline::of(args)?;
    // Health that comes just in time still has to last.
    let longest = Deadline::after(deadline.allowed + args.seconds("stable_for"));
    let kubectl = Kubectl::new(context, args, longest)?;
    let mut gate = Gate {
        context,
        args,
        kubectl: &kubectl,
        control_plane: has_control_plane.then(|| ControlPlane::of_this_host(args)).transpose()?,
        probes: (args.flag("probe") && args.flag("required")).then(|| Probes::new(context, args, &kubectl)),
    };
    let waited = gate.wait(deadline, longest);
    if let Some(probes) = &mut gate.probes {
        probes.remove_all();
    }
    let (problems, excused) = waited?;

    let unhealthy: Vec<_> = problems.iter().chain(&excused).map(|problem| problem.subject.clone()).collect();
    let outcome = Outcome::unchanged()
        .with("healthy", problems.is_empty())
        .with("unhealthy", unhealthy)
        .with("problems", json!(problems))
        .with("elapsed", deadline.elapsed().as_secs());
    for problem in &excused {
        context.warn(format!("still unhealthy, as before the run: {}", problem.line()));
    }
    if args.flag("required") && !problems.is_empty() {
        return Err(outcome.fail(format!(
            "not healthy after {}:{}",
            span(deadline.elapsed()),
            listing(args, &problems)
        )));
    }
    let mut reported: Vec<_> = problems.iter().map(Problem::line).collect();
    if args.flag("survey") {
        reported.extend(workloads::unavailable(&kubectl)?);
    }
    if !reported.is_empty() {
        let more = reported.len().checked_sub(LISTED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        let lines: Vec<_> = reported.iter().take(LISTED).cloned().chain(more).collect();
        context.warn(format!("already unhealthy:\n  {}", lines.join("\n  ")));
    }
    let workloads = args.str("workloads_on").map(|node| workloads::on_node(&kubectl, node)).transpose()?;
    Ok(outcome.with("reported", reported).with_some("workloads", workloads))
}

impl Gate<'_> {
    /// The problems that are left at the end, and those that do not count.
    fn wait(&mut self, deadline: Deadline, longest: Deadline) -> Result<(Vec<Problem>, Vec<Problem>)> {
        let (known, stable_for) = (self.args.strings("known"), self.args.seconds("stable_for"));
        let (mut healthy_since, mut said) = (None, HashSet::new());
        loop {
            let began = Instant::now();
            let (excused, problems): (Vec<_>, Vec<_>) = self
                .look()?
                .into_iter()
                .partition(|problem| problem.is_elsewhere && known.contains(&&*problem.subject));
            if problems.is_empty() {
                if began.duration_since(*healthy_since.get_or_insert(Instant::now())) >= stable_for {
                    return Ok((problems, excused));
                }
                self.context.doing(format!("health to last for {}", span(stable_for)));
            } else if deadline.has_passed() || !self.args.flag("required") {
                return Ok((problems, excused));
            } else {
                healthy_since = None;
                for line in problems.iter().take(LISTED).map(Problem::line).filter(|line| said.insert(line.clone())) {
                    self.context.say(line);
                }
                self.context.doing(some_of(&problems.iter().map(|problem| &problem.subject).collect::<Vec<_>>()));
            }
            longest.pause(self.context)?;
        }
    }

    fn look(&mut self) -> Result<Vec<Problem>> {
        let mut problems = self.control_plane.as_ref().map(|own| own.look_at_etcd(self.args)).unwrap_or_default();
        if let Err(failure) = self.ask_api_server(&mut problems) {
            self.context.go_on()?;
            problems.push(Problem::new("the API server", failure.message(), control_plane::READ_LOGS));
        }
        Ok(problems)
    }

    fn ask_api_server(&mut self, problems: &mut Vec<Problem>) -> Result<()> {
        if let Some(own) = self.control_plane.as_mut().filter(|_| self.args.flag("control_plane")) {
            problems.extend(own.look_at_readyz(self.kubectl)?);
            problems.extend(own.look_at_pods(self.kubectl)?);
        }
        let names = self.args.strings("nodes");
        let nodes = match names.len() {
            0 => Vec::new(),
            1..=BY_NAME => self.kubectl.get_once(&[&["--ignore-not-found", "--", "nodes"], &names[..]].concat())?,
            _ => self.kubectl.get_once(&["nodes"])?,
        };
        let mut ready = Vec::new();
        for name in names {
            let subject = format!("node {name}");
            let Some(node) = nodes.iter().find(|node| object::name(node) == name) else {
                problems.push(Problem::new(subject, "it does not exist", "give the host its `node_name`"));
                continue;
            };
            match goal::unmet_by_kind(node).join("; ") {
                reasons if reasons.is_empty() => ready.push(node),
                reasons => problems.push(Problem::new(subject, reasons, read_journals(name))),
            }
        }
        if let Some(probes) = &mut self.probes {
            problems.extend(probes.look(&ready)?);
        }
        if let Some(before) = self.args.raw("workloads").and_then(Json::as_object) {
            problems.extend(workloads::not_back(self.kubectl, before)?);
        }
        Ok(())
    }
}

fn read_journals(node: &str) -> String {
    format!(
        "on {node}, read the journals of the kubelet and the container runtime, and mend or roll back what they name"
    )
}

/// Indented lines, each with a newline in front. Advice that several problems share comes once.
fn listing(args: &Args, problems: &[Problem]) -> String {
    let (mut text, shown) = (String::new(), &problems[..problems.len().min(LISTED)]);
    for group in shown.chunk_by(|a, b| a.advice == b.advice) {
        for problem in group {
            let is_known = args.strings("known").contains(&&*problem.subject);
            text += &format!("\n  {}{}", problem.line(), if is_known { " (unhealthy before the run too)" } else { "" });
        }
        text += &format!("\n    what to do: {}", group[0].advice);
    }
    if problems.len() > LISTED {
        text += &format!("\n  and {} in the result", counted(problems.len() - LISTED, "more problem"));
    }
    text
}

fn accepts(args: &Args, name: &str) -> bool {
    Findings::new(args).accepts(name)
}
