//! A task's result on its way into a record, without its secrets, and out again.

use std::sync::Arc;

use fleetplay_context::secrets::Secrets;
use fleetplay_context::{Status, Who};
use fleetplay_model::Task;
use fleetplay_model::vars::Source;
use fleetplay_value::tagged::{self, Trust};
use fleetplay_value::{Error, List, Map, Text, Value};

use super::entry::{LogEntry, Record, Spot, StoredEffect};
use crate::actions::Action;
use crate::result::{Effect, TaskResult};

/// What is kept of any result, since they tell nothing but how it went.
const VERDICTS: [&str; 7] = ["changed", "failed", "skipped", "unreachable", "rc", "attempts", EXCUSED];
/// The stored format keeps these two among a result's fields.
const EXCUSED: &str = "_ansible_excused";
const DEPRECATIONS: &str = "_ansible_deprecations";
/// A controller action with more than this is evaluated again, which is cheaper than writing it for each host.
const LARGEST_SETTING: usize = 8 << 10;

/// Cheap to make, since most are never written.
pub struct Outcome {
    pub(super) host: Text,
    pub(super) item: Option<String>,
    pub(super) status: Status,
    pub(super) counts_against_host: bool,
    play: u32,
    task: Arc<Task>,
    result: Map,
    effects: Vec<Effect>,
    no_log: bool,
    /// The controller action that it was, if any.
    pub action: Option<&'static Action>,
    /// It changed no host, and would not if it ran again.
    pub is_repeatable: bool,
}

impl Outcome {
    pub fn new(done: &TaskResult, play: u32, task: &Arc<Task>, item: Option<String>) -> Self {
        let is_read = done.counts_against_host() || task.keywords.has("register");
        // The later items of a loop see the facts of the earlier ones.
        let kept = VERDICTS.into_iter().chain(item.as_ref().map(|_| "ansible_facts"));
        let mut result: Map =
            if is_read { done.fields.clone() } else { kept.filter_map(|name| done.fields.get_entry(name)).collect() };
        result.extend(done.is_excused().then_some((EXCUSED, true)));
        if is_read && let Some(deprecations) = &done.deprecations {
            result.insert(DEPRECATIONS, deprecations);
        }
        Self {
            host: done.who.host.clone(),
            status: done.status,
            counts_against_host: done.counts_against_host(),
            result,
            effects: done.effects.clone(),
            no_log: done.no_log,
            task: task.clone(),
            action: None,
            is_repeatable: false,
            item,
            play,
        }
    }

    pub(super) fn into_entry(mut self, replaces: Option<usize>, secrets: &Secrets) -> LogEntry {
        let at = Spot::new(&self.host, self.play, &self.task, self.item.as_deref());
        if self.item.is_some() && self.counts_against_host {
            return LogEntry::Settled(at);
        }
        self.result.remove("invocation");
        // The lines of a long text are stored as `true`, and made again from it.
        if let (Some(text), Some(Value::List(lines))) = (self.result.get("stdout"), self.result.get("stdout_lines"))
            && lines.as_text().is_some_and(|whole| text.as_text() == Some(whole))
        {
            self.result.insert("stdout_lines", true);
        }
        let is_verdict = |field: &Value, value: &Value| {
            field.as_str().is_some_and(|field| VERDICTS.contains(&field))
                && matches!(value, Value::Bool(_) | Value::Int(_))
        };
        let details = self.result.iter().filter(|(field, value)| !is_verdict(field, value));
        let mut contents: Vec<Value> = details.clone().map(|(_, value)| value.clone()).collect();
        contents.extend(self.effects.iter().filter_map(content));
        let contents = Value::from(contents);

        // Lazy variables and added hosts are made by the action itself.
        let must_act = self.action.is_some_and(|action| action.is_redone_on_resume) && self.status != Status::Skipped;
        let is_large = self.action.is_some() && self.is_repeatable && is_larger(&contents, LARGEST_SETTING);
        let is_secret = || self.no_log && contents.is_truthy() || secrets.occur_in_value(&contents);
        let is_left_out = must_act || is_large || is_secret();
        let again = is_left_out && self.is_repeatable;
        let withheld =
            if is_left_out && !again { details.map(|(field, _)| field.to_string()).collect() } else { Vec::new() };
        if is_left_out {
            self.result.retain(|field, value| is_verdict(field, value));
        }
        let effects =
            if again { &[] } else { &self.effects[..] }.iter().filter_map(|effect| store(effect, is_left_out, secrets));
        LogEntry::Done(Record {
            fingerprint: self.task.fingerprint().into(),
            within: included_for(&self.task, secrets),
            effects: effects.collect(),
            result: tagged::encode(&self.result.into(), Trust::Drop),
            failed: self.counts_against_host,
            at,
            withheld,
            again,
            replaces,
        })
    }
}

