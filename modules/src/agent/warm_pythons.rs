//! The Pythons that wait to fork a module. They are the agent's children, so they go when it goes.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use fleetplay_wire::{Frame, FrameKind, WarmKey, WarmWish};
use rustix::process::{Pid, Signal};

use crate::process::os::{self, Side};
use crate::process::private_socket;

/// A play seldom has more environments in use at a time.
const MOST: usize = 3;
/// The exit code of a Python that cannot be kept warm, as in warm.py.
const UNFIT: i32 = 3;

#[derive(Default)]
pub struct WarmPythons {
    /// The one that was used last comes last.
    servers: Vec<Server>,
    dismissed: Vec<Pid>,
    unfit: Vec<WarmKey>,
}

struct Server {
    key: WarmKey,
    pid: Pid,
    address: String,
}

impl WarmPythons {
    pub fn answer(&mut self, asked: &Frame) -> Frame {
        match asked.json().ok().and_then(|wish| self.address(wish)) {
            Some(address) => Frame::new(FrameKind::Piece, asked.job).with_body(address),
            None => Frame::new(FrameKind::Refusal, asked.job),
        }
    }

    fn address(&mut self, wish: WarmWish) -> Option<String> {
        if let Some(failed) = self.servers.iter().position(|server| Some(&server.address) == wish.failed.as_ref()) {
            self.dismiss(failed);
        }
        if self.unfit.contains(&wish.key) {
            return None;
        }
        let server = match self.servers.iter().position(|server| server.key == wish.key) {
            Some(known) => self.servers.remove(known),
            None => start(wish).ok()?,
        };
        if self.servers.len() >= MOST {
            self.dismiss(0);
        }
        let address = server.address.clone();
        self.servers.push(server);
        Some(address)
    }

    /// The modules that it has forked run on.
    fn dismiss(&mut self, index: usize) {
        let pid = self.servers.remove(index).pid;
        let _ = rustix::process::kill_process(pid, Signal::KILL);
        self.dismissed.push(pid);
    }

    /// A server leaves by itself when it is idle, out of date or unfit.
    pub fn reap(&mut self) {
        self.servers.retain(|server| {
            let code = os::reap(server.pid);
            self.unfit.extend((code == Some(UNFIT)).then(|| server.key.clone()));
            code.is_none()
        });
        self.dismissed.retain(|pid| os::reap(*pid).is_none());
    }

    /// Gives the processes to reap.
    pub fn close(mut self) -> Vec<Pid> {
        while !self.servers.is_empty() {
            self.dismiss(0);
        }
        self.dismissed
    }
}

fn start(WarmWish { key, script, .. }: WarmWish) -> io::Result<Server> {
    let (listener, address) = private_socket::listen()?;
    // Not `spawn`, which waits for a program that may lie on a dead mount.
    if let Side::Parent(pid) = os::fork()? {
        return Ok(Server { key, pid, address });
    }
    let _ = rustix::process::setsid();
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
    let mut python = Command::new(&key.python);
    python.arg(script).env_clear().envs(&key.environment).current_dir("/");
    let _ = python.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null()).exec();
    os::exit(127)
}
