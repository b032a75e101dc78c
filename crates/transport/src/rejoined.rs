//! Links to the agents that an earlier controller started.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_wire::End;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::link::{Checksums, Dial, Link, Request, Ticket, Unreachable, Watch};

/// Enough to log in, for those who have turned `fleetplay_reconnect` off or down.
const LEAST_RECONNECT: Duration = Duration::from_secs(30);

pub struct Rejoined {
    /// All that are open. An agent must be told of all its jobs at once.
    tickets: Mutex<Vec<Ticket>>,
    /// By session.
    links: Mutex<HashMap<String, Arc<Link>>>,
    checksums: Checksums,
}

impl Rejoined {
    pub fn new(checksums: Checksums) -> Self {
        Self { tickets: Mutex::default(), links: Mutex::default(), checksums }
    }

    pub fn expect(&self, tickets: Vec<Ticket>) {
        *self.tickets.lock() = tickets;
    }

    /// As `Link::attach`.
    pub async fn attach(
        &self,
        dial: impl FnOnce() -> Arc<dyn Dial>,
        ticket: &Ticket,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let rejoin = || {
            let of_session: Vec<_> =
                self.tickets.lock().iter().filter(|own| own.session == ticket.session).cloned().collect();
            let reconnect = request.job.limits.reconnect.unwrap_or_default().max(LEAST_RECONNECT);
            Arc::new(Link::rejoin(dial(), &of_session, reconnect, self.checksums.clone()))
        };
        let link = self.links.lock().entry(ticket.session.clone()).or_insert_with(rejoin).clone();
        link.attach(ticket, request, watch, cancel).await
    }

    pub async fn close(&self) {
        let links = std::mem::take(&mut *self.links.lock());
        futures::future::join_all(links.values().map(|link| link.close())).await;
    }
}
