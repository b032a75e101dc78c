//! The shape of each line. docs/events.md describes it to others, who rely on it.

use std::time::Duration;

use fleetplay_context::steering::{Action, Point};
use fleetplay_context::{Counts, Outlook, RunInfo, Status, Who};
use fleetplay_value::{Error, ErrorKind, Origin, Text};
use fleetplay_wire as wire;
use fleetplay_wire::Stream;
use serde::{Deserialize, Serialize};

use super::data::{Data, Fields, Name, Seconds, present};

#[derive(Serialize, Deserialize)]
pub struct Line {
    #[serde(flatten)]
    pub record: Record,
    /// Since the run began.
    pub t: Seconds,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Record {
    RunStarted {
        version: u32,
        #[serde(flatten)]
        run: RunInfo,
    },
    PlaybookStarted {
        path: String,
        plays: usize,
    },
    PlayStarted {
        name: String,
        check_mode: bool,
    },
    BatchStarted {
        number: usize,
        batches: usize,
        hosts: Vec<Name>,
        /// Only with the first batch.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tasks: Vec<Place>,
    },
    NoHostsMatched,
    NoHostsLeft,
    TaskStarted {
        task: u64,
        name: String,
        action: Name,
        role: Option<String>,
        origin: Place,
        handler: bool,
        check_mode: bool,
        hosts: usize,
    },
    Running {
        #[serde(flatten)]
        who: Subject,
        allowed: Option<Seconds>,
    },
    Output {
        #[serde(flatten)]
        who: Subject,
        #[serde(with = "StreamName")]
        stream: Stream,
        lines: Vec<String>,
    },
    OutputDropped {
        #[serde(flatten)]
        who: Subject,
        #[serde(with = "StreamName")]
        stream: Stream,
        bytes: usize,
    },
    Notice {
        #[serde(flatten)]
        who: Subject,
        evidence: Evidence,
    },
    Waiting {
        #[serde(flatten)]
        who: Subject,
        what: String,
        elapsed: Seconds,
    },
    Said {
        #[serde(flatten)]
        who: Subject,
        text: String,
    },
    Retry {
        #[serde(flatten)]
        who: Subject,
        condition: String,
        seen: Fields,
        attempt: u64,
        attempts: u64,
        time_left: Seconds,
    },
    CutShort {
        #[serde(flatten)]
        who: Subject,
        #[serde(with = "LimitName")]
        limit: wire::Limit,
        allowed: Option<Seconds>,
        evidence: Evidence,
        survivors: Vec<Process>,
        left_running: bool,
    },
    Diagnosis {
        #[serde(flatten)]
        who: Subject,
        command: String,
        rc: Option<i64>,
        output: String,
    },
    Result(Ending),
    Held(Ending),
    Included {
        what: String,
        hosts: Vec<Name>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        item: Option<Data>,
    },
    HandlerNotified {
        handler: String,
        host: Name,
    },
    Detail {
        verbosity: u8,
        text: String,
    },
    Warning(Problem),
    Deprecation(Problem),
    Error(Problem),
    Stopping,
    Steered {
        action: Action,
        hosts: Vec<Name>,
        time: Option<Seconds>,
        after: Option<Point>,
        forced: bool,
    },
    Paused {
        elapsed: Seconds,
    },
    Recap {
        hosts: Vec<HostCounts>,
        custom: Fields,
        check_mode: bool,
    },
    Resumable {
        command: String,
        pending_handlers: Vec<PendingHandler>,
        #[serde(default)]
        half_way: Vec<Name>,
        #[serde(default)]
        not_started: Vec<Name>,
    },
    RunEnded(Outcome),
    /// From a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub task: u64,
    pub host: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegate: Option<Name>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub item: Option<Data>,
}

impl From<&Who> for Subject {
    fn from(who: &Who) -> Self {
        let (delegate, item) = (who.delegate.clone().map(Name), who.item.clone().map(Data));
        Self { task: who.task.id, host: Name(who.host.clone()), delegate, item }
    }
}

/// A run has one for each host and task, so what is false or empty is left out.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    #[serde(flatten)]
    pub who: Subject,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed: Option<Seconds>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub looped: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub ignored: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub rescued: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub verbose: bool,
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub result: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outlook: Option<Outlook>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// The counts are of hosts.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub exit_code: u8,
    pub hosts: usize,
    pub changed: usize,
    pub failed: usize,
    pub unreachable: usize,
}

#[derive(Serialize, Deserialize)]
pub struct HostCounts {
    pub host: Name,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Serialize, Deserialize)]
pub struct PendingHandler {
    pub handler: String,
    pub hosts: Vec<Name>,
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    file: String,
    line: u32,
    column: u32,
}

impl From<&Origin> for Place {
    fn from(origin: &Origin) -> Self {
        Self { file: origin.file.to_string_lossy().into_owned(), line: origin.line, column: origin.column }
    }
}

impl From<Place> for Origin {
    fn from(place: Place) -> Self {
        Self { line: place.line, column: place.column, ..Self::named(&place.file) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Problem {
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    undefined: bool,
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        Self {
            message: error.message().into(),
            origin: error.origin().map(Place::from),
            hint: error.hint().map(String::from),
            undefined: error.kind() == ErrorKind::Undefined,
        }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        let kind = if problem.undefined { ErrorKind::Undefined } else { ErrorKind::General };
        let error = Self::of(kind, problem.message).at(problem.origin.map(Origin::from).as_ref());
        problem.hint.into_iter().fold(error, Self::with_hint)
    }
}

// The types of the wire change with the agent, and these must not.

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    elapsed: Seconds,
    idle: Seconds,
    processes: Vec<Process>,
    last_output: Option<String>,
}

impl From<&wire::Evidence> for Evidence {
    fn from(evidence: &wire::Evidence) -> Self {
        Self {
            elapsed: Seconds(evidence.elapsed),
            idle: Seconds(evidence.idle),
            processes: evidence.stuck_on.iter().map(Process::from).collect(),
            last_output: evidence.last_output.clone(),
        }
    }
}

impl From<Evidence> for wire::Evidence {
    fn from(Evidence { elapsed, idle, processes, last_output }: Evidence) -> Self {
        let stuck_on = processes.into_iter().map(wire::Process::from).collect();
        Self { elapsed: elapsed.0, idle: idle.0, stuck_on, last_output }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Process {
    pid: i32,
    command: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    under: Vec<String>,
    state: String,
    waiting_on: Option<String>,
}

impl From<&wire::Process> for Process {
    fn from(process: &wire::Process) -> Self {
        let wire::Process { pid, command, under, state, waiting_on } = process.clone();
        Self { pid, command, under, state, waiting_on }
    }
}

impl From<Process> for wire::Process {
    fn from(Process { pid, command, under, state, waiting_on }: Process) -> Self {
        Self { pid, command, under, state, waiting_on }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stream", rename_all = "snake_case")]
enum StreamName {
    Stdout,
    Stderr,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "wire::Limit", rename_all = "snake_case")]
enum LimitName {
    Timeout,
    Stall,
    Budget,
    Cancelled,
    Orphaned,
}

pub fn names(hosts: &[Text]) -> Vec<Name> {
    hosts.iter().cloned().map(Name).collect()
}

pub fn seconds(time: Option<Duration>) -> Option<Seconds> {
    time.map(Seconds)
}
