//! The system calls that supervising needs, and all of its `unsafe`.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::time::Duration;

use nix::sys::signal::{SigHandler, Signal};
use nix::unistd::ForkResult;
use rustix::event::{PollFd, Timespec};
use rustix::process::{Pid, WaitOptions};

pub enum Side {
    Parent(Pid),
    Child,
}

/// Only for a process with one thread: the front, a supervisor, or a worker before its module runs.
pub fn fork() -> io::Result<Side> {
    // SAFETY: with one thread, no lock is held that the child would need.
    Ok(match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Pid::from_raw(child.as_raw()).map_or(Side::Child, Side::Parent),
        ForkResult::Child => Side::Child,
    })
}

/// Only for a process with one thread.
pub fn set_variable(name: &str, value: &str) -> io::Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        return Err(io::Error::other(format!("{name:?} cannot be put into the environment")));
    }
    // SAFETY: there is no other thread that could be reading the environment.
    unsafe { std::env::set_var(name, value) };
    Ok(())
}

/// Only for a process with one thread.
pub fn set_environment(wanted: &BTreeMap<OsString, OsString>) {
    for (name, value) in std::env::vars_os() {
        // SAFETY: there is no other thread that could be reading the environment.
        match wanted.get(&name) {
            None => unsafe { std::env::remove_var(name) },
            Some(wanted) if *wanted != value => unsafe { std::env::set_var(name, wanted) },
            Some(_) => {}
        }
    }
}

/// Ignored signals are inherited through exec, so what is ignored here must be heeded again before a job runs.
pub fn ignore_terminal_signals(ignore: bool) {
    for signal in [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP] {
        // SAFETY: neither disposition runs any code of ours.
        let _ =
            unsafe { nix::sys::signal::signal(signal, if ignore { SigHandler::SigIgn } else { SigHandler::SigDfl }) };
    }
}

/// Leaves without running exit handlers, and without waiting for threads that are stuck.
pub fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Reading the mask means setting it for a moment.
pub fn umask() -> u32 {
    let mask = nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o077));
    nix::sys::stat::umask(mask);
    on_linux!(mask.bits())
}

pub fn own_pid() -> Pid {
    rustix::process::getpid()
}

/// Points standard input, output and error at /dev/null.
pub fn silence() -> io::Result<()> {
    let null = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}

/// Reaps one ended child of this thread, or an orphan that fell to it. Other threads' children are theirs to wait for.
pub fn reap_own() -> Option<(Pid, i32)> {
    let options = WaitOptions::NOHANG | WaitOptions::from_bits_retain(on_linux!(libc::__WNOTHREAD as u32));
    let (pid, status) = rustix::process::wait(options).ok()??;
    Some((pid, return_code(status)))
}

/// The return code of a child, if it has ended.
pub fn reap(child: Pid) -> Option<i32> {
    match rustix::process::waitpid(Some(child), WaitOptions::NOHANG) {
        Ok(ended) => ended.map(|(_, status)| return_code(status)),
        Err(_) => Some(0),
    }
}

/// For a process that is about to exit: in a container, nothing else may ever reap its children.
/// Those that take long are left.
pub fn reap_soon(mut children: Vec<Pid>) {
    for _ in 0..250 {
        children.retain(|child| reap(*child).is_none());
        if children.is_empty() {
            return;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn return_code(status: rustix::process::WaitStatus) -> i32 {
    status.exit_status().unwrap_or_else(|| -status.terminating_signal().unwrap_or(1))
}

/// An interrupted wait is just a short one: every caller loops.
pub fn poll(watched: &mut [PollFd<'_>], longest: Option<Duration>) {
    let _ = rustix::event::poll(watched, longest.and_then(|time| Timespec::try_from(time).ok()).as_ref());
}

/// Waits until any of those that are there is ready, and says which are.
pub fn ready<const N: usize>(watched: [Option<PollFd<'_>>; N], longest: Duration) -> [bool; N] {
    let mut present: Vec<_> = watched.iter().flatten().cloned().collect();
    poll(&mut present, Some(longest));
    let mut answers = present.iter().map(|entry| !entry.revents().is_empty());
    watched.map(|entry| entry.and_then(|_| answers.next()) == Some(true))
}
