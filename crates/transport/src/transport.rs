//! All that the engine asks of the way to its hosts.

use async_trait::async_trait;
use fleetplay_wire::End;
use tokio_util::sync::CancellationToken;

use crate::link::{Request, Ticket, Unreachable, Watch};
use crate::target::Target;
use crate::tunnel::Tunnel;

#[async_trait]
pub trait Transport: Send + Sync {
    /// Connects, and becomes the target's user, on first use. Dropping the future ends the job on the host.
    async fn run(
        &self,
        target: &Target,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable>;

    /// Names all the jobs that an earlier controller left open. An agent must be told of its own at once.
    fn expect(&self, tickets: Vec<Ticket>);

    /// Like `run`, for a job that `expect` was given. `Cause::Connection` says that it never started.
    async fn attach(
        &self,
        target: &Target,
        ticket: &Ticket,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable>;

    /// A shell of the target's user, for a program on the controller.
    async fn tunnel(&self, target: &Target) -> Result<Tunnel, Unreachable>;

    /// The next task logs in anew. Jobs that other hosts are running on this login finish first.
    async fn reset(&self, target: &Target);

    async fn close(&self);
}
