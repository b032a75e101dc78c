//! Lets a loop item's job follow that of the item before it to the host, without waiting for its result.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use fleetplay_context::activity::Activity;
use fleetplay_transport::{Request, Target, Ticket};
use fleetplay_value::{Error, Result};

use tokio::sync::Notify;

/// A job, and where it went.
pub type Sent = (Target, Ticket);

#[derive(Default)]
pub struct Queueing {
    behind: Option<Sent>,
    has_joined: AtomicBool,
    own: OnceLock<Sent>,
    is_sent: Notify,
}

impl Queueing {
    pub fn behind(behind: Option<Sent>) -> Self {
        Self { behind, ..Self::default() }
    }

    /// Only one agent can keep two jobs in order, and an item that was refused an effect is not rendered rightly.
    pub(super) fn join(&self, target: &Target, request: &mut Request, activity: &Activity) -> Result<()> {
        let is_elsewhere = self.behind.as_ref().is_some_and(|(other, _)| other != target);
        if is_elsewhere || !activity.allow_effects() {
            activity.forbid_effects();
            return Err(Error::new("the item must wait for its turn"));
        }
        request.after = self.behind.as_ref().map(|(_, job)| job.clone());
        request.job.is_batched = true;
        self.has_joined.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// On the controller itself, the next item may render from a file that this one writes. So nothing follows it.
    pub(super) fn note_sent(&self, target: &Target, job: Ticket) {
        if !target.is_local() && self.own.set((target.clone(), job)).is_ok() {
            self.is_sent.notify_one();
        }
    }

    pub fn has_joined(&self) -> bool {
        self.has_joined.load(Ordering::Relaxed)
    }

    /// Never ends for a job that nothing can follow.
    pub async fn sent(&self) -> Option<Sent> {
        self.is_sent.notified().await;
        self.own.get().cloned()
    }
}
