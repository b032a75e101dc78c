//! How far the play is, and what each host is busy with.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::steering::{Action, Steered};
use fleetplay_context::{BatchInfo, Event, RunContext, Status, TaskInfo, Who, WorkKey};
use fleetplay_value::{Origin, Text};

/// Enough of a program's output to find its last line in.
const TAIL: usize = 2048;

pub struct Busy {
    pub task: Arc<TaskInfo>,
    pub host: Text,
    pub began: Instant,
    pub attempt_began: Instant,
    /// From `began`.
    pub allowed: Option<Duration>,
    /// The end of this attempt's output.
    pub tail: Vec<u8>,
    /// What it waits for, or which attempt this is.
    pub note: String,
}

pub struct Progress {
    pub context: RunContext,
    pub began: Instant,
    pub play: String,
    pub batch: Option<BatchInfo>,
    /// How many of the batch's `outline` have been started.
    pub position: usize,
    pub latest: Option<Arc<TaskInfo>>,
    pub busy: HashMap<WorkKey, Busy, foldhash::fast::RandomState>,
    /// By where the task was written, since hosts that walk alone each start it for themselves.
    pub done: HashMap<Origin, usize, foldhash::fast::RandomState>,
    pub failed: HashSet<Text>,
    pub is_stopping: bool,
    pub is_paused: bool,
    /// Enter opens the choices.
    pub takes_keys: bool,
}

impl Progress {
    pub fn new(began: Instant, context: &RunContext) -> Self {
        Self {
            context: context.clone(),
            began,
            play: String::new(),
            batch: None,
            position: 0,
            latest: None,
            busy: HashMap::default(),
            done: HashMap::default(),
            failed: HashSet::new(),
            is_stopping: false,
            is_paused: false,
            takes_keys: false,
        }
    }

    pub fn is_in_play(&self) -> bool {
        self.batch.is_some()
    }

    pub fn take(&mut self, at: Instant, event: &Event) {
        match event {
            Event::PlayStarted { name, .. } => self.play.clone_from(name),
            Event::BatchStarted(batch) => {
                (self.batch, self.position, self.latest) = (Some(batch.clone()), 0, None);
                self.busy.clear();
            }
            Event::TaskStarted(task) => self.task_started(task),
            Event::AttemptStarted { who, allowed, .. } => {
                let busy = self.busy(at, who);
                busy.allowed = allowed.map(|allowed| at.saturating_duration_since(busy.began) + allowed);
                busy.attempt_began = at;
                busy.tail.clear();
            }
            Event::Output { who, data, .. } => {
                let tail = &mut self.busy(at, who).tail;
                tail.extend(&data[data.len().saturating_sub(TAIL)..]);
                tail.drain(..tail.len().saturating_sub(TAIL));
            }
            Event::Waiting { who, what, .. } => self.busy(at, who).note = format!("waiting for {what}"),
            Event::Notice { who, evidence } => {
                let stuck_on = evidence.stuck_on.first().map(|process| format!("in {}", process.command));
                self.busy(at, who).note = stuck_on.unwrap_or_default();
            }
            Event::Retry(retry) => {
                let busy = self.busy(at, &retry.who);
                busy.note = format!("attempt {} of {} was not good", retry.attempt, retry.attempts);
                busy.tail.clear();
            }
            Event::Finished(done) if done.who.item.is_none() => {
                self.busy.remove(&done.who.work());
                if matches!(done.status, Status::Failed | Status::Unreachable) && !done.ignored && !done.rescued {
                    self.failed.insert(done.who.host.clone());
                } else {
                    *self.done.entry(done.who.task.origin.clone()).or_default() += 1;
                }
            }
            Event::Held(failure) => {
                let busy = self.busy(at, &failure.who);
                (busy.note, busy.allowed, busy.tail) = ("held: it has failed".into(), None, Vec::new());
            }
            Event::Steered(Steered { action: Action::Extend, hosts, time: Some(time), .. }) => {
                for busy in self.busy.values_mut().filter(|busy| hosts.contains(&busy.host)) {
                    busy.allowed = busy.allowed.map(|allowed| allowed.saturating_add(*time));
                }
            }
            Event::Steered(Steered { action: Action::Retry, hosts, .. }) => {
                self.busy.retain(|(_, host), _| !hosts.contains(host))
            }
            Event::Steered(Steered { action: action @ (Action::Continue | Action::Pause | Action::Stop), .. }) => {
                (self.is_stopping, self.is_paused) =
                    (*action == Action::Stop, self.is_paused && *action == Action::Pause);
            }
            Event::Paused { .. } => self.is_paused = true,
            Event::Stopping => self.is_stopping = true,
            Event::Recap { .. } => self.batch = None,
            _ => {}
        }
    }

    fn task_started(&mut self, task: &Arc<TaskInfo>) {
        let Some(batch) = &self.batch else { return };
        if self.busy.is_empty() {
            self.done.clear();
        }
        if let Some(ahead) = batch.outline[self.position..].iter().position(|origin| *origin == task.origin) {
            self.position += ahead + 1;
        }
        self.latest = Some(task.clone());
    }

    fn busy(&mut self, at: Instant, who: &Who) -> &mut Busy {
        self.busy.entry(who.work()).or_insert_with(|| Busy {
            task: who.task.clone(),
            host: who.host.clone(),
            began: at,
            attempt_began: at,
            allowed: None,
            tail: Vec::new(),
            note: String::new(),
        })
    }
}
