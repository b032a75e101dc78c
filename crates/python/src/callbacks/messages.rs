//! A run's events as the messages from which `bridge/callbacks.py` makes its calls.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use fleetplay_context::secrets::{MASK, Secrets};
use fleetplay_context::settings::Settings;
use fleetplay_context::{CallbackResults, Counts, Event, Finished, RunContext, Status, TaskInfo, Who, WorkKey};
use fleetplay_model::{Play, Playbook, main_tasks};
use fleetplay_value::{Map, Origin, Text, Value, map, path};

use super::choice::Role;

/// The keywords whose lists add up on the way to a task.
const ADDING_UP: [&str; 3] = ["tags", "when", "environment"];
/// What `no_log` hides of a task as it was written.
const PRIVATE: [&str; 5] = ["args", "vars", "environment", "module_defaults", "loop"];

pub struct Messages {
    context: RunContext,
    is_ad_hoc: bool,
    /// The playbooks that have yet to start, last first.
    playbooks: Vec<Vec<Arc<Play>>>,
    plays_so_far: u32,
    results: CallbackResults,
    started: HashSet<WorkKey>,
    /// The times that each task has started in this batch.
    starts: HashMap<(Origin, String), u32>,
}

/// What starts a plugin. It has the command line, as `ansible.context.CLIARGS` holds it.
pub fn job(settings: &Settings, name: &str, role: Role, ad_hoc: Option<&Map>) -> Map {
    let (connection, list) =
        (&settings.connection, |words: &[String]| words.iter().map(String::as_str).collect::<Value>());
    let mut options = map! {
        "check" => settings.check,
        "diff" => settings.diff,
        "verbosity" => u32::from(settings.verbosity),
        "forks" => settings.forks as i64,
        "tags" => if settings.tags.is_empty() { list(&["all".into()]) } else { list(&settings.tags) },
        "skip_tags" => list(&settings.skip_tags),
        "subset" => settings.limit.clone(),
        "inventory" => list(&settings.inventory),
        "extra_vars" => list(&[]),
        "start_at_task" => settings.start_at_task.clone(),
        "step" => settings.step,
        "force_handlers" => settings.force_handlers,
        "flush_cache" => settings.flush_cache,
        "connection" => connection.kind.as_str(),
        "remote_user" => connection.user.clone(),
        "private_key_file" => connection.private_key.as_deref(),
        "timeout" => connection.timeout.as_secs() as i64,
        "become" => connection.becomes,
        "become_method" => connection.become_method.as_str(),
        "become_user" => connection.become_user.clone(),
    };
    if let Some(task) = ad_hoc {
        options
            .extend([("module_name", task.get("action").map(Value::to_string)), ("module_args", Some(String::new()))]);
    }
    map! {
        "job" => "callback",
        "name" => name,
        "is_stdout" => role == Role::Stdout,
        "is_enabled" => role != Role::Found,
        "color" => settings.display.color,
        "options" => options,
    }
}

impl Messages {
    pub fn new(context: &RunContext, playbooks: &[Playbook], is_ad_hoc: bool) -> Self {
        let playbooks = playbooks.iter().rev().map(|playbook| playbook.plays.clone()).collect();
        let (results, started, starts) = Default::default();
        Self { context: context.clone(), is_ad_hoc, playbooks, plays_so_far: 0, results, started, starts }
    }

    pub fn of(&mut self, event: &Event) -> Vec<Map> {
        let (who, message) = match event {
            Event::PlaybookStarted { path, .. } => (None, Some(self.playbook(path))),
            Event::PlayStarted { name, pattern, number, check_mode, .. } => {
                (self.started, self.starts) = Default::default();
                let play = map! { "is" => "play", "number" => *number, "name" => name.as_str(), "pattern" => pattern.as_str(), "check_mode" => *check_mode };
                (None, Some(play))
            }
            Event::TaskStarted(task) => (None, Some(self.task(task))),
            Event::AttemptStarted { who, .. } => (Some(who), None),
            Event::Retry(retry) => {
                let mut result = Map::clone(&retry.result);
                result.extend([("retries", retry.attempts as i64), ("attempts", retry.attempt as i64)]);
                (Some(&retry.who), Some(about("retry", &retry.who, map! { "result" => result })))
            }
            Event::Finished(done) => (Some(&done.who), Some(result(done, &self.results.shape(done)))),
            Event::Included { what, hosts, item } => {
                let hosts = hosts.iter().collect::<Value>();
                (
                    None,
                    Some(map! { "is" => "include", "what" => what.as_str(), "hosts" => hosts, "item" => item.clone() }),
                )
            }
            Event::HandlerNotified { handler, host } => {
                (None, Some(map! { "is" => "notify", "handler" => handler.as_str(), "host" => host }))
            }
            Event::NoHostsMatched => (None, Some(map! { "is" => "no_hosts_matched" })),
            Event::NoHostsLeft => (None, Some(map! { "is" => "no_hosts_remaining" })),
            Event::Recap { hosts, custom, .. } => (None, Some(stats(hosts, custom))),
            _ => (None, None),
        };
        // A host that skips a task makes no attempt, and has started it all the same.
        let start = who.filter(|who| who.task.module() != "meta" && self.started.insert(who.work()));
        let start = start.map(|who| about("start", who, Map::new()));
        if let Event::Finished(Finished { who: who @ Who { item: None, .. }, .. }) = event {
            self.started.remove(&who.work());
        }
        start.into_iter().chain(message).collect()
    }

