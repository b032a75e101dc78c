//! The run's events as those that AWX knows. Each carries the playbook, the play and the task that it belongs to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::{Event, Finished, Status, TaskInfo, Who, WorkKey};
use fleetplay_value::Value;
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::results;
use crate::shown_as::ShownAs;

pub type Fields = serde_json::Map<String, Json>;

pub struct JobEvent {
    pub name: &'static str,
    pub uuid: String,
    pub parent: Option<String>,
    pub created: String,
    pub verbosity: Option<u8>,
    pub data: Fields,
}

/// What text is called that goes with no other event.
#[derive(Clone, Copy)]
struct Remark {
    name: &'static str,
    verbosity: Option<u8>,
}

const PLAIN: Remark = Remark { name: "verbose", verbosity: None };

pub struct JobEvents {
    /// The same moment on both clocks.
    epoch: (Instant, Timestamp),
    now: Instant,
    /// The tasks' ids are made from it.
    seed: Uuid,
    playbook: Fields,
    play: Fields,
    /// The last one that anything was heard of.
    task: Option<Arc<TaskInfo>>,
    started: HashMap<WorkKey, Instant>,
    heard: Vec<JobEvent>,
    remark: Remark,
}

impl JobEvents {
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            epoch: (now, Timestamp::now()),
            now,
            seed: new_uuid(),
            playbook: Fields::new(),
            play: Fields::new(),
            task: None,
            started: HashMap::new(),
            heard: Vec::new(),
            remark: PLAIN,
        }
    }

    pub fn has_begun(&self) -> bool {
        !self.playbook.is_empty()
    }

    pub fn hear(&mut self, at: Instant, event: &Event, is_adhoc: bool) {
        self.now = at;
        self.remark = PLAIN;
        match event {
            Event::PlaybookStarted { path, .. } => {
                let uuid = new_uuid().to_string();
                let name = if is_adhoc { "__adhoc_playbook__".into() } else { path.to_string_lossy() };
                self.playbook = fields(json!({ "playbook": name, "playbook_uuid": uuid }));
                self.leave_play();
                self.add("playbook_on_start", json!({ "uuid": uuid }));
            }
            Event::PlayStarted { name, pattern, .. } if !is_adhoc => {
                let (uuid, name) = (new_uuid().to_string(), name.trim());
                self.leave_play();
                self.play = fields(json!({ "play": name, "play_uuid": uuid, "play_pattern": pattern }));
                self.add("playbook_on_play_start", json!({ "name": name, "pattern": pattern, "uuid": uuid }));
            }
            Event::TaskStarted(task) if !is_adhoc => {
                self.task = Some(task.clone());
                let data = json!({ "name": task.name, "is_conditional": task.is_handler, "uuid": self.uuid_of(task) });
                self.add("playbook_on_task_start", data);
            }
            Event::AttemptStarted { who, .. } => self.start(who),
            Event::Retry(retry) => {
                self.start(&retry.who);
                self.add("runner_retry", json!({ "host": retry.who.host.as_str(), "res": results::of_retry(retry) }));
            }
            Event::Finished(done) => self.finish(done),
            Event::Included { what, .. } => self.add("playbook_on_include", json!({ "included_file": what })),
            Event::HandlerNotified { handler, host } => {
                self.add("playbook_on_notify", json!({ "host": host.as_str(), "handler": handler }));
            }
            Event::NoHostsMatched => self.add("playbook_on_no_hosts_matched", json!({})),
            Event::NoHostsLeft => self.add("playbook_on_no_hosts_remaining", json!({})),
            Event::Recap { hosts, artifacts, .. } => {
                self.leave_play();
                self.add("playbook_on_stats", results::stats(hosts, artifacts));
            }
            Event::Warning(_) => self.remark.name = "warning",
            Event::Deprecation(_) => self.remark.name = "deprecated",
            Event::Error(_) | Event::Stopping => self.remark.name = "error",
            Event::Detail { verbosity: level @ 1.., .. } => self.remark.verbosity = Some(*level),
            _ => {}
        }
    }

    /// With `has_text` there is at least one, to carry the text.
    pub fn take(&mut self, has_text: bool) -> Vec<JobEvent> {
        let Remark { name, verbosity } = std::mem::replace(&mut self.remark, PLAIN);
        if has_text && self.heard.is_empty() {
            self.now = Instant::now();
            return vec![JobEvent { verbosity, ..self.event(name, json!({ name: true })) }];
        }
        std::mem::take(&mut self.heard)
    }

    fn leave_play(&mut self) {
        (self.play, self.task) = (Fields::new(), None);
        self.started.clear();
    }

    /// A host that skips a task makes no attempt, and has started it all the same.
    fn start(&mut self, who: &Who) {
        self.task = Some(who.task.clone());
        if !self.started.contains_key(&who.work()) {
            self.started.insert(who.work(), self.now);
            if ShownAs::of(&who.task) != ShownAs::Meta {
                self.add("runner_on_start", json!({ "host": who.host.as_str() }));
            }
        }
    }

    fn finish(&mut self, done: &Finished) {
        let Finished { who, status, result, .. } = done;
        let host = who.host.as_str();
        self.start(who);
        let res = results::of(done);
        let has_failed = matches!(status, Status::Failed | Status::Unreachable);
        let is_awaited =
            result.get("finished").is_some_and(Value::is_truthy) && ShownAs::of(&who.task) != ShownAs::AsyncStatus;
        if is_awaited && let Some(id) = res.get("ansible_job_id") {
            let name = if has_failed { "runner_on_async_failed" } else { "runner_on_async_ok" };
            self.add(name, json!({ "host": host, "res": res, "jid": id }));
        }
        if let Some(diff) = result.get("diff").filter(|diff| !has_failed && diff.is_truthy()) {
            self.add("runner_on_file_diff", json!({ "host": host, "diff": diff.to_json() }));
        }
        if who.item.is_some() {
            let name = match status {
                Status::Ok | Status::Changed => "runner_item_on_ok",
                Status::Skipped => "runner_item_on_skipped",
                Status::Failed | Status::Unreachable => "runner_item_on_failed",
            };
            return self.add(name, json!({ "host": host, "res": res }));
        }

        let event_loop = &who.task.loop_with;
        let (name, mut data) = match status {
            Status::Ok | Status::Changed => ("runner_on_ok", json!({ "res": res, "event_loop": event_loop })),
            Status::Skipped => ("runner_on_skipped", json!({ "event_loop": event_loop })),
            Status::Unreachable => ("runner_on_unreachable", json!({ "res": res })),
            Status::Failed => {
                let ignore_errors = done.ignored.then_some(true);
                ("runner_on_failed", json!({ "res": res, "event_loop": event_loop, "ignore_errors": ignore_errors }))
            }
        };
        let start = self.started.remove(&who.work()).unwrap_or(self.now);
        (data["host"], data["remote_addr"]) = (host.into(), host.into());
        (data["start"], data["end"]) = (self.time(start).into(), self.time(self.now).into());
        data["duration"] = self.now.duration_since(start).as_secs_f64().into();
        self.add(name, data);
    }

    fn add(&mut self, name: &'static str, own: Json) {
        self.heard.push(self.event(name, own));
    }

    fn event(&self, name: &'static str, own: Json) -> JobEvent {
        let task = self.task.as_deref().map(|task| self.task_fields(task)).unwrap_or_default();
        let mut data: Fields =
            [self.playbook.clone(), self.play.clone(), task, fields(own)].into_iter().flatten().collect();
        let uuid = data.entry("uuid").or_insert_with(|| new_uuid().to_string().into()).clone();
        let mut around = ["task_uuid", "play_uuid", "playbook_uuid"].into_iter().filter_map(|level| data.get(level));
        let parent = around.find(|outer| **outer != uuid).and_then(Json::as_str).map(str::to_owned);
        let uuid = uuid.as_str().unwrap_or_default().to_owned();
        JobEvent { name, uuid, parent, created: self.time(self.now), verbosity: None, data }
    }

    fn task_fields(&self, task: &TaskInfo) -> Fields {
        let role = task.role.as_deref();
        let own_name = role.and_then(|role| task.name.strip_prefix(role)?.strip_prefix(" : ")).unwrap_or(&task.name);
        let mut data = fields(json!({
            "task": own_name,
            "task_uuid": self.uuid_of(task),
            "task_action": task.action.as_str(),
            "resolved_action": task.resolved_action,
            "task_args": "",
            "task_path": format!("{}:{}", task.origin.file.display(), task.origin.line),
        }));
        if let Some(full_name) = role {
            let in_collection = if full_name.contains('/') { None } else { full_name.splitn(3, '.').nth(2) };
            data.insert("role".into(), in_collection.unwrap_or(full_name).into());
            data.extend(in_collection.map(|_| ("resolved_role".into(), full_name.into())));
        }
        data
    }

    fn uuid_of(&self, task: &TaskInfo) -> String {
        Uuid::new_v5(&self.seed, &task.id.to_be_bytes()).to_string()
    }

    fn time(&self, at: Instant) -> String {
        let (instant, wall) = self.epoch;
        let (later, earlier) = (at.saturating_duration_since(instant), instant.saturating_duration_since(at));
        (wall + later - earlier).strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string()
    }
}

fn new_uuid() -> Uuid {
    uuid::Builder::from_random_bytes(rand::random()).into_uuid()
}

fn fields(object: Json) -> Fields {
    match object {
        Json::Object(fields) => fields,
        _ => Fields::new(),
    }
}