/// See `Record::within`.
pub fn included_for(task: &Task, secrets: &Secrets) -> Option<String> {
    let items = Value::Map(Some(&task.keywords.include_items).filter(|items| !items.is_empty())?.clone());
    let was_withheld = items.any_part(&mut |part| part.known().is_err());
    (!was_withheld && !secrets.occur_in_value(&items)).then(|| tagged::digest(&items))
}

fn content(effect: &Effect) -> Option<Value> {
    match effect {
        Effect::Variables { variables, .. } => Some(variables.clone().into()),
        Effect::Stats(stats) => Some(stats.clone()),
        Effect::Group { name, parents } => Some(parents.iter().chain([name]).map(String::as_str).collect()),
        Effect::Notify(_) | Effect::AddHost(_) | Effect::Include(..) => None,
    }
}

fn store(effect: &Effect, is_secret: bool, secrets: &Secrets) -> Option<StoredEffect> {
    Some(match effect {
        Effect::Variables { source, variables, delegate } => {
            let delegate = delegate.as_ref().map(Text::to_string);
            let values = || tagged::encode(&variables.clone().into(), Trust::Drop);
            match source {
                _ if is_secret => {
                    StoredEffect::Withheld { names: variables.keys().map(Value::to_string).collect(), delegate }
                }
                Source::Facts => StoredEffect::Facts { values: values(), delegate },
                Source::Set | Source::IncludeVars => StoredEffect::Variables { values: values(), delegate },
            }
        }
        Effect::Notify(name) => StoredEffect::Notify(secrets.stand_in(name)),
        Effect::Group { name, parents } => StoredEffect::Group { name: name.clone(), parents: parents.clone() },
        Effect::Stats(stats) if !is_secret => StoredEffect::Stats(tagged::encode(stats, Trust::Drop)),
        Effect::Stats(_) | Effect::AddHost(_) | Effect::Include(..) => return None,
    })
}

pub fn restore(record: &Record, who: Who) -> TaskResult {
    let mapping = |json| tagged::decode(json, None).as_map().cloned().unwrap_or_default();
    let missing =
        |names: &[String]| -> Map { names.iter().map(|name| (name.as_str(), trap(&record.at.title))).collect() };
    let variables = |source, variables: Map, delegate: &Option<String>| Effect::Variables {
        source,
        variables: variables.into(),
        delegate: delegate.as_deref().map(Text::from),
    };
    let effects = record.effects.iter().map(|effect| match effect {
        StoredEffect::Facts { values, delegate } => variables(Source::Facts, mapping(values), delegate),
        StoredEffect::Variables { values, delegate } => variables(Source::Set, mapping(values), delegate),
        StoredEffect::Withheld { names, delegate } => variables(Source::Set, missing(names), delegate),
        StoredEffect::Notify(name) => Effect::Notify(name.clone()),
        StoredEffect::Group { name, parents } => Effect::Group { name: name.clone(), parents: parents.clone() },
        StoredEffect::Stats(stats) => Effect::Stats(tagged::decode(stats, None)),
    });
    let mut result = mapping(&record.result);
    if let (Some(Value::Bool(true)), Some(text)) =
        (result.get("stdout_lines"), result.get("stdout").and_then(Value::as_text))
    {
        result.insert("stdout_lines", List::lines_of(text));
    }
    result.extend(missing(&record.withheld));
    let (is_excused, deprecations) = (result.remove(EXCUSED).is_some(), result.remove(DEPRECATIONS));
    let mut restored = TaskResult {
        effects: effects.collect(),
        is_ignored: !record.failed,
        no_log: !record.withheld.is_empty(),
        is_replayed: true,
        deprecations: deprecations.filter(|kept| kept.known().is_ok()),
        ..TaskResult::new(who, result)
    };
    if is_excused {
        restored.excuse();
    }
    restored
}

/// Stands for a value that was not kept, and fails the task that reads it, even behind `default`.
fn trap(title: &str) -> Value {
    Error::new(format!("the result of '{title}' is secret, so it was not kept: resume with --rerun '{title}'")).into()
}

/// Roughly in bytes. Looks at no more than that much.
fn is_larger(value: &Value, limit: usize) -> bool {
    let mut size = 0;
    value.any_part(&mut |part| {
        size += 4 + part.as_str().map_or(0, str::len);
        size > limit
    })
}
