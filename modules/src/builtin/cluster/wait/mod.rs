//! Waits for many objects under one deadline, and says which are behind and why.

mod events;
mod goal;
mod rollout;

use std::collections::HashMap;

use fleetplay_wire::Json;
use serde::Serialize;
use serde_json::json;

use self::goal::Goal;
use super::deadline::Deadline;
use super::kubectl::{self, Kubectl};
use super::object;
use super::words::{some_of, span};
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
            Param::new("timeout", ParamType::Int).default("600"),
        ],
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads(),
};

/// With more pending than this, live output has only their names, and a failure only the first ones' reasons.
const EXPLAINED: usize = 20;

#[derive(Serialize)]
struct Pending {
    name: String,
    reasons: Vec<String>,
    events: Vec<String>,
    #[serde(skip)]
    object: Json,
}

#[derive(Default)]
struct Tally {
    ready: Vec<String>,
    pending: Vec<Pending>,
    /// How many more objects `min_count` asks for.
    missing: usize,
}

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
            return Ok(tally.outcome(deadline).with("msg", tally.headline()));
        }
        tally.report(context, &mut said);
        if tally.is_complete() {
            return Ok(tally.outcome(deadline).with("msg", tally.headline()));
        }
        let is_lost = tally.pending.iter().any(|pending| goal.is_out_of_reach(&pending.object));
        if is_lost || deadline.has_passed() {
            events::add(&kubectl, &mut tally.pending)?;
            let (kind, explanation) = (args.text("kind"), tally.explanation());
            return Err(tally.outcome(deadline).fail(match is_lost {
                true => format!("{kind}: a job has failed for good, with {explanation}"),
                false => format!(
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
    let pending = |name, reasons, object| Pending { name, reasons, events: Vec::new(), object };
    for name in names.iter().filter(|name| !objects.iter().any(|found| object::name(found) == **name)) {
        tally.pending.push(pending((*name).to_owned(), vec!["it does not exist".into()], Json::Null));
    }
    for found in objects {
        let name = if args.flag("all_namespaces") { object::full_name(&found) } else { object::name(&found).into() };
        match goal.unmet(&found)? {
            reasons if reasons.is_empty() => tally.ready.push(name),
            reasons => tally.pending.push(pending(name, reasons, found)),
        }
    }
    let least = usize::try_from(args.int("min_count").unwrap_or(1)).unwrap_or(0);
    tally.missing = least.saturating_sub(tally.ready.len() + tally.pending.len());
    Ok(tally)
}

impl Tally {
    fn is_complete(&self) -> bool {
        self.pending.is_empty() && self.missing == 0
    }

    fn total(&self) -> usize {
        self.ready.len() + self.pending.len() + self.missing
    }

    fn awaited(&self) -> String {
        let mut names: Vec<_> = self.pending.iter().map(|pending| pending.name.clone()).collect();
        names.extend((self.missing > 0).then(|| format!("{} more to exist", self.missing)));
        some_of(&names)
    }

    fn headline(&self) -> String {
        let count = format!("{} of {} ready", self.ready.len(), self.total());
        if self.is_complete() { count } else { format!("{count}; waiting for {}", self.awaited()) }
    }

    /// Says what differs from `said`, which holds the last line about each object, and the headline under no name.
    fn report(&self, context: &Context, said: &mut HashMap<String, String>) {
        let explained = if self.pending.len() <= EXPLAINED { &self.pending[..] } else { &[] };
        let lines = explained
            .iter()
            .map(|pending| (&*pending.name, format!("{}: {}", pending.name, pending.reasons.join("; "))));
        for (name, line) in [("", self.headline())].into_iter().chain(lines) {
            if said.insert(name.into(), line.clone()).as_ref() != Some(&line) {
                context.say(line);
            }
        }
        context.doing(format!("{} ({} of {} ready)", self.awaited(), self.ready.len(), self.total()));
    }

    fn explanation(&self) -> String {
        let mut text = self.headline();
        for Pending { name, reasons, events, .. } in self.pending.iter().take(EXPLAINED) {
            text.extend(reasons.iter().map(|reason| format!("\n  {name}: {reason}")));
            text.extend(events.iter().map(|event| format!("\n    event: {event}")));
        }
        if self.pending.len() > EXPLAINED {
            text += &format!("\n  and {} more in the result", self.pending.len() - EXPLAINED);
        }
        text
    }

    fn outcome(&self, deadline: Deadline) -> Outcome {
        Outcome::unchanged()
            .with("ready", self.is_complete())
            .with("ready_count", self.ready.len())
            .with("total", self.total())
            .with("pending", json!(self.pending))
            .with("elapsed", deadline.elapsed().as_secs())
    }
}
