//! What runs the jobs of one user on one host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use fleetplay_context::RunContext;
use fleetplay_value::Error;
use fleetplay_wire::{End, Identity, LoginCheck, Traits};
use tokio_util::sync::CancellationToken;

use crate::bootstrap::Starter;
use crate::link::{Cause, Checksums, Dial, Link, Request, Ticket, Unreachable, Watch};
use crate::plain;

pub struct Worker {
    starter: Arc<Starter>,
    /// `None` if no agent can run there.
    link: Option<Link>,
    /// Its login is no older than this.
    pub started: Instant,
    /// A job may have changed what its login rests on, where the agent cannot see it.
    is_outdated: AtomicBool,
}

impl Worker {
    /// `is_again`: the host has had this agent before, so a line that is down is waited for like any that drops.
    pub async fn start(
        starter: Starter,
        is_again: bool,
        context: RunContext,
        checksums: Checksums,
    ) -> Result<Self, Unreachable> {
        let (starter, started) = (Arc::new(starter), Instant::now());
        let link = match Link::open(starter.clone(), checksums.clone()).await {
            Err(why) if why.cause == Cause::NoAgent => {
                let hint = "commands will run through plain `sh`, and other modules through Python, more slowly";
                context.warn(Error::new(why.message).with_hint(hint));
                None
            }
            Err(why) if why.cause == Cause::Connection && is_again => {
                Some(Link::without_line(starter.clone(), why.message, checksums))
            }
            opened => Some(opened?),
        };
        Ok(Self { starter, link, started, is_outdated: false.into() })
    }

    pub fn identity(&self) -> Option<Identity> {
        self.starter.identity()
    }

    pub fn is_unprivileged(&self) -> bool {
        self.identity().is_some_and(|identity| identity.user != 0)
    }

    pub fn peer(&self) -> String {
        self.starter.peer()
    }

    pub fn is_of(&self, job: &Ticket) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_of(job))
    }

    pub async fn run(
        &self,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let Some(link) = &self.link else { return Box::pin(plain::run(&self.starter, request, watch, cancel)).await };
        if request.job.login_check != LoginCheck::None && self.is_outdated.load(Ordering::Relaxed) {
            return Ok(End::StaleLogin);
        }
        let (Traits { only_reads, runs_command, changes_accounts, .. }, target) =
            (request.traits, &self.starter.target);
        // A profile may read any file, and accounts may be kept in a directory.
        let bears_on_login = !only_reads && target.has_login_shell() || changes_accounts && target.becomes.is_some();
        let end = link.run(request, watch, cancel).await;
        let says_unchanged = matches!(&end, Ok(End::Result(fields)) if fields.get("changed") == Some(&false.into()));
        if bears_on_login && (runs_command || !says_unchanged) {
            self.is_outdated.store(true, Ordering::Relaxed);
        }
        end
    }

    pub async fn close(&self) {
        if let Some(link) = &self.link {
            link.close().await;
        }
    }
}
