//! What a plan has said of each task on each host, for `plan --save`, and for `run --plan` to be held to.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use fleetplay_context::{Status, Who, fingerprint};
use fleetplay_model::{Include, Play, Task};
use fleetplay_value::{Error, Map, Origin, Text, Value, map, tagged};
use parking_lot::Mutex;

use super::{lacks_check_mode, never_changes, words};
use crate::actions::{Call, Resolved};
use crate::result::TaskResult;

#[derive(Default)]
pub struct Ledger {
    /// By the host that the task acts on, which is the delegate if there is one.
    tasks: Mutex<HashMap<(Text, Origin), Listing>>,
    /// Those that may come to tasks which the plan has not seen.
    gaps: Mutex<HashSet<(Text, Gap)>>,
    includes: Mutex<HashMap<(Origin, Option<Include>), UnknownInclude>>,
}

/// An include that the plan has not gone into.
#[derive(Clone)]
pub struct UnknownInclude {
    pub play: Arc<Play>,
    pub task: Arc<Task>,
    /// `None` if not even its name is known.
    pub target: Option<Include>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Gap {
    Tasks,
    Handlers,
}

#[derive(Default)]
struct Listing {
    name: String,
    entries: Vec<Entry>,
}

struct Entry {
    /// Empty if the arguments were not known.
    object: String,
    digest: String,
    is_secret: bool,
    is_unknown: bool,
    /// `None` if the run may rightly start from another state.
    parts: Option<HashSet<u64>>,
}

/// A task that would or may change a host.
pub struct Listed {
    pub host: Text,
    pub origin: Origin,
    pub name: String,
    pub is_unknown: bool,
    /// Of all that it would do, with no salt.
    pub digest: String,
    pub is_secret: bool,
}

fn key(who: &Who) -> (Text, Origin) {
    (who.delegate.as_ref().unwrap_or(&who.host).clone(), who.task.origin.clone())
}

impl Ledger {
    pub fn listed(&self) -> Vec<Listed> {
        let tasks = self.tasks.lock();
        let listed = tasks.iter().filter(|(_, listing)| !listing.entries.is_empty());
        let listed = listed.map(|((host, origin), Listing { name, entries })| Listed {
            host: host.clone(),
            origin: origin.clone(),
            name: name.clone(),
            is_unknown: entries.iter().all(|entry| entry.is_unknown),
            digest: entries.iter().map(|entry| entry.digest.as_str()).collect::<BTreeSet<_>>().into_iter().collect(),
            is_secret: entries.iter().any(|entry| entry.is_secret),
        });
        listed.collect()
    }

    pub fn unknown_includes(&self) -> Vec<UnknownInclude> {
        self.includes.lock().values().cloned().collect()
    }

    pub(super) fn note_include(&self, include: UnknownInclude) {
        self.includes.lock().insert((include.task.origin.clone(), include.target.clone()), include);
    }

    /// The plan has come to this task.
    pub(super) fn note_task(&self, who: &Who) {
        self.tasks.lock().entry(key(who)).or_default().name.clone_from(&who.task.name);
    }

    pub(super) fn note_gap(&self, host: &Text, gap: Gap) {
        self.gaps.lock().insert((host.clone(), gap));
    }

    pub(super) fn note_unknown(&self, who: &Who, call: &Call) {
        let what = with_environment(call.args.clone().into(), call);
        let (object, is_secret) = (words::object(&call.args), is_secret(call, &what));
        self.add(who, Entry { object, digest: tagged::digest(&what), is_secret, is_unknown: true, parts: None });
    }

    /// For a task that was not prepared. `known` is as much of its arguments as can be rendered.
    pub(super) fn note_untried(&self, who: &Who, known: &Value, is_secret: bool) {
        self.add(
            who,
            Entry { object: String::new(), digest: tagged::digest(known), is_secret, is_unknown: true, parts: None },
        );
    }

    /// `content` tells what is written where the diff does not. `is_exact`: the diff is the one that the run will find.
    pub(super) fn note_change(&self, call: &Call, fields: &Map, content: Value, is_exact: bool, is_hidden: bool) {
        let (object, parts) = (words::object(&call.args), parts(fields));
        let sorted: BTreeSet<_> = parts.iter().map(u64::to_string).collect();
        let listings: Value = diffs(fields).filter_map(|diff| diff.get("prepared")).collect();
        let what = with_environment(
            vec![object.as_str().into(), sorted.into_iter().collect(), listings, content].into(),
            call,
        );
        let is_secret =
            is_hidden || is_secret(call, &what) || fields.get("diff").is_some_and(|diff| is_secret(call, diff));
        let digest = tagged::digest(&what);
        self.add(&call.who, Entry { object, digest, is_secret, is_unknown: false, parts: is_exact.then_some(parts) });
    }

    fn add(&self, who: &Who, entry: Entry) {
        self.note_task(who);
        self.tasks.lock().entry(key(who)).or_default().entries.push(entry);
    }

