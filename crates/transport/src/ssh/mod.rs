//! SSH connections, by the built-in client or the system's. Where `ssh host` works, one of them must.

mod algorithms;
mod askpass;
mod cache;
mod client;
mod config;
mod identities;
mod key_agent;
mod known_hosts;
mod log_in;
mod network;
mod options;
mod pace;
mod pattern;
mod questions;
mod route;
mod server;
mod stream;
mod system;
mod trust;

use std::sync::atomic::Ordering;
use std::time::Duration;

use russh::keys::ssh_key::public::KeyData;

use crate::link::Unreachable;
use crate::process::Process;

pub use askpass::act_as_askpass;
pub use network::Network;
pub use server::Server;

/// Ansible's words, which playbooks look for.
const FAILED_TO_CONNECT: &str = "Failed to connect to the host via ssh: ";

pub enum Connection {
    BuiltIn(client::Client),
    System(system::SystemSsh),
}

#[derive(Clone, Copy)]
pub enum Opening<'a> {
    Command { command: &'a str, terminal: bool },
    Tunnel { host: &'a str, port: u16 },
}

impl Connection {
    /// An error follows the server's name.
    pub async fn open(&self, opening: Opening<'_>, timeout: Duration) -> Result<Process, String> {
        match self {
            Self::BuiltIn(client) => client.open(opening, timeout).await,
            Self::System(ssh) => ssh.open(opening),
        }
    }

    /// Whether it has ever opened a channel.
    pub fn has_served(&self) -> bool {
        matches!(self, Self::BuiltIn(client) if client.has_served.load(Ordering::Relaxed))
    }

    /// The system's ssh has no quick way to tell, so there the answer is no, and a new master is made.
    pub async fn answers(&self, limit: Duration) -> bool {
        match self {
            Self::BuiltIn(client) => client.answers(limit).await,
            Self::System(_) => false,
        }
    }

    pub async fn close(&self) {
        match self {
            Self::BuiltIn(client) => client.close().await,
            Self::System(ssh) => ssh.close().await,
        }
    }
}

/// How one attempt to connect can fail, by what may be done next.
#[derive(Debug)]
pub enum Setback {
    Unreached(String),
    /// The server hung up before the login, as a busy one does.
    Dropped(String),
    /// It speaks nothing that the built-in client does.
    Unspoken(String),
    NewHost(Box<KeyData>),
    /// `locked` has the name and text of each key that was not tried for want of its passphrase.
    Refused {
        why: Unreachable,
        locked: Vec<(String, String)>,
        system_may_succeed: bool,
    },
    Final(Unreachable),
}

impl From<russh::Error> for Setback {
    fn from(error: russh::Error) -> Self {
        use russh::Error::{Disconnect, HUP, IO, NoCommonAlgo, Version};
        match error {
            Disconnect | HUP | IO(_) => Self::Dropped("it closed the connection before the login".into()),
            NoCommonAlgo { kind, theirs, .. } => {
                Self::Unspoken(format!("no {kind:?} algorithm in common; it offers {}", theirs.join(",")))
            }
            Version => Self::Unspoken("it does not greet as an SSH server does".into()),
            other => Self::Unreached(other.to_string()),
        }
    }
}

fn failed_to_connect(route: &route::Route, why: &str) -> Unreachable {
    Unreachable::new(format!("{FAILED_TO_CONNECT}{route}: {why}"))
}

/// Whether an `ssh` that said this was turned away before it could log in.
fn sounds_dropped(said: &str) -> bool {
    let is_refusal =
        ["Permission denied", "Host key", "open failed", "open refused"].iter().any(|it| said.contains(it));
    !is_refusal
        && ["exchange_identification", "Connection closed", "Connection reset"].iter().any(|it| said.contains(it))
}

/// For a login's files. They may be on a slow mount, and this thread serves other connections, which move meanwhile.
fn with_files<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}
