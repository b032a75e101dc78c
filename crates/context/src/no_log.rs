//! What is left of an event under `no_log`. Every event passes here on its way out, whoever made it.
//!
//! The patterns name every kind and field, so that a new one does not compile until it is decided here.

use std::sync::Arc;

use fleetplay_value::{Error, ErrorKind, Map, Subject, Value, map};
use fleetplay_wire::{Evidence, Fate, Process, Sighting};

use crate::event::{CutShort, Event, Finished, Outlook, Retry, Who};
use crate::steering::Work;

const HIDDEN_WAIT: &str = "something that `no_log` hides";

/// `working_for` is the task that this thread works for, whose are the events that name none.
pub fn censor(mut event: Event, working_for: impl FnOnce() -> Option<Who>) -> Option<Event> {
    let who = match event.who_mut() {
        Some(who) if who.no_log => {
            *who = without_item(who);
            who.clone()
        }
        Some(_) => return Some(event),
        None => match working_for() {
            Some(who) if who.no_log => who,
            _ => return Some(event),
        },
    };
    let hidden = |what| Error::new(format!("\"{}\" has {what} that `no_log` hides", who.task.name));
    Some(match event {
        Event::Output { .. } | Event::OutputDropped { .. } | Event::Diagnosis { .. } => return None,
        Event::Said { .. } | Event::Detail { .. } | Event::Printed { .. } => return None,
        Event::AttemptStarted { who, allowed, live } => Event::AttemptStarted { who, allowed, live },
        Event::Notice { who, evidence } => Event::Notice { who, evidence: of_evidence(evidence) },
        Event::Waiting { who, what: _, elapsed } => Event::Waiting { who, what: HIDDEN_WAIT.into(), elapsed },
        Event::Retry(Retry { who, condition, seen: _, result, attempt, attempts, time_left }) => {
            let (seen, result) = (Vec::new(), of_result(&result));
            Event::Retry(Retry { who, condition, seen, result, attempt, attempts, time_left })
        }
        Event::CutShort(CutShort { who, limit, allowed, evidence, fate }) => {
            let fate = match fate {
                Fate::Survived(processes) => Fate::Survived(processes.into_iter().map(Process::hidden).collect()),
                Fate::Killed | Fate::LeftRunning => fate,
            };
            Event::CutShort(CutShort { who, limit, allowed, evidence: of_evidence(evidence), fate })
        }
        Event::Finished(done) => Event::Finished(of_finished(done)),
        Event::Held(done) => Event::Held(of_finished(done)),
        Event::Warning(_) => Event::Warning(hidden("a warning")),
        Event::Deprecation(_) => Event::Deprecation(hidden("a deprecation")),
        Event::Error(_) => Event::Error(hidden("an error")),
        // These are the run's own. A task's work has no business with them.
        Event::RunStarted(_) | Event::PlaybookStarted { .. } | Event::PlayStarted { .. } => return None,
        Event::BatchStarted(_) | Event::NoHostsMatched | Event::NoHostsLeft | Event::TaskStarted(_) => return None,
        Event::Included { .. } | Event::HandlerNotified { .. } | Event::Stopping => return None,
        Event::Steered(_) | Event::Paused { .. } => return None,
        Event::Recap { .. } | Event::Resumable { .. } | Event::RunEnded { .. } => return None,
    })
}

impl Work {
    pub fn censored(self) -> Self {
        if !self.who.no_log {
            return self;
        }
        let Self { who, elapsed, waiting_for, sighting: Sighting { evidence, in_transaction, time_left } } = self;
        let sighting = Sighting { evidence: evidence.map(of_evidence), in_transaction, time_left };
        Self { who: without_item(&who), elapsed, waiting_for: waiting_for.map(|_| HIDDEN_WAIT.into()), sighting }
    }
}

/// An item stays an item.
pub fn without_item(who: &Who) -> Who {
    let Who { task, host, delegate, item, no_log } = who.clone();
    Who { task, host, delegate, item: if no_log { item.map(|_| Value::Null) } else { item }, no_log }
}

fn of_finished(done: Finished) -> Finished {
    let Finished { who, status, result, looped, ignored, rescued, verbose, error, outlook } = done;
    let (result, error, outlook) = (of_result(&result), error.map(of_error), outlook.map(of_outlook));
    Finished { who, status, result, looped, ignored, rescued, verbose, error, outlook }
}

fn of_result(result: &Map) -> Arc<Map> {
    let mut shown = map! { "censored" => "the output has been hidden due to the fact that 'no_log: true' was specified for this result" };
    let counts = ["attempts", "changed", "retries"].into_iter().filter_map(|field| result.get_entry(field));
    shown.extend(counts.filter(|(_, value)| matches!(value, Value::Bool(_) | Value::Int(_))));
    if result.get("warnings").is_some_and(Value::is_truthy) {
        shown.insert("warnings", vec![Value::from("the task's module has a warning that `no_log` hides")]);
    }
    shown.into()
}

/// The name of an undefined variable is the author's, and the commonest reason.
fn of_error(error: Error) -> Error {
    match (error.kind(), error.subject()) {
        (ErrorKind::Undefined, Some(Subject::Variable(_))) => error,
        (ErrorKind::Undefined, _) => {
            Error::of(ErrorKind::Undefined, "something is undefined; `no_log` hides what").at(error.origin())
        }
        _ => Error::new("the reason is hidden by `no_log`").at(error.origin()),
    }
}

fn of_outlook(outlook: Arc<Outlook>) -> Arc<Outlook> {
    let Outlook { kind, text: _, changes, may_notify } = Arc::unwrap_or_clone(outlook);
    Outlook { kind, text: "(hidden by no_log)".into(), changes, may_notify }.into()
}

fn of_evidence(Evidence { elapsed, idle, stuck_on, last_output: _ }: Evidence) -> Evidence {
    Evidence { elapsed, idle, stuck_on: stuck_on.into_iter().map(Process::hidden).collect(), last_output: None }
}
