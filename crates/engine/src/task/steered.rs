//! A task on one host, with all that the operator may do to it: fail it, skip it, or have it tried again.

use std::sync::Arc;

use fleetplay_context::settings::OnFailure;
use fleetplay_context::{Event, Status, Supervisor, Who};
use fleetplay_value::{Error, Map, Text, Value, map};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::loop_progress::LoopProgress;
use super::{TaskRun, loops};
use crate::result::{Remains, TaskResult};
use crate::steering::{Running, Verdict};

/// A host's turn at a task.
pub struct Turn<'a> {
    pub supervisor: &'a Supervisor,
    /// A failure leads to a `rescue`.
    pub is_rescued: bool,
    pub forks: &'a Arc<Semaphore>,
    /// A held host gives it up, so that the others get their turns.
    pub fork: Option<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    Commit,
    Hold,
    Steered(Verdict),
}

impl TaskRun {
    pub async fn run(self: &Arc<Self>, host: &Text, turn: &mut Turn<'_>) -> TaskResult {
        let no_log = self.task.keywords.has("no_log") || self.context().settings.no_log;
        let (steering, progress) = (&self.play.services.steering, Arc::<LoopProgress>::default());
        loop {
            let listed = steering.list(Running::new(self.context(), Who { no_log, ..Who::of(&self.info, host) }));
            let (failure, next) = self.once(&listed.running, &progress, turn).await;
            let verdict = match next {
                Next::Commit | Next::Steered(Verdict::Fail) => return failure,
                Next::Steered(verdict) => verdict,
                Next::Hold => {
                    turn.fork = None;
                    let held = failure.finished();
                    self.context().emit(Event::Held(held.clone()));
                    Box::pin(steering.hold(&listed.running, &held.who, failure.remains)).await
                }
            };
            let result = match verdict {
                Verdict::Retry => {
                    drop(listed);
                    if turn.fork.is_none() {
                        turn.fork = turn.forks.clone().acquire_owned().await.ok();
                    }
                    continue;
                }
                Verdict::Skip => skipped(failure, self.task.looping.as_ref().map(|_| &*progress)),
                Verdict::Fail => failure,
            };
            self.record.record(&result, true, None);
            return result;
        }
    }

    /// Closes the work to orders. One that came in time decides what becomes of the result.
    pub(super) fn what_next(&self, running: &Running, result: &mut TaskResult, is_rescued: bool) -> Next {
        let (context, verdict) = (self.context(), running.close(result));
        let is_dropped = result.counts_against_host() && (!is_rescued || result.status == Status::Unreachable);
        match verdict {
            _ if context.cancel.is_cancelled() => Next::Commit,
            Some(Verdict::Fail) => {
                let why = "Task failed: Ended by the operator (fleetplay steer fail).";
                result.fields.insert("msg", why);
                (result.error, result.is_final) = (Some(Error::new(why)), false);
                Next::Steered(Verdict::Fail)
            }
            Some(verdict) => Next::Steered(verdict),
            None if is_dropped
                && !running.was_ordered()
                && context.settings.on_failure == OnFailure::Pause
                && !result.is_final =>
            {
                Next::Hold
            }
            None => Next::Commit,
        }
    }

    /// A failure that may not count is recorded as an attempt, which a resume repeats.
    pub(super) fn put_on_record(&self, result: &TaskResult, next: Next, has_sent: bool) {
        match next {
            Next::Commit | Next::Steered(Verdict::Fail) => self.record.record(result, has_sent, None),
            _ if result.remains == Remains::Work => {}
            _ => self.record.settle(&result.who.host),
        }
    }
}

/// What the finished items of a loop have changed still counts, and notifies its handlers.
fn skipped(TaskResult { who, no_log, .. }: TaskResult, looping: Option<&LoopProgress>) -> TaskResult {
    let skipped = |mut fields: Map| {
        fields.extend(map! { "changed" => false, "skipped" => true, "skip_reason" => "fleetplay steer skip" });
        TaskResult::new(who.clone(), fields)
    };
    let Some(LoopProgress { items, finished }) = looping else { return TaskResult { no_log, ..skipped(Map::new()) } };
    let (name, items) = items.lock().take().unwrap_or_else(|| ("item".into(), Vec::<Value>::new().into()));
    let mut finished = std::mem::take(&mut *finished.lock());
    let result = |(index, item)| {
        finished.remove(&index).unwrap_or_else(|| skipped(map! { &name => item, "ansible_loop_var" => &name }))
    };
    TaskResult { no_log, ..loops::total(&who, items.as_items().iter().enumerate().map(result).collect()) }
}
