//! The process that sshd or sudo starts. Both signal or kill it when a line breaks, so it supervises nothing.
//! It gives its standard input and output to the session's supervisor, which it starts if there is none.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::WaitOptions;
use rustix::termios::{self, OptionalActions};

use super::line::Line;
use super::login::Login;
use super::supervisor::Supervisor;
use crate::process::os::{self, Side};
use fleetplay_wire::{Identity, READY};

/// Sent to the front by a supervisor that is about to exit.
const LEAVING: u8 = b'x';

/// A line to the controller, and the socket to the front that brought it. Either end closing ends both.
pub struct Handover {
    pub line: Line,
    pub front: UnixStream,
}

pub fn run(session: &str, resuming: bool) -> io::Result<()> {
    if !session.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(io::Error::other("a session's name has only letters and digits"));
    }
    os::ignore_terminal_signals(true);
    make_terminal_raw()?;
    // An abstract socket needs no writable folder and leaves nothing behind.
    let address = on_linux!(SocketAddr::from_abstract_name(format!("fleetplay-{session}"))?);
    let found = resuming.then(|| UnixStream::connect_addr(&address).ok().filter(is_own)).flatten();
    let listener = if found.is_none() { UnixListener::bind_addr(&address).ok() } else { None };
    io::stdout().write_all(&[identity().announcement().as_bytes(), READY].concat())?;
    io::stdout().flush()?;
    if let Some(supervisor) = found {
        pass_line(&supervisor)?;
        let _ = (&supervisor).read(&mut [0]);
        return Ok(());
    }
    // It is never dropped, which each worker would pay for.
    let login = Box::leak(Box::new(Login::note()));
    let (mut supervisor, front) = UnixStream::pair()?;
    let Side::Parent(child) = os::fork()? else {
        drop(supervisor);
        rustix::process::setsid()?;
        os::ignore_terminal_signals(false);
        let line = Line::pipes(io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?)?;
        os::silence()?;
        Supervisor::new(session, resuming, login, listener, Handover { line, front }).run();
    };
    drop((front, listener));
    if supervisor.read(&mut [0]).is_ok_and(|length| length == 1) {
        // In a container, nothing else may ever reap it.
        rustix::process::waitpid(Some(child), WaitOptions::empty())?;
    }
    Ok(())
}

fn identity() -> Identity {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let processes = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    Identity {
        user: rustix::process::geteuid().as_raw(),
        folder: rustix::fs::stat(".").map_or(0, |found| found.st_ino),
        machine: format!("{}/{}", boot.trim(), processes.display()),
    }
}

/// Where sudo insists on a terminal, the frames pass through one.
fn make_terminal_raw() -> io::Result<()> {
    if let Ok(mut modes) = termios::tcgetattr(io::stdin()) {
        modes.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
    }
    Ok(())
}

/// Anybody can reach or take an abstract address, so both ends check who is at the other.
fn is_own(socket: &UnixStream) -> bool {
    on_linux!(rustix::net::sockopt::socket_peercred(socket).is_ok_and(|peer| peer.uid == rustix::process::geteuid()))
}

fn pass_line(supervisor: &UnixStream) -> io::Result<()> {
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let ends = [stdin.as_fd(), stdout.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&ends));
    rustix::net::sendmsg(supervisor, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

impl Handover {
    /// Takes the line of a front that has connected.
    pub fn accept(listener: &UnixListener) -> Option<Self> {
        let front = listener.accept().ok().map(|(front, _)| front).filter(is_own)?;
        front.set_read_timeout(Some(Duration::from_secs(1))).ok()?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            &front,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            on_linux!(RecvFlags::CMSG_CLOEXEC),
        )
        .ok()?;
        let RecvAncillaryMessage::ScmRights(ends) = control.drain().next()? else { return None };
        let [input, output]: [OwnedFd; 2] = ends.collect::<Vec<_>>().try_into().ok()?;
        Some(Self { line: Line::pipes(input, output).ok()?, front })
    }

    pub fn say_leaving(&self) {
        let _ = (&self.front).write(&[LEAVING]);
    }
}