    fn playbook(&mut self, file: &Path) -> Map {
        let (plays, mut files) = (self.playbooks.pop().unwrap_or_default(), HashSet::new());
        let described = |play: &Arc<Play>| {
            self.plays_so_far += 1;
            let own = [("name", play.title()), ("vars", play.loader.vars.read().vars.clone().into())];
            let written: Vec<_> = play.keywords.written().iter().cloned().chain(own).collect();
            let origins =
                main_tasks(&play.steps).into_iter().map(|task| task.origin.clone()).chain([play.origin.clone()]);
            let read = origins.filter(|origin| origin.line > 0 && files.insert(origin.file.clone()));
            map! {
                "number" => self.plays_so_far,
                "path" => place(&play.origin),
                "keywords" => keywords(&self.context, &written),
                "files" => read.map(|origin| Value::from(&*origin.file)).collect::<Value>(),
            }
        };
        let plays = plays.iter().map(described).collect::<Value>();
        let folder = if self.is_ad_hoc { file.to_owned() } else { path::normalise(file).with_file_name("") };
        let file = if self.is_ad_hoc { "__adhoc_playbook__".into() } else { Value::from(file) };
        map! { "is" => "playbook", "file" => file, "folder" => folder.components().as_path(), "plays" => plays }
    }

    fn task(&mut self, task: &TaskInfo) -> Map {
        let starts = self.starts.entry((task.origin.clone(), task.name.clone())).or_default();
        *starts += 1;
        let mut message = described_task(&self.context, &task.name, &task.action, &task.origin, &task.written);
        message.extend(&map! {
            "is" => "task",
            "id" => task.id as i64,
            "start" => *starts,
            "column" => task.origin.column,
            "resolved_action" => task.resolved_action.as_str(),
            "role" => task.role.clone(),
            "loop_with" => task.loop_with.clone(),
            "is_handler" => task.is_handler,
            "check_mode" => task.check_mode,
        });
        message
    }
}

pub fn described_task(
    context: &RunContext,
    title: &str,
    action: &Text,
    origin: &Origin,
    written: &[(&str, Value)],
) -> Map {
    let (title, keywords) = (context.secrets.mask(title), keywords(context, written));
    map! { "title" => &*title, "action" => action, "path" => place(origin), "keywords" => keywords }
}

fn place(origin: &Origin) -> String {
    if origin.line > 0 { format!("{}:{}", origin.file.display(), origin.line) } else { String::new() }
}

/// The innermost value of each. A `no_log` that is a template counts as true, since it may differ between hosts.
fn keywords(context: &RunContext, written: &[(&str, Value)]) -> Value {
    let mut all = Map::new();
    for (name, value) in written {
        let before = all.get(name).map_or(&[][..], Value::as_items);
        let value = match *name {
            "args" => value.as_items().iter().filter_map(Value::as_map).flatten().collect::<Map>().into(),
            _ if ADDING_UP.contains(name) => before.iter().chain(value.as_items()).collect(),
            _ => value.clone(),
        };
        all.insert(*name, value);
    }
    let no_log = all.get("no_log").map_or(context.settings.no_log, |stated| stated.to_bool() != Some(false));
    all.insert("no_log", no_log);
    if no_log {
        let has_loop = all.get("loop").is_some_and(Value::is_truthy);
        all.retain(|name, _| !name.as_str().is_some_and(|name| PRIVATE.contains(&name)));
        all.extend(has_loop.then_some(("loop", MASK)));
    }
    let all = all.into();
    context.secrets.remember_passwords(&all);
    masked(&all, &context.secrets)
}

fn masked(value: &Value, secrets: &Secrets) -> Value {
    match value {
        Value::Vaulted(_) => MASK.into(),
        Value::Str(text) => (&*secrets.mask(text)).into(),
        Value::List(items) => items.iter().map(|item| masked(item, secrets)).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (key, masked(item, secrets))).collect::<Map>().into(),
        other if secrets.occur_in_value(other) => MASK.into(),
        other => other.clone(),
    }
}

fn about(kind: &str, who: &Who, mut more: Map) -> Map {
    more.extend(
        &map! { "is" => kind, "task" => who.task.id as i64, "host" => &who.host, "delegate" => who.delegate.as_ref() },
    );
    more
}

fn result(done: &Finished, shaped: &Map) -> Map {
    let verdict = match done.status {
        Status::Ok | Status::Changed => "ok",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
        Status::Unreachable => "unreachable",
    };
    // As JSON, so that nothing in it is a vault that the plugin could have opened.
    let result: Map = shaped.to_json().into_iter().collect();
    let fields = map! { "verdict" => verdict, "result" => result, "is_item" => done.who.item.is_some(), "is_ignored" => done.ignored };
    about("result", &done.who, fields)
}

fn stats(hosts: &[(Text, Counts)], custom: &Map) -> Map {
    let counts = hosts.iter().map(|(host, counts)| (host, Value::from(serde_json::json!(counts))));
    map! { "is" => "stats", "hosts" => counts.collect::<Map>(), "custom" => custom.clone() }
}
