//! Puts each job on record before it is sent, and takes up the one that an earlier controller had sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use fleetplay_model::Task;
use fleetplay_transport::{Cause, Progress, Request, Target, Transport, Unreachable, Watch};
use fleetplay_value::map;
use fleetplay_wire::{End, Limit};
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
    has_sent: AtomicBool,
    has_sent_in_attempt: AtomicBool,
}

impl Intents {
    pub(super) fn new(resume: Arc<Resume>, spot: Option<Spot>, task: Arc<Task>, earlier: Option<Intent>) -> Self {
        Self { resume, spot, task, earlier: earlier.into(), has_sent: false.into(), has_sent_in_attempt: false.into() }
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
        if let Some(spot) = &self.spot
            && self.has_sent_in_attempt.swap(false, Ordering::Relaxed)
        {
            self.resume.log.write(LogEntry::Settled(spot.clone()));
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
        let unknown = |why: &str| Err(Unreachable::of(Cause::OutcomeUnknown, format!("outcome unknown: {why}")));
        let end = if earlier.fingerprint != self.task.fingerprint() {
            unknown("the task was under way when the run stopped, and has been changed since")
        } else if !earlier.first || earlier.module != request.job.module {
            unknown("the run stopped between the steps of this task")
        } else {
            transport.attach(target, &earlier.ticket, request.clone(), watch, cancel).await
        };
        let end = match end {
            // Ended because its controller went away, which is no verdict on the task.
            Ok(End::CutShort { limit: Limit::Cancelled, .. }) if !cancel.is_cancelled() => return Ok(None),
            Ok(End::CutShort { limit: Limit::Orphaned, .. }) => {
                unknown("the host ended the task, as no controller came back within `fleetplay_reconnect`")
            }
            end => end,
        };
        match (end, self.resume.unknown) {
            (Ok(end), _) => Ok(Some(end)),
            (Err(why), _) if why.cause == Cause::Connection => Ok(None),
            (Err(why), _) if why.cause == Cause::Become || cancel.is_cancelled() => Err(why),
            (Err(why), Unknown::Stop) => Err(why.with_hint(
                "the task may have run, in whole or in part. Look at the host, then resume with --rerun-unknown or \
                 --skip-unknown",
            )),
            (Err(_), Unknown::Rerun) => Ok(None),
            (Err(_), Unknown::Skip) => {
                let result = map! { "changed" => true, "msg" => "outcome unknown; taken as done (--skip-unknown)" };
                Ok(Some(End::Result(result.to_json())))
            }
        }
    }
}

#[async_trait]
impl JobRecorder for Intents {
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
                self.resume.log.write(LogEntry::Sent(Intent {
                    at,
                    fingerprint,
                    module,
                    first,
                    ticket: ticket.clone(),
                }));
            }
            watch(progress);
        };
        transport.run(target, request, &recording, cancel).await
    }
}
