//! The way to one place: starts commands there, and connects when it must.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::RunContext;

use crate::doing::Doing;
use crate::link::Unreachable;
use crate::program::Entrance;
use crate::shell::Shell;
use crate::ssh::{Network, Opening, Server};
use crate::target::{Place, step_limit};
use crate::{local, login_steps};

pub struct Line {
    context: RunContext,
    way: Way,
    timeout: Duration,
    pub doing: Doing,
}

enum Way {
    Local { folder: Option<PathBuf> },
    Ssh(Box<Server>),
    Program(Box<Entrance>),
}

impl Line {
    pub fn new(place: Place, timeout: Duration, network: Arc<Network>) -> Self {
        let context = network.context.clone();
        let way = match place {
            Place::Local { folder } => Way::Local { folder },
            Place::Ssh(login) => Way::Ssh(Box::new(Server::new(login, timeout, network))),
            Place::Program(program) => Way::Program(Box::new(Entrance::new(program))),
        };
        let line = Self { context, way, timeout, doing: Doing::default() };
        line.doing.set(format!("a connection to {}", line.name()));
        line
    }

    pub fn name(&self) -> &str {
        match &self.way {
            Way::Local { .. } => "localhost",
            Way::Ssh(server) => &server.login.host,
            Way::Program(entrance) => &entrance.program.host,
        }
    }

    pub fn tell(&self, step: fmt::Arguments<'_>) {
        login_steps::tell(&self.context, self.name(), step);
    }

    pub fn step_limit(&self) -> Duration {
        step_limit(self.timeout)
    }

    /// `command` is for the login shell, and starts a POSIX one.
    pub async fn shell(&self, command: &str, terminal: bool) -> Result<Shell, Unreachable> {
        let process = match &self.way {
            Way::Local { folder } => local::start(command, folder.as_deref(), terminal)
                .map_err(|error| Unreachable::new(format!("cannot start /bin/sh: {error}")))?,
            Way::Ssh(server) => server.open(Opening::Command { command, terminal }, &self.doing).await?,
            Way::Program(entrance) => {
                self.tell(format_args!("starting a shell with {}", entrance.program.executable));
                entrance.start(command, terminal)?
            }
        };
        Ok(Shell::new(process, self.step_limit()))
    }

    pub fn no_shell(&self, said: &str) -> Unreachable {
        if let Way::Program(entrance) = &self.way {
            return Unreachable::new(format!("{} got no shell in {}{said}", entrance.program.executable, self.name()));
        }
        Unreachable::new(format!("logged in to {}, but got no shell{said}", self.name()))
            .with_hint("the account must be able to run `/bin/sh`, or the one in `ansible_shell_executable`, unasked")
    }

    pub async fn drop_if_dead(&self) {
        if let Way::Ssh(server) = &self.way {
            server.drop_if_dead().await;
        }
    }

    pub fn log_in_again(&self) {
        if let Way::Ssh(server) = &self.way {
            server.log_in_again();
        }
    }

    pub async fn close(&self) {
        if let Way::Ssh(server) = &self.way {
            server.close().await;
        }
    }
}
