//! Taking up the jobs of a controller that is gone.

use std::sync::Arc;
use std::time::Duration;

use fleetplay_wire::End;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::job::Job;
use super::session::Session;
use super::{Cause, Checksums, Dial, Link, Request, Unreachable, Watch};

/// Names a job on its host for good.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub session: String,
    /// Opens the results that the session's agent leaves on the host's disk.
    pub key: [u8; 32],
    pub job: u64,
}

impl Link {
    /// `tickets` are all the open jobs of one session, and at least one: the agent ends those that are not named.
    /// The link takes no new jobs.
    pub fn rejoin(dial: Arc<dyn Dial>, tickets: &[Ticket], reconnect: Duration, checksums: Checksums) -> Self {
        let mut session = Session::inherited(&tickets[0]);
        let inherit = |ticket: &Ticket| {
            let (sender, news) = mpsc::unbounded_channel();
            session.inherit(ticket.job, reconnect, sender);
            (ticket.job, news)
        };
        let inherited = tickets.iter().map(inherit).collect();
        let link = Self::drive(dial, session, None, checksums);
        *link.inherited.lock() = inherited;
        link
    }

    /// Like `run`, for a job that `rejoin` was given. `Cause::Connection` says that it never started.
    pub async fn attach(
        &self,
        ticket: &Ticket,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let news = self.inherited.lock().remove(&ticket.job);
        let news = news.ok_or_else(|| Unreachable::of(Cause::OutcomeUnknown, "outcome unknown: no such job"))?;
        let job =
            Job { id: ticket.job, request, orders: &self.orders, checksums: &self.checksums, watch, download: None };
        match job.follow(news, cancel).await {
            Ok(End::StaleLogin) => Err(Unreachable::new("the agent left the task for a new one")),
            end => end,
        }
    }
}
