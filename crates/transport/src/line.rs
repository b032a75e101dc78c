//! The way to one place: starts commands there, and connects when it must.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::local;
use super::process::Process;
use super::shell::Shell;
use super::slot::Slot;
use super::ssh::{Connection, Network, Opening};
use super::target::{Login, Place};
use crate::link::Unreachable;

pub struct Line {
    place: Place,
    timeout: Duration,
    network: Arc<Network>,
    connection: Slot<Connection>,
    pub doing: Doing,
}

/// What a line is waiting for, in words that follow "waiting for".
#[derive(Default)]
pub struct Doing(Mutex<String>);

impl Doing {
    pub fn set(&self, what: String) {
        *self.0.lock() = what;
    }

    pub fn get(&self) -> String {
        self.0.lock().clone()
    }
}

/// How long a host that has answered once may take over each later step. It may be busy with many logins.
pub fn step_limit(timeout: Duration) -> Duration {
    timeout * 3
}

impl Line {
    pub fn new(place: Place, timeout: Duration, network: Arc<Network>) -> Self {
        let line = Self { place, timeout, network, connection: Slot::default(), doing: Doing::default() };
        line.doing.set(format!("a connection to {}", line.name()));
        line
    }

    pub fn name(&self) -> &str {
        match &self.place {
            Place::Local { .. } => "localhost",
            Place::Ssh(login) => &login.host,
        }
    }

    pub fn step_limit(&self) -> Duration {
        step_limit(self.timeout)
    }

    /// `command` is for the login shell, and starts a POSIX one.
    pub async fn shell(&self, command: &str, terminal: bool) -> Result<Shell, Unreachable> {
        let process = match &self.place {
            Place::Local { folder } => local::start(command, folder.as_deref(), terminal)
                .map_err(|error| Unreachable::new(format!("cannot start /bin/sh: {error}")))?,
            Place::Ssh(login) => self.open(login, Opening::Command { command, terminal }).await?,
        };
        Ok(Shell::new(process, self.step_limit()))
    }

    pub async fn open(&self, login: &Login, opening: Opening<'_>) -> Result<Process, Unreachable> {
        let mut is_last_try = false;
        loop {
            let connection = self.connection.get(|| self.network.connect(login, &self.doing)).await?;
            self.doing.set(format!("a channel on the connection to {}", self.name()));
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
                return Err(Unreachable::new(format!("{} {refusal}", self.name())));
            }
            is_last_try = true;
        }
    }

    pub fn no_shell(&self, said: &str) -> Unreachable {
        Unreachable::new(format!("logged in to {}, but got no shell{said}", self.name()))
            .with_hint("the account must be able to run `/bin/sh`, or the one in `ansible_shell_executable`, unasked")
    }

    pub async fn drop_if_dead(&self) {
        if let Some(connection) = self.connection.peek()
            && !connection.answers(self.timeout.min(Duration::from_secs(3))).await
        {
            self.connection.forget(&connection);
        }
    }

    pub async fn close(&self) {
        if let Some(connection) = self.connection.take() {
            connection.close().await;
        }
    }
}
