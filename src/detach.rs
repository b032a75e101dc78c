//! `--detach`. The command starts itself again as a child, which asks and loads on the terminal as any run does, and
//! then leaves it. So whatever goes wrong before the first play is seen, and is the command's exit code.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Duration;

use nix::unistd::{Pid, dup2_stderr, dup2_stdin, dup2_stdout, getppid, getsid, setsid};

/// Holds the id of the process that waits, so that it means nothing to a run which a task starts.
const WAITER: &str = "FLEETPLAY_DETACHED_FROM";

pub fn is_child() -> bool {
    std::env::var(WAITER).is_ok_and(|waiter| waiter == getppid().to_string())
}

/// Gives the exit code, which is 0 once the child has left.
pub fn launch() -> io::Result<u8> {
    let mut arguments = std::env::args_os();
    let mut again = Command::new(std::env::current_exe()?);
    again.arg0(arguments.next().unwrap_or_default()).args(arguments).env(WAITER, std::process::id().to_string());
    let mut child = again.spawn()?;
    let pid = Pid::from_raw(child.id().cast_signed());
    loop {
        // The session is asked for first: a run that is over at once is a zombie by now, which still has one.
        if getsid(Some(pid)) == Ok(pid) {
            return Ok(0);
        }
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn leave_terminal() -> io::Result<()> {
    let nothing = OpenOptions::new().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&nothing)?;
    dup2_stdout(&nothing)?;
    dup2_stderr(&nothing)?;
    Ok(setsid().map(drop)?)
}
