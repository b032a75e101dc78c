//! The agent that one target has for now. It is replaced when its login is out of date, or when it is in the way.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::sleep;

use crate::become_user::Needs;
use crate::link::{Ticket, Unreachable};
use crate::slot::Slot;
use crate::target::Target;
use crate::worker::Worker;

/// How long an agent that others could notice waits for its next job. Those others may be outside the run.
const LINGER: Duration = Duration::from_secs(3);

pub struct AgentSlot {
    pub target: Target,
    /// Found out by its first agent.
    pub needs: Arc<Mutex<Needs>>,
    current: Slot<Worker>,
    /// Also those that were replaced, for as long as they have jobs.
    started: Mutex<Vec<Weak<Worker>>>,
    last_used: Mutex<Instant>,
    /// Held while an agent leaves, so that whoever needs it gone waits.
    leaving: tokio::sync::Mutex<()>,
}

impl AgentSlot {
    pub fn new(target: Target) -> Arc<Self> {
        let (needs, current, started, leaving) = Default::default();
        Arc::new(Self { target, needs, current, started, leaving, last_used: Instant::now().into() })
    }

    pub fn current(&self) -> Option<Arc<Worker>> {
        self.current.peek()
    }

    /// `start` is told whether there has been an agent before.
    pub async fn get<F>(&self, start: impl FnOnce(bool) -> F) -> Result<Arc<Worker>, Unreachable>
    where
        F: Future<Output = Result<Worker, Unreachable>>,
    {
        let worker = self.current.get(|| start(!self.started.lock().is_empty())).await?;
        let mut started = self.started.lock();
        started.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(&worker));
        started.push(Arc::downgrade(&worker));
        Ok(worker)
    }

    /// The agent that has this job, which alone can keep another behind it.
    pub fn with_job(&self, job: &Ticket) -> Option<Arc<Worker>> {
        self.started.lock().iter().filter_map(Weak::upgrade).find(|worker| worker.is_of(job))
    }

    /// From now on, jobs get another agent. False if that was so already.
    pub fn replace(&self, worker: &Arc<Worker>) -> bool {
        self.current.forget(worker)
    }

    /// For when a job is over. An agent that was replaced leaves with its last job.
    pub async fn release(self: &Arc<Self>, worker: Arc<Worker>) {
        *self.last_used.lock() = Instant::now();
        let may_be_noticed = worker.is_unprivileged() || self.target.has_login_shell();
        if let Some(replaced) = Arc::into_inner(worker) {
            let _leaving = self.leaving.lock().await;
            replaced.close().await;
        } else if may_be_noticed && self.target.becomes.is_some() {
            let slot = Arc::downgrade(self);
            tokio::spawn(async move {
                sleep(LINGER).await;
                if let Some(slot) = slot.upgrade().filter(|slot| slot.last_used.lock().elapsed() >= LINGER) {
                    slot.dismiss_if(|_| true).await;
                }
            });
        }
    }

    /// Ends the agent if it is idle and `is_unwanted`, and waits until it is gone.
    pub async fn dismiss_if(&self, is_unwanted: impl FnOnce(&Worker) -> bool) {
        let _leaving = self.leaving.lock().await;
        if let Some(worker) = self.current.take_unshared_if(is_unwanted) {
            tracing::debug!(agent = worker.peer(), "ending an idle agent");
            worker.close().await;
        }
    }

    pub async fn close(&self) {
        let _leaving = self.leaving.lock().await;
        if let Some(worker) = self.current.take() {
            worker.close().await;
        }
    }
}
