//! Running a user's script on the controller: an inventory script, a password script or a lookup's command.

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use fleetplay_value::{Error, Result};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::activity;
use crate::text::fingerprint;
use crate::wait::Wait;
use crate::workers::blocking;

const MAX_OUTPUT: usize = 256 << 20;
const LOOK_INTERVAL: Duration = Duration::from_millis(250);

pub struct Output {
    pub stdout: Vec<u8>,
    /// Empty unless the caller piped it.
    pub stderr: String,
}

/// On some file systems everything is executable, so the first bytes decide too.
pub fn is_program(path: &Path) -> bool {
    let mut start = [0; 4];
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && matches!(&start, [b'#', b'!', ..] | b"\x7fELF" | b"\xcf\xfa\xed\xfe" | b"\xca\xfe\xba\xbe")
}

/// Blocks until the command has ended. The wait's `what` names it in notices and errors.
pub fn run(command: &mut Command, mut wait: Wait) -> Result<Output> {
    let what = wait.what.clone();
    let mut child = command.stdout(Stdio::piped()).spawn().map_err(|error| {
        let failed = Error::new(format!("cannot start {what}: {error}"));
        failed.with_hint("check its `#!` line, and that its lines do not end in CRLF")
    })?;
    let mut pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)]
        .map(|pipe| Pipe { reader: pipe.map(Into::into), data: Vec::new() });
    let end = activity::waiting_for(|| what.clone(), || blocking(|| watch(&mut child, &mut pipes, &mut wait)));
    if end.is_err() {
        kill_tree(child.id());
        // Not `wait`: a process that is stuck in the kernel would hold us too.
        let _ = child.try_wait();
    }
    let [stdout, stderr] = pipes.map(|pipe| pipe.data);
    let stderr = String::from_utf8_lossy(&stderr).into_owned();
    let problem = match end {
        Ok(status) if status.success() => return Ok(Output { stdout, stderr }),
        Ok(status) => format!("failed ({status})"),
        Err(reason) => format!("was ended: {reason}"),
    };
    let last_lines: Vec<_> = stderr.lines().rev().take(20).collect();
    let said: String = last_lines.iter().rev().flat_map(|line| ["\n", line]).collect();
    Err(Error::new(format!("{what} {problem}{said}")))
}

struct Pipe {
    reader: Option<io::PipeReader>,
    data: Vec<u8>,
}

fn watch(child: &mut Child, pipes: &mut [Pipe], wait: &mut Wait) -> io::Result<ExitStatus> {
    let (mut looked, mut work) = (Instant::now(), None);
    loop {
        if wait.ends_busy_work() && looked.elapsed() >= LOOK_INTERVAL {
            let now = Some(work_of(child.id()));
            if work.is_some() && work != now {
                wait.note_progress();
            }
            (looked, work) = (Instant::now(), now);
        }
        // The end is the process's, not the pipes': a daemon that it started may hold them.
        let status = child.try_wait()?;
        let open = pipes.iter().any(|pipe| pipe.reader.is_some());
        let millis = match (status, open) {
            (Some(_), _) => 0,
            (None, true) => 20,
            (None, false) => 1,
        };
        if read_ready(pipes, millis)? {
            wait.note_progress();
        } else if let Some(status) = status {
            return Ok(status);
        }
        wait.check().map_err(|gave_up| io::Error::other(gave_up.reason()))?;
        if pipes.iter().any(|pipe| pipe.data.len() > MAX_OUTPUT) {
            return Err(io::Error::other(format!("it printed more than the limit of {} MiB", MAX_OUTPUT >> 20)));
        }
    }
}

/// Says whether a pipe had anything, its end included, within the time.
fn read_ready(pipes: &mut [Pipe], millis: u8) -> io::Result<bool> {
    let readers = pipes.iter().filter_map(|pipe| pipe.reader.as_ref());
    let mut watched: Vec<_> = readers.map(|reader| PollFd::new(reader.as_fd(), PollFlags::POLLIN)).collect();
    match poll(&mut watched, millis) {
        Ok(_) | Err(nix::Error::EINTR) => {}
        Err(error) => return Err(error.into()),
    }
    let ready: Vec<_> = watched.iter().map(|pipe| pipe.any() == Some(true)).collect();
    let mut buffer = [0; 1 << 16];
    for (pipe, _) in pipes.iter_mut().filter(|pipe| pipe.reader.is_some()).zip(&ready).filter(|(_, ready)| **ready) {
        match pipe.reader.as_mut().map_or(Ok(0), |reader| reader.read(&mut buffer))? {
            0 => pipe.reader = None,
            count => pipe.data.extend(&buffer[..count]),
        }
    }
    Ok(ready.contains(&true))
}

/// Changes when a process of the tree comes or goes, reads or writes, or has computed for a tenth of a second.
pub fn work_of(pid: u32) -> u64 {
    let read = |file| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let nanoseconds = read("schedstat").split(' ').next().and_then(|time| time.parse::<u64>().ok());
    let below: Vec<_> = children(pid).into_iter().map(work_of).collect();
    fingerprint((pid, read("io"), nanoseconds.map(|time| time / 100_000_000), below))
}

fn children(pid: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// The script stays in our process group, so that it can ask at the terminal and gets Ctrl-C. Hence the walk.
fn kill_tree(pid: u32) {
    let signal = |signal| _ = kill(Pid::from_raw(pid.cast_signed()), signal);
    signal(Signal::SIGSTOP);
    for child in children(pid) {
        kill_tree(child);
    }
    signal(Signal::SIGKILL);
}
