//! One login on one server, and the connection that it has for now.

use std::sync::Arc;
use std::time::Duration;

use super::{Connection, Network, Opening};
use crate::doing::Doing;
use crate::link::Unreachable;
use crate::process::Process;
use crate::slot::Slot;
use crate::target::Login;

pub struct Server {
    pub login: Login,
    timeout: Duration,
    network: Arc<Network>,
    connection: Slot<Connection>,
}

impl Server {
    pub fn new(login: Login, timeout: Duration, network: Arc<Network>) -> Self {
        Self { login, timeout, network, connection: Slot::default() }
    }

    /// Connects when it must.
    pub async fn open(&self, opening: Opening<'_>, doing: &Doing) -> Result<Process, Unreachable> {
        let mut is_last_try = false;
        loop {
            let connection = self.connection.get(|| self.network.connect(&self.login, doing)).await?;
            doing.set(format!("a channel on the connection to {}", self.login.host));
            let refusal = match connection.open(opening, self.timeout).await {
                Ok(process) => return Ok(process),
                Err(refusal) => refusal,
            };
            // A connection that has reached sshd's MaxSessions lives on for those who use it.
            let is_spent = matches!(opening, Opening::Command { .. }) || !connection.answers(self.timeout).await;
            if is_spent {
                self.connection.forget(&connection);
            }
            if !is_spent || (is_last_try && !connection.has_served()) {
                return Err(Unreachable::new(format!("{} {refusal}", self.login.host)));
            }
            is_last_try = true;
        }
    }

    pub async fn drop_if_dead(&self) {
        if let Some(connection) = self.connection.peek()
            && !connection.answers(self.timeout.min(Duration::from_secs(3))).await
        {
            self.connection.forget(&connection);
        }
    }

    /// The next command gets a new login. Those that run keep theirs.
    pub fn log_in_again(&self) {
        self.connection.take();
    }

    pub async fn close(&self) {
        if let Some(connection) = self.connection.take() {
            connection.close().await;
        }
    }
}
