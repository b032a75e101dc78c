//! Everything that a run has to say. The engine emits these and never prints.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fleetplay_value::{Error, Map, Origin, Text, Value};
use fleetplay_wire::{Evidence, Fate, Limit, Stream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::settings::Live;

/// Where a run's events go.
#[async_trait]
pub trait EventSink: Send + Sync {
    /// Never waits for a terminal.
    fn emit(&self, event: Event);

    /// Waits while the consumers are far behind. Results are never dropped, so this is what bounds them.
    async fn backpressure(&self) {}
}

/// Keeps them, for whoever wants to look at a run afterwards.
impl EventSink for Mutex<Vec<Event>> {
    fn emit(&self, event: Event) {
        self.lock().push(event);
    }
}

/// One start of one task, shared by the events of all the hosts that run it.
#[derive(Clone, Debug)]
pub struct TaskInfo {
    /// Counts up through the run.
    pub id: u64,
    /// As the banner shows it, with the role in front.
    pub name: String,
    /// The module's name as the author wrote it.
    pub action: Text,
    /// The module's full name, after redirects.
    pub resolved_action: String,
    /// The role's full name.
    pub role: Option<String>,
    /// The `items` of `with_items`.
    pub loop_with: Option<String>,
    pub origin: Origin,
    pub is_handler: bool,
    pub check_mode: bool,
    pub host_count: usize,
    /// For callback plugins: its keywords, outermost first, with its name and arguments. Neither rendered nor masked.
    pub written: Vec<(&'static str, Value)>,
}

/// Whose work an event is about.
#[derive(Clone, Debug)]
pub struct Who {
    pub task: Arc<TaskInfo>,
    pub host: Text,
    pub delegate: Option<Text>,
    /// The label of the loop item.
    pub item: Option<Value>,
    /// The event is censored as it is emitted. So it is while that is still in doubt.
    pub no_log: bool,
}

/// One host's work on one task.
pub type WorkKey = (u64, Text);

impl Who {
    /// For a whole task that is not delegated.
    pub fn of(task: &Arc<TaskInfo>, host: &Text) -> Self {
        Self { task: task.clone(), host: host.clone(), delegate: None, item: None, no_log: false }
    }

    pub fn work(&self) -> WorkKey {
        (self.task.id, self.host.clone())
    }
}

impl TaskInfo {
    /// The module's name, without the prefix that Ansible's own may have.
    pub fn module(&self) -> &str {
        let action = self.action.as_str();
        action.strip_prefix("ansible.builtin.").or(action.strip_prefix("ansible.legacy.")).unwrap_or(action)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Changed,
    Skipped,
    Failed,
    Unreachable,
}

/// The result of a task, or of one loop item if `who.item` is set.
#[derive(Clone, Debug)]
pub struct Finished {
    pub who: Who,
    pub status: Status,
    /// Has `diff` only in diff mode, and `results` after a loop.
    pub result: Arc<Map>,
    /// The items of this task were reported one by one.
    pub looped: bool,
    pub ignored: bool,
    /// The failure leads to a `rescue`. Not set on loop items.
    pub rescued: bool,
    /// The result is the point of the task, as with `debug`, and is shown without `-v`.
    pub verbose: bool,
    /// Why the controller failed the task, when it was not the module that did.
    pub error: Option<Error>,
    /// Only in a plan.
    pub outlook: Option<Arc<Outlook>>,
}

/// The field of a failed result that says what to try. Like the next, it is never registered.
pub const HINT: &str = "_ansible_hint";
/// The field of a skipped result that lists what its condition read.
pub const CONDITION_READ: &str = "_ansible_condition_read";

impl Finished {
    pub fn hint(&self) -> Option<&str> {
        self.error.as_ref().and_then(Error::hint).or_else(|| self.result.get(HINT)?.as_str())
    }
}

/// What a plan says of a task that it could not simulate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outlook {
    pub kind: Doubt,
    /// What would run, or what the task depends on.
    pub text: String,
    pub changes: Changes,
    /// The handlers that it notifies if it turns out to change something.
    pub may_notify: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    WouldRun,
    Depends,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changes {
    Yes,
    No,
    Maybe,
}

/// What was asked for. It leaves out the other flags, since those may hold secrets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunInfo {
    pub id: String,
    /// RFC 3339.
    pub time: String,
    pub command: String,
    /// The playbooks, or a pattern and a module.
    pub subject: String,
    pub folder: String,
    pub check_mode: bool,
    pub verbosity: u8,
    /// It listens for `fleetplay steer`.
    #[serde(default)]
    pub steerable: bool,
}

/// The hosts that go through a play together: all of them, or as many as `serial` says.
#[derive(Clone, Debug)]
pub struct BatchInfo {
    /// From 1.
    pub number: usize,
    pub batches: usize,
    pub hosts: Vec<Text>,
    /// Where the play's tasks were written, in order, without those that dynamic includes will bring.
    pub outline: Vec<Origin>,
}

/// An `until` that does not hold yet. Comes after every attempt but the last.
#[derive(Clone, Debug)]
pub struct Retry {
    pub who: Who,
    pub condition: String,
    /// What the condition reads, such as `result.rc`, with the values of the last attempt.
    pub seen: Vec<(String, Value)>,
    /// Of the last attempt.
    pub result: Arc<Map>,
    pub attempt: u64,
    pub attempts: u64,
    pub time_left: Duration,
}

/// A task that a limit ended. Its failed result follows.
#[derive(Clone, Debug)]
pub struct CutShort {
    pub who: Who,
    pub limit: Limit,
    pub allowed: Option<Duration>,
    pub evidence: Evidence,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub ok: u64,
    pub changed: u64,
    pub unreachable: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rescued: u64,
    pub ignored: u64,
}

#[derive(Clone, Debug)]
pub enum Event {
    RunStarted(Arc<RunInfo>),
    PlaybookStarted {
        path: Arc<std::path::Path>,
        plays: usize,
    },
    PlayStarted {
        name: String,
        pattern: String,
        /// Counts plays through the run, from 1. Each batch of a play has the same.
        number: u32,
        origin: Origin,
        check_mode: bool,
    },
    BatchStarted(BatchInfo),
    NoHostsMatched,
    NoHostsLeft,
    TaskStarted(Arc<TaskInfo>),
    /// A host began one attempt of a task or item; its output counts from here.
    AttemptStarted {
        who: Who,
        /// The time until a limit ends it.
        allowed: Option<Duration>,
        live: Live,
    },
    /// Raw bytes from the host, cut anywhere.
    Output {
        who: Who,
        stream: Stream,
        data: Vec<u8>,
    },
    /// Output that was left out because the terminal or the link was too far behind.
    OutputDropped {
        who: Who,
        stream: Stream,
        bytes: usize,
    },
    /// The attempt is still running after `fleetplay_notice`.
    Notice {
        who: Who,
        evidence: Evidence,
    },
    /// A wait that is not a remote process: a login, a dropped link, a pause. `what` follows "waiting for".
    Waiting {
        who: Who,
        what: String,
        elapsed: Duration,
    },
    /// Text for the user from the controller's half of a task, such as the instructions of `pause`.
    Said {
        who: Who,
        text: String,
    },
    Retry(Retry),
    CutShort(CutShort),
    /// What one `fleetplay_diagnose` command printed. No `rc` means that it did not finish.
    Diagnosis {
        who: Who,
        command: String,
        rc: Option<i64>,
        output: String,
    },
    Finished(Finished),
    /// A failure that waits for the operator. The result that counts follows.
    Held(Finished),
    Included {
        what: String,
        hosts: Vec<Text>,
        item: Option<Value>,
    },
    HandlerNotified {
        handler: String,
        host: Text,
    },
    /// Shown at `-v` times `verbosity` and above.
    Detail {
        verbosity: u8,
        text: String,
    },
    /// Whole lines from a callback plugin, which may have colours.
    Printed {
        text: String,
        to_stderr: bool,
    },
    /// The same warning is shown once.
    Warning(Error),
    Deprecation(Error),
    Error(Error),
    /// The user asked the run to stop.
    Stopping,
    Steered(Steered),
    /// Comes when a pause begins, and then at intervals.
    Paused {
        elapsed: Duration,
    },
    Recap {
        hosts: Vec<(Text, Counts)>,
        custom: Map,
        /// What `set_stats` hands to the next job of a workflow. It is data, and never masked or shown.
        artifacts: Value,
        check_mode: bool,
    },
    /// After the recap of a run that can be resumed.
    Resumable {
        command: String,
        /// Each with the hosts on which it was notified and did not run.
        pending_handlers: Vec<(String, Vec<Text>)>,
        unfinished: Unfinished,
    },
    RunEnded {
        exit_code: u8,
    },
}

impl Event {
    pub fn who_mut(&mut self) -> Option<&mut Who> {
        match self {
            Self::AttemptStarted { who, .. }
            | Self::Output { who, .. }
            | Self::OutputDropped { who, .. }
            | Self::Notice { who, .. }
            | Self::Waiting { who, .. }
            | Self::Said { who, .. }
            | Self::Retry(Retry { who, .. })
            | Self::CutShort(CutShort { who, .. })
            | Self::Diagnosis { who, .. }
            | Self::Held(Finished { who, .. })
            | Self::Finished(Finished { who, .. }) => Some(who),
            _ => None,
        }
    }
}

/// The hosts that a stop has left behind, besides those that failed.
#[derive(Clone, Debug, Default)]
pub struct Unfinished {
    /// Stopped within a play or between two, for another host's failure or by the user.
    pub half_way: Vec<Text>,
    /// In the later batches of the play that stopped, or unchanged so far and in a later play.
    pub not_started: Vec<Text>,
}

impl Unfinished {
    /// Each kind that has a host, under its heading.
    pub fn headed(&self) -> impl Iterator<Item = (&'static str, &[Text])> {
        let kinds = [("Left half way", &self.half_way[..]), ("Not started", &self.not_started[..])];
        kinds.into_iter().filter(|(_, hosts)| !hosts.is_empty())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Status,
    Fail,
    Skip,
    Retry,
    Extend,
    Pause,
    Continue,
    Stop,
    /// The run's terminal is gone. It acts as `Stop`.
    HangUp,
}

/// A place at which a run can pause or stop. The end of a batch is the end of a task too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Point {
    /// The task that is running
    #[default]
    Task,
    /// The `serial` batch, or without `serial` the play
    Batch,
}

/// An order that was taken.
#[derive(Clone, Debug)]
pub struct Steered {
    pub action: Action,
    pub hosts: Vec<Text>,
    pub time: Option<Duration>,
    pub after: Option<Point>,
    pub is_forced: bool,
}
