//! What runs the jobs of one user on one host.

use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_value::Error;
use fleetplay_wire::End;
use tokio_util::sync::CancellationToken;

use crate::bootstrap::Starter;
use crate::link::{Cause, Checksums, Link, Request, Unreachable, Watch};
use crate::plain;

pub enum Worker {
    Agent(Link),
    /// No agent can run there.
    Plain(Arc<Starter>),
}

impl Worker {
    pub async fn start(starter: Starter, context: RunContext, checksums: Checksums) -> Result<Self, Unreachable> {
        let starter = Arc::new(starter);
        match Link::open(starter.clone(), checksums).await {
            Err(why) if why.cause == Cause::NoAgent => {
                let hint = "commands will run through plain `sh`, and other modules through Python, more slowly";
                context.warn(Error::new(why.message).with_hint(hint));
                Ok(Self::Plain(starter))
            }
            opened => opened.map(Self::Agent),
        }
    }

    pub async fn run(
        &self,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        match self {
            Self::Agent(link) => link.run(request, watch, cancel).await,
            Self::Plain(starter) => Box::pin(plain::run(starter, request, watch, cancel)).await,
        }
    }

    pub async fn close(&self) {
        if let Self::Agent(link) = self {
            link.close().await;
        }
    }
}
