//! Runs `kubeadm upgrade apply` or `kubeadm upgrade node`, unless the host is there already.

mod phases;
pub(super) mod record;
pub(super) mod versions;

use std::time::Duration;

use fleetplay_pycompat::shlex::join_words;
use serde_json::json;

use self::phases::Phases;
use self::record::Record;
use self::versions::Versions;
use super::deadline::Deadline;
use super::words::span;
use super::{Version, kubectl};
use crate::module::{Args, Command, Context, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.kubeadm_upgrade"],
    summary: "Upgrades a node with kubeadm, after checking version skew, and times each phase.",
    params: &[
        &[
            Param::new("version", ParamType::Str).required(),
            // No default may kill a transaction, and kubeadm bounds its own waits.
            Param::new("timeout", ParamType::Int),
            Param::new("after", ParamType::Str),
        ],
        OPTIONS,
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_transaction(),
};

/// How kubeadm is run. The preflight takes the same, to foresee what it will do.
pub(super) const OPTIONS: &[Param] = &[
    Param::new("mode", ParamType::Str).default("apply").choices(&["apply", "node"]),
    Param::new("node", ParamType::Str),
    Param::new("kubeadm", ParamType::Path).default("kubeadm"),
    Param::new("certificate_renewal", ParamType::Bool),
    Param::new("etcd_upgrade", ParamType::Bool),
    Param::new("ignore_preflight_errors", ParamType::Strings),
    Param::new("skip_phases", ParamType::Strings),
    Param::new("patches", ParamType::Path),
    Param::new("config", ParamType::Path),
    Param::new("rootfs", ParamType::Path),
    Param::new("extra_args", ParamType::List),
];

/// For the questions that come before kubeadm, if no `timeout` is given.
const QUESTIONS: Duration = Duration::from_secs(600);
const LAST_LINES: usize = 3;

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let target = Version::of_argument(args.text("version"))?;
    let record = Record::of(args, target);
    // A kubeadm that an interrupted run has left to finish comes first.
    let _turn = record.take_turn(context)?;
    let deadline = if args.has("timeout") { Deadline::of(args)? } else { Deadline::after(QUESTIONS) };
    let mut versions = Versions::observe(context, args, deadline)?;
    if let Some(earlier) = args.given("after").filter(|_| context.check_mode) {
        versions.assume(Version::of_argument(earlier)?);
    }
    let outcome = |changed| {
        let previous = versions.current().map(|version| version.to_string());
        Outcome::new(changed).with("version", target.to_string()).with("previous_version", previous)
    };
    if versions.is_at(target, &record) {
        return Ok(outcome(false).with("msg", format!("already at {target}")));
    }
    let refuse =
        |reasons: Vec<String>| outcome(false).fail(format!("cannot upgrade to {target}: {}", reasons.join("; ")));
    let (skew, prerequisites) = (versions.skew(target), versions.prerequisites(context, args, deadline, target)?);
    let argv = command_line(args);
    if skew.is_empty() && context.check_mode {
        // Earlier tasks of a real run meet these, so they are no failure here.
        let first: String =
            prerequisites.iter().map(|unmet| format!("  still to be put right first: {unmet}\n")).collect();
        let diff = context.diff.then(|| json!({"prepared": format!("{}\n{first}", join_words(&argv))}));
        return Ok(outcome(true).with("cmd", argv).with("prerequisites", prerequisites).with_some("diff", diff));
    }
    if !skew.is_empty() || !prerequisites.is_empty() {
        return Err(refuse(if skew.is_empty() { prerequisites } else { skew }));
    }
    if deadline.has_passed() {
        return Err(refuse(vec![format!("the timeout of {} left kubeadm no time", span(deadline.allowed))]));
    }

    record.start()?;
    let mut phases = Phases::new(context);
    let command =
        Command { timeout: args.has("timeout").then(|| deadline.left()), transaction: true, ..Command::new(&argv) };
    let output = context.run_watching(&command, &mut |stream, data| phases.hear(stream, data))?;
    let phase = phases.finish(output.rc == 0);
    let outcome = outcome(true)
        .with("cmd", argv)
        .with("phases", json!(phases.timed))
        .with("stdout", output.stdout.trim_end())
        .with("stderr", output.stderr.trim_end())
        .with("elapsed", deadline.elapsed().as_secs());
    if output.rc == 0 {
        record.finish()?;
        return Ok(outcome.with("rc", 0));
    }
    let (outcome, end) = match output.timed_out {
        true => (outcome, format!("was ended at its timeout of {}", span(deadline.allowed))),
        false => (outcome.with("rc", output.rc), format!("failed with exit code {}", output.rc)),
    };
    // After an error of its own, kubeadm says why on standard error.
    let log = if output.timed_out || output.stderr.trim().is_empty() { &phases.log } else { &output.stderr };
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(if output.timed_out { LAST_LINES } else { 3 * LAST_LINES })..].iter();
    let last: String = last.map(|line| format!("\n  {line}")).collect();
    Err(outcome.with("phase", phase.as_str()).fail(format!("kubeadm {end} in the phase {phase}{last}")))
}

pub(super) fn command_line(args: &Args) -> Vec<String> {
    let mut argv = vec![args.text("kubeadm").to_owned(), "upgrade".into(), args.text("mode").into()];
    if args.text("mode") == "apply" {
        argv.extend([format!("v{}", args.text("version").trim_start_matches('v')), "--yes".into()]);
    }
    let flag = |name: &str, value: String| format!("--{}={value}", name.replace('_', "-"));
    for name in ["certificate_renewal", "etcd_upgrade"] {
        argv.extend(args.bool(name).map(|value| flag(name, value.to_string())));
    }
    for name in ["ignore_preflight_errors", "skip_phases"] {
        argv.extend(Some(args.strings(name).join(",")).filter(|list| !list.is_empty()).map(|list| flag(name, list)));
    }
    for name in ["patches", "config", "rootfs", "kubeconfig"] {
        argv.extend(args.str(name).map(|path| flag(name, path.into())));
    }
    argv.extend(args.raw("extra_args").map(super::object::list).into_iter().flatten().map(fleetplay_pycompat::to_text));
    argv
}

/// The root of the node's files.
pub(super) fn root(args: &Args) -> &std::path::Path {
    args.str("rootfs").unwrap_or("/").as_ref()
}