    /// In the run: tries the task in check mode, unless the plan has left it open, and gives the failure that stops it
    /// if it would do what the plan does not list.
    pub(crate) async fn refusal(&self, call: &mut Call, is_async: bool) -> Option<TaskResult> {
        let is_command = call.resolved.traits().runs_command;
        let only_reads = call.resolved.traits().only_reads
            || call.resolved.is(|action| action.only_reads_with.is_some_and(|reads| reads(&call.args)));
        let is_harmless =
            only_reads || call.resolved.local_action().is_some() || is_command && never_changes(&call.task);
        if is_harmless || call.check_mode {
            return None;
        }
        let allowed = self.allowed(call)?;
        let why = if is_async { "run it".into() } else { self.excess(call, allowed).await? };
        let error = Error::new(format!("not done, since the plan did not say that this task would {why}"))
            .at(&call.task.origin)
            .with_hint("make a new plan, and review it");
        let fields = map! { "changed" => false, "failed" => true, "msg" => error.message() };
        Some(TaskResult { is_final: true, error: Some(error), ..TaskResult::new(call.who.clone(), fields) })
    }

    /// The parts of each change that is listed for the call's object. `None` if it may do anything.
    fn allowed(&self, call: &Call) -> Option<Vec<HashSet<u64>>> {
        let (tasks, who, object) = (self.tasks.lock(), &call.who, words::object(&call.args));
        let listings = [key(who), (who.host.clone(), who.task.origin.clone())].map(|key| tasks.get(&key));
        let has_gap = |gap| self.gaps.lock().contains(&(who.host.clone(), gap));
        if listings.iter().all(Option::is_none)
            && (has_gap(Gap::Tasks) || who.task.is_handler && has_gap(Gap::Handlers))
        {
            return None;
        }
        let entries = listings.into_iter().flatten().flat_map(|listing| &listing.entries);
        let fitting = entries.filter(|entry| entry.object == object || entry.is_unknown && entry.object.is_empty());
        fitting.map(|entry| entry.parts.clone()).collect()
    }

    /// What the task would do beyond `allowed`, in words that follow "would".
    async fn excess(&self, call: &mut Call, allowed: Vec<HashSet<u64>>) -> Option<String> {
        // A job in check mode is nothing for `resume` to recover.
        let real = (call.intents.take(), std::mem::replace(&mut call.diff, true));
        call.check_mode = true;
        let tried = call.resolved.run(call).await;
        (call.check_mode, call.intents, call.diff) = (false, real.0, real.1);
        let grounds = call.grounds.lock().take();
        let Ok(answer) = tried else {
            // The same trouble ends the real attempt, which reports it.
            return None;
        };
        let result = TaskResult { grounds, ..TaskResult::new(call.who.clone(), answer.fields) };
        let object = if call.no_log { String::new() } else { words::object(&call.args) };
        let object = if object.is_empty() { "the host" } else { &object };
        match result.status {
            _ if lacks_check_mode(call, &result) => Some("run".into()),
            Status::Changed if call.resolved.traits().runs_command => Some("run".into()),
            Status::Changed if allowed.is_empty() => Some(format!("change {object}")),
            Status::Changed => {
                let found = parts(&result.fields);
                (!allowed.iter().any(|listed| found.is_subset(listed)))
                    .then(|| format!("change {object} as it would now"))
            }
            // Ours fail at the same point in earnest. Of somebody else's that is not known.
            Status::Failed if matches!(call.resolved, Resolved::Foreign(_)) => Some("run, and its check fails".into()),
            _ => None,
        }
    }
}

fn with_environment(what: Value, call: &Call) -> Value {
    let variables = call.environment.iter().map(|(name, value)| Value::from(format!("{name}={value}")));
    if call.environment.is_empty() { what } else { variables.chain([what]).collect() }
}

fn is_secret(call: &Call, value: &Value) -> bool {
    call.no_log || call.context().secrets.occur_in_value(value)
}

fn diffs(fields: &Map) -> impl Iterator<Item = &Map> {
    fields.get("diff").into_iter().flat_map(Value::as_items).filter_map(Value::as_map)
}

/// A fingerprint of each line that a result's diff adds or removes, and of each attribute that it changes.
fn parts(fields: &Map) -> HashSet<u64> {
    let mut parts = HashSet::new();
    for diff in diffs(fields) {
        match (diff.get("before"), diff.get("after")) {
            (Some(Value::Str(before)), Some(Value::Str(after))) => {
                let (old, new): (HashSet<_>, HashSet<_>) = (before.lines().collect(), after.lines().collect());
                parts.extend(old.symmetric_difference(&new).map(|line| fingerprint((old.contains(line), line))));
            }
            (Some(Value::Map(before)), Some(Value::Map(after))) => {
                for (name, value) in after.iter().filter(|(name, value)| before.get_by(name) != Some(*value)) {
                    // The ids of new accounts and the time of day are not the plan's to know.
                    let is_settled = matches!(name.as_str(), Some("mode" | "src"));
                    parts.insert(fingerprint((name.to_string(), is_settled.then(|| value.to_string()))));
                }
                let removed = before.get("path_content").and_then(|content| content.get("files"));
                parts.extend(removed.into_iter().flat_map(Value::as_items).map(|path| fingerprint(path.to_string())));
            }
            _ => {}
        }
    }
    parts
}
