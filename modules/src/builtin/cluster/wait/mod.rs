//! Waits for many objects under one deadline, and says which are behind and why.

pub(super) mod events;
pub(super) mod goal;
pub(super) mod rollout;
pub(super) mod tally;

use std::collections::HashMap;

use fleetplay_wire::Json;

use self::goal::Goal;
use self::tally::Tally;
use super::deadline::Deadline;
use super::kubectl::{self, Kubectl};
use super::object;
use super::words::span;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.wait"],
    summary: "Waits until nodes, workloads, operators or any other objects are ready, and says why some are not.",
    params: &[
        &[
            Param::new("kind", ParamType::Str).required(),
            Param::new("name", ParamType::Strings),
            Param::new("selector", ParamType::Str),
            Param::new("namespace", ParamType::Str),
            Param::new("all_namespaces", ParamType::Bool).default("no"),
            Param::new("condition", ParamType::Strings),
            Param::new("version", ParamType::Str),
            Param::new("fields", ParamType::Dict),
            Param::new("min_count", ParamType::Int).default("1"),
            Param::new("warn", ParamType::Bool).default("yes"),
            Param::new("timeout", ParamType::Int).default("600"),
        ],
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_most_one_of(&["name", "selector"])?;
    if args.flag("all_namespaces") && (args.has("name") || args.has("namespace")) {
        return Err(Failure::new("all_namespaces goes with neither name nor namespace"));
    }
    if args.has("name") && (args.strings("name").is_empty() || args.strings("name").contains(&"")) {
        return Err(Failure::new("name is empty: leave it out to wait for all objects of the kind"));
    }
    let (deadline, goal) = (Deadline::of(args)?, Goal::of(args)?);
    let kubectl = Kubectl::new(context, args, deadline)?;
    let (mut last, mut said) = (None::<Tally>, HashMap::new());
    loop {
        let mut tally = match (look(&kubectl, args, &goal), last) {
            (Ok(tally), _) => tally,
            (Err(failure), None) => return Err(failure),
            (Err(failure), Some(tally)) => {
                let why = format!("{}\nAt the last look, {}", failure.message(), tally.explanation());
                return Err(tally.outcome(deadline).fail(why));
            }
        };
        if context.check_mode {
            if !tally.is_complete() && args.flag("warn") {
                context.warn(format!("a real run would wait here. {}: {}", args.text("kind"), tally.explanation()));
            }
            return Ok(tally.outcome(deadline).with("msg", tally.headline()));
        }
        tally.report(context, &mut said);
        if tally.is_complete() {
            return Ok(tally.outcome(deadline).with("msg", tally.headline()));
        }
        let lost = tally.pending.iter().find_map(|pending| goal.out_of_reach(&pending.object));
        if lost.is_some() || deadline.has_passed() {
            events::add(&kubectl, &mut tally.pending)?;
            let (kind, explanation) = (args.text("kind"), tally.explanation());
            return Err(tally.outcome(deadline).fail(match lost {
                Some(why) => format!("{kind}: {why}, with {explanation}"),
                None => format!(
                    "{kind}: after {}, {explanation}\nNothing was changed: run this task again to go on waiting.",
                    span(deadline.allowed)
                ),
            }));
        }
        last = Some(tally);
        deadline.pause(context)?;
    }
}

fn look(kubectl: &Kubectl, args: &Args, goal: &Goal) -> Result<Tally> {
    let flag = |name: &str| args.str(name).map(|value| format!("--{name}={value}"));
    let flags = [flag("namespace"), flag("selector"), args.flag("all_namespaces").then(|| "--all-namespaces".into())];
    let names = args.strings("name");
    let mut words: Vec<_> = flags.iter().flatten().map(String::as_str).collect();
    words.extend((!names.is_empty()).then_some("--ignore-not-found"));
    words.extend(["--", args.text("kind")].iter().chain(&names));
    let objects = kubectl.get(&words)?;

    let mut tally = Tally::default();
    for name in names.iter().filter(|name| !objects.iter().any(|found| object::name(found) == **name)) {
        tally.add((*name).to_owned(), vec!["it does not exist".into()], Json::Null);
    }
    for found in objects {
        let name = if args.flag("all_namespaces") { object::full_name(&found) } else { object::name(&found).into() };
        tally.add(name, goal.unmet(&found)?, found);
    }
    let least = usize::try_from(args.int("min_count").unwrap_or(1)).unwrap_or(0);
    tally.missing = least.saturating_sub(tally.ready.len() + tally.pending.len());
    Ok(tally)
}
