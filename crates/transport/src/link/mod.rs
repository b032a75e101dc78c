//! The controller's end of the line to one agent. It knows nothing of SSH: a `Dial` brings the bytes.

#[cfg(test)]
mod cuts;
mod driver;
mod job;
mod request;
mod session;
mod ticket;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fleetplay_wire::{End, Evidence, SERVE, Stream, Truncation};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use driver::Driver;
use job::Job;
pub use job::{JobHandle, never_started};
pub use request::{Checksums, Payload, Request};
use session::{News, Order, Session};
pub use ticket::Ticket;

/// What a job has to say before it ends.
#[derive(Clone, Debug)]
pub enum Progress {
    /// Comes before the job's first byte can leave.
    Sending(Ticket),
    /// The job is an agent's, and its end is waited for.
    Following(JobHandle),
    Output(Stream, Vec<u8>),
    /// So many bytes of it are missing here, since the link could not keep up.
    Dropped(Stream, usize),
    Notice(Evidence),
    /// The result has a warning of it too.
    Truncated(Truncation),
    /// `what` follows "waiting for".
    Waiting {
        what: String,
        elapsed: Duration,
    },
}

/// Must not block.
pub type Watch<'a> = &'a (dyn Fn(Progress) + Send + Sync);

/// Why a job has no result.
#[derive(Clone, Debug)]
pub struct Unreachable {
    pub cause: Cause,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The job never left the controller.
    Connection,
    /// The host answered, but `become` failed. That fails the task, and the host counts as reached.
    Become,
    /// The job may have run, in whole or in part, so it must not be sent again.
    OutcomeUnknown,
    /// The job was not sent, since it needs the agent and none can run on the host.
    NoAgent,
}

impl Unreachable {
    pub fn of(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), hint: None }
    }

    pub fn new(message: impl Into<String>) -> Self {
        Self::of(Cause::Connection, message)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// The standard output and input of a started agent. Dropping both halves must close them.
pub struct Duplex {
    pub reader: Box<dyn AsyncRead + Send + Unpin>,
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
}

#[async_trait]
pub trait Dial: Send + Sync {
    /// Connects if need be, starts the agent with these arguments, and reads through `wire::READY`.
    ///
    /// A second call means that the last `Duplex` closed or fell silent, so the connection under it may be dead.
    async fn dial(&self, agent_args: &[String]) -> Result<Duplex, Unreachable>;

    /// Whose agent this reaches, for the debug log.
    fn peer(&self) -> String;

    /// The connection timeout. An agent that is silent for twice as long counts as lost.
    fn timeout(&self) -> Duration {
        Duration::from_secs(10)
    }

    /// Whether the line can break while both ends live on. Pipes to a local agent cannot.
    fn can_drop(&self) -> bool {
        true
    }
}

/// It mends its line by itself, also after an idle break. Dropping it ends the agent, without waiting for that.
pub struct Link {
    orders: UnboundedSender<Order>,
    /// That of the latest job.
    latest: Mutex<Ticket>,
    /// The jobs of another controller that nobody has attached to yet.
    inherited: Mutex<HashMap<u64, UnboundedReceiver<News>>>,
    checksums: Checksums,
    carried: request::Carried,
    driver: tokio::task::AbortHandle,
}

impl Link {
    pub async fn open(dial: Arc<dyn Dial>, checksums: Checksums) -> Result<Self, Unreachable> {
        let session = Session::new();
        let line = dial.dial(&[SERVE.into(), session.name.clone()]).await?;
        Ok(Self::drive(dial, session, Some(line), checksums))
    }

    /// For when the first dial has failed for `cause`. It dials again once it has a job.
    pub fn without_line(dial: Arc<dyn Dial>, cause: String, checksums: Checksums) -> Self {
        let mut session = Session::new();
        session.lose_line(cause);
        Self::drive(dial, session, None, checksums)
    }

    pub fn is_of(&self, job: &Ticket) -> bool {
        self.latest.lock().session == job.session
    }

    fn drive(dial: Arc<dyn Dial>, session: Session, line: Option<Duplex>, checksums: Checksums) -> Self {
        let (sender, orders) = mpsc::unbounded_channel();
        let latest = Mutex::new(session.ticket());
        // It outlives the task that first needed it.
        let span = tracing::debug_span!(parent: None, "link", to = dial.peer());
        let driver = tokio::spawn(Driver { dial, session, orders }.run(line).instrument(span)).abort_handle();
        Self { orders: sender, latest, inherited: Mutex::default(), checksums, carried: Default::default(), driver }
    }

    /// Dropping the future ends the job on the host.
    pub async fn run(
        &self,
        mut request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let prepared = if request.is_heavy() {
            let (checksums, carried) = (self.checksums.clone(), self.carried.clone());
            let reading =
                tokio::task::spawn_blocking(move || request.start(&checksums, &carried).map(|start| (start, request)));
            let Some(read) = cancel.run_until_cancelled(reading).await else {
                return Ok(never_started());
            };
            read.unwrap_or_else(|panic| Err(panic.into()))
        } else {
            request.start(&self.checksums, &self.carried).map(|start| (start, request))
        };
        let (mut start, request) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return Ok(job::failed(error)),
        };
        if cancel.is_cancelled() {
            return Ok(never_started());
        }
        let (sender, news) = mpsc::unbounded_channel();
        let id = {
            let mut latest = self.latest.lock();
            latest.job += 1;
            start.job = latest.job;
            watch(Progress::Sending(latest.clone()));
            let span = Span::current();
            span.record("id", latest.job);
            let order = Order::Start { start, reconnect: request.job.limits.reconnect, news: sender, span };
            self.orders.send(order).map_err(|_| Unreachable::new("the connection has been closed"))?;
            latest.job
        };
        Job { id, request, orders: &self.orders, checksums: &self.checksums, watch, download: None }
            .follow(news, cancel)
            .await
    }

    /// Ends what still runs, and waits a bounded time for the agent to leave.
    pub async fn close(&self) {
        let _ = self.orders.send(Order::Close);
        let _ = tokio::time::timeout(job::ENDING, self.orders.closed()).await;
        self.driver.abort();
    }
}
