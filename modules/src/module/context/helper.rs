//! A process that is dear to start, and that a worker keeps from one job to the next.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::{Context, lock};

const TIME_TO_LEAVE: Duration = Duration::from_millis(50);
const MOST_KEPT: usize = 3;

pub struct Helper {
    /// All that its answers depend on, but for the questions.
    purpose: String,
    /// It leaves when this is closed.
    pub socket: UnixStream,
    pub kind: HelperKind,
}

pub enum HelperKind {
    /// A child of the worker, which is kept only within one task's loop.
    Program(Child),
    /// A warm Python's fork, with its id once it has told it. It holds what its modules leave running.
    Keeper(Option<i32>),
}

impl Helper {
    pub fn keeper(purpose: String, socket: UnixStream) -> Self {
        Self { purpose, socket, kind: HelperKind::Keeper(None) }
    }

    /// A program that answers on its output what is written to its input.
    pub fn start(purpose: String, program: &mut Command) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let (input, output) = (OwnedFd::from(theirs.try_clone()?), OwnedFd::from(theirs));
        let child = program.stdin(input).stdout(output).stderr(Stdio::null()).spawn()?;
        Ok(Self { purpose, socket, kind: HelperKind::Program(child) })
    }

    pub fn is_program(&self) -> bool {
        matches!(self.kind, HelperKind::Program(_))
    }

    pub fn pid(&self) -> Option<i32> {
        match &self.kind {
            HelperKind::Program(child) => Some(child.id() as i32),
            HelperKind::Keeper(pid) => *pid,
        }
    }
}

impl Drop for Helper {
    /// Waits a moment, so that the next task does not see it.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.socket.set_read_timeout(Some(TIME_TO_LEAVE));
        let _ = self.socket.read(&mut [0]);
        // Not once it is reaped, when its id may be another's.
        if let HelperKind::Program(child) = &mut self.kind
            && matches!(child.try_wait(), Ok(None))
            && child.kill().is_ok()
        {
            crate::process::os::reap_soon(vec![rustix::process::Pid::from_child(child)]);
        }
    }
}

impl Context {
    /// The helper that an earlier job has kept for this purpose.
    pub fn take_helper(&self, purpose: &str) -> Option<Helper> {
        let mut helpers = lock(&self.helpers);
        let index = helpers.iter().position(|helper| helper.purpose == purpose)?;
        Some(helpers.remove(index))
    }

    pub fn keep_helper(&self, helper: Helper) {
        let mut helpers = lock(&self.helpers);
        if helpers.len() >= MOST_KEPT {
            helpers.remove(0);
        }
        helpers.push(helper);
    }
}
