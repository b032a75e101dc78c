//! Puts each job on record before it is sent, and takes up the one that an earlier controller had sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use fleetplay_model::Task;
use fleetplay_transport::{Cause, Progress, Request, Target, Transport, Unreachable, Watch};
use fleetplay_value::{Map, map};
use fleetplay_wire::{End, Fate, Limit};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Resume;
use super::entry::{Intent, LogEntry, Spot};
use crate::actions::JobRecorder;

/// What to do about a job whose outcome cannot be learned.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unknown {
    #[default]
    Stop,
    Rerun,
    Skip,
}

/// Those of one task, or one item, on one host.
pub struct Intents {
    resume: Arc<Resume>,
    /// `None` for a finished task that runs again. Its old record stands until there is a new one.
    spot: Option<Spot>,
    task: Arc<Task>,
    earlier: Mutex<Option<Intent>>,
    /// Why it may have had an effect before.
    doubt: Mutex<Option<&'static str>>,
    has_sent: AtomicBool,
    has_sent_in_attempt: AtomicBool,
}

impl Intents {
    pub(super) fn new(
        resume: Arc<Resume>,
        spot: Option<Spot>,
        task: Arc<Task>,
        earlier: Option<Intent>,
        doubt: Option<&'static str>,
    ) -> Self {
        Self {
            resume,
            spot,
            task,
            earlier: earlier.into(),
            doubt: doubt.into(),
            has_sent: false.into(),
            has_sent_in_attempt: false.into(),
        }
    }

    /// Whether a job went out that may have changed the host.
    pub fn has_sent(&self) -> bool {
        self.has_sent.load(Ordering::Relaxed)
    }

    /// For a task of which an item has sent one.
    pub fn count_as_sent(&self) {
        self.has_sent.store(true, Ordering::Relaxed);
    }

    /// The attempt is over, and the playbook itself asks for another.
    pub fn settle(&self) {
        if self.has_sent_in_attempt.swap(false, Ordering::Relaxed) {
            self.write(LogEntry::Settled);
        }
    }

    /// `None` if the job is to be sent anew.
    async fn take_up(
        &self,
        earlier: Intent,
        transport: &dyn Transport,
        target: &Target,
        request: &Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<End>, Unreachable> {
        let unknown = |why| Err(outcome_unknown(why));
        let end = if earlier.fingerprint != self.task.fingerprint() {
            unknown("the task was under way when the run stopped, and has been changed since")
        } else if !earlier.first || earlier.module != request.job.module {
            unknown("the run stopped between the steps of this task")
        } else {
            transport.attach(target, &earlier.ticket, request.clone(), watch, cancel).await
        };
        let end = match end {
            Ok(End::CutShort { fate: Fate::LeftRunning, .. }) => {
                unknown("the task was in a transaction, and was left to run on")
            }
            // Ended because its controller went away, which is no verdict on the task.
            Ok(End::CutShort { limit: Limit::Cancelled, .. }) if !cancel.is_cancelled() => return Ok(None),
            Ok(End::CutShort { limit: Limit::Orphaned, .. }) => {
                unknown("the host ended the task, as no controller came back within `fleetplay_reconnect`")
            }
            end => end,
        };
        match end {
            Ok(end) => Ok(Some(end)),
            Err(why) if why.cause == Cause::Connection => Ok(None),
            Err(why) if why.cause == Cause::Become || cancel.is_cancelled() => Err(why),
            Err(why) => Ok(self.decide(why)?.map(|fields| End::Result(fields.to_json()))),
        }
    }

    /// The result that stands for an unknown outcome, or `None` if the task is to run again.
    fn decide(&self, why: Unreachable) -> Result<Option<Map>, Unreachable> {
        match self.resume.choices.unknown {
            Unknown::Stop => Err(why.with_hint(
                "the task may have run, in whole or in part. Look at the host, then resume with --rerun-unknown or \
                 --skip-unknown",
            )),
            Unknown::Rerun => Ok(None),
            Unknown::Skip => {
                Ok(Some(map! { "changed" => true, "msg" => "outcome unknown; taken as done (--skip-unknown)" }))
            }
        }
    }

    fn decide_doubt(&self) -> Result<Option<Map>, Unreachable> {
        let Some(why) = self.doubt.lock().take() else { return Ok(None) };
        self.earlier.lock().take();
        self.decide(outcome_unknown(why))
    }

    fn write(&self, entry: fn(Spot) -> LogEntry) {
        if let Some(spot) = &self.spot {
            self.resume.write(entry(spot.clone()));
        }
    }
}

fn outcome_unknown(why: &str) -> Unreachable {
    Unreachable::of(Cause::OutcomeUnknown, format!("outcome unknown: {why}"))
}

#[async_trait]
impl JobRecorder for Intents {
    fn begin_plugin(&self) -> Result<Option<Map>, Unreachable> {
        self.has_sent.store(true, Ordering::Relaxed);
        let decided = self.decide_doubt()?;
        if decided.is_none() {
            self.has_sent_in_attempt.store(true, Ordering::Relaxed);
            self.write(LogEntry::Began);
        }
        Ok(decided)
    }

    async fn run(
        &self,
        transport: &dyn Transport,
        target: &Target,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        if request.job.check_mode || request.traits.only_reads {
            return transport.run(target, request, watch, cancel).await;
        }
        self.has_sent.store(true, Ordering::Relaxed);
        let first = !self.has_sent_in_attempt.swap(true, Ordering::Relaxed);
        if let Some(fields) = self.decide_doubt()? {
            return Ok(End::Result(fields.to_json()));
        }
        let earlier = self.earlier.lock().take();
        if let Some(earlier) = earlier
            && let Some(end) = Box::pin(self.take_up(earlier, transport, target, &request, watch, cancel)).await?
        {
            return Ok(end);
        }
        let module = request.job.module.clone();
        let recording = |progress| {
            if let (Progress::Sending(ticket), Some(spot)) = (&progress, &self.spot) {
                let (at, fingerprint, module) = (spot.clone(), self.task.fingerprint().into(), module.clone());
                self.resume.write(LogEntry::Sent(Intent { at, fingerprint, module, first, ticket: ticket.clone() }));
            }
            watch(progress);
        };
        let end = transport.run(target, request, &recording, cancel).await;
        if let Ok(End::CutShort { fate: Fate::LeftRunning, .. }) = end {
            self.write(LogEntry::LeftRunning);
        }
        end
    }
}
