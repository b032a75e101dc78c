//! Commands on the controller itself.

use std::fs::File;
use std::io;
use std::path::Path;

use fleetplay_wire::Agent;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use tokio::process::Command;

use crate::process::{Abandoned, Process, detach};

pub fn start(script: &str, folder: Option<&Path>, terminal: bool) -> io::Result<Process> {
    let mut command = command("/bin/sh", folder);
    command.args(["-c", script]);
    if terminal { on_terminal(command) } else { Process::spawn(command, Abandoned::LeftToEnd) }
}

/// Starts the agent from memory, so that a local run leaves nothing on disk.
#[cfg(target_os = "linux")]
pub fn start_agent(agents: &'static [Agent], arguments: &[String], folder: Option<&Path>) -> Option<Process> {
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::sync::OnceLock;

    /// The program carries one agent for this CPU, so one copy serves every run.
    static PROGRAM: OnceLock<Option<File>> = OnceLock::new();
    let program = PROGRAM.get_or_init(|| {
        let mut file = memory_file("fleetplay-agent").ok()?;
        file.write_all(crate::bundle::for_this_machine(agents)?.program).ok()?;
        Some(file)
    });
    let mut command = command(&format!("/proc/self/fd/{}", program.as_ref()?.as_raw_fd()), folder);
    command.arg0("fleetplay-agent").args(arguments);
    Process::spawn(command, Abandoned::LeftToEnd).ok()
}

#[cfg(not(target_os = "linux"))]
pub fn start_agent(_: &'static [Agent], _: &[String], _: Option<&Path>) -> Option<Process> {
    None
}

#[cfg(target_os = "linux")]
pub fn memory_file(name: &str) -> io::Result<File> {
    Ok(nix::sys::memfd::memfd_create(name, nix::sys::memfd::MFdFlags::MFD_CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
pub fn memory_file(_: &str) -> io::Result<File> {
    Err(io::Error::other("only on Linux can it be given credentials or variables unseen"))
}

fn command(program: &str, folder: Option<&Path>) -> Command {
    let mut command = Command::new(program);
    if let Some(folder) = folder.filter(|folder| folder.is_dir()) {
        command.current_dir(folder);
    }
    command
}

pub fn on_terminal(mut command: Command) -> io::Result<Process> {
    let pty = nix::pty::openpty(None, None)?;
    for end in [&pty.master, &pty.slave] {
        fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    command.stdin(pty.slave.try_clone()?).stdout(pty.slave.try_clone()?).stderr(pty.slave);
    detach(&mut command, true);
    let child = command.spawn()?;
    fcntl(&pty.master, FcntlArg::F_SETFL(nix::fcntl::OFlag::O_NONBLOCK))?;
    let input = tokio::net::unix::pipe::Sender::from_owned_fd_unchecked(pty.master.try_clone()?)?;
    let output = tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(pty.master)?;
    Ok(Process::of_child(child, input, output, tokio::io::empty()))
}
