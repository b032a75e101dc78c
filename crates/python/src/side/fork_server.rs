//! The Python process that workers are forked from.

use std::io::{self, BufRead, BufReader, IoSlice, PipeReader, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use fleetplay_context::{Event, RunContext};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

macro_rules! sources {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../bridge/", $name, ".py")))),*] };
}

const SOURCES: &[(&str, &str)] = &sources!("actions" "caches" "callbacks" "stand_ins" "codec" "inventories" "line" "fork_server" "releases" "templating" "worker" "world");
/// Reads `boot.py` from the socket, so that the process has a short command line. `-P` is too new to rely on.
const START: &str = "import os; exec(os.read(0, int(os.read(0, 8)))) # fleetplay plugins";
const TIME_TO_READ: Duration = Duration::from_secs(10);
const TIME_TO_LEAVE: Duration = Duration::from_secs(2);

pub struct ForkServer {
    process: Child,
    control: UnixStream,
}

/// A socket with a new worker at its other end. What only actions need is loaded when the first of them asks.
pub fn fork(side: &super::Side, for_action: bool) -> io::Result<UnixStream> {
    let mut fork_server = side.fork_server.lock();
    fork_server.take_if(|fork_server| !matches!(fork_server.process.try_wait(), Ok(None)));
    let fork_server = match &mut *fork_server {
        Some(running) => running,
        none => none.insert(start(&side.at.context)?),
    };
    let (ours, theirs) = UnixStream::pair()?;
    let rights = [theirs.as_raw_fd()];
    let control = fork_server.control.as_raw_fd();
    sendmsg::<()>(
        control,
        &[IoSlice::new(if for_action { b"a" } else { b"+" })],
        &[ControlMessage::ScmRights(&rights)],
        MsgFlags::empty(),
        None,
    )?;
    Ok(ours)
}

fn start(context: &RunContext) -> io::Result<ForkServer> {
    let (mut control, theirs) = UnixStream::pair()?;
    control.set_write_timeout(Some(TIME_TO_READ))?;
    let boot = include_str!("../bridge/boot.py");
    control.write_all(format!("{:08}{boot}", boot.len()).as_bytes())?;

    let (printed, output) = io::pipe()?;
    let mut python = Command::new(context.config().python());
    // In a group of its own, Ctrl-C does not reach it.
    python.args(["-u", "-c", START]).process_group(0);
    python.stdin(OwnedFd::from(theirs)).stdout(output.try_clone()?).stderr(output);
    python.envs(context.settings.config_file.iter().map(|file| ("ANSIBLE_CONFIG", file)));
    let process = python.spawn()?;
    drop(python);
    let context = context.clone();
    std::thread::Builder::new().name("python output".into()).spawn(move || relay(printed, &context))?;

    let sources = serde_json::to_string(&SOURCES)?;
    control.write_all(format!("{:08}{sources}", sources.len()).as_bytes())?;
    Ok(ForkServer { process, control })
}

/// What the programs that plugins start print must be masked like all else.
fn relay(printed: PipeReader, context: &RunContext) {
    let mut printed = BufReader::new(printed);
    let mut line = Vec::new();
    while printed.by_ref().take(64 << 10).read_until(b'\n', &mut line).is_ok_and(|size| size > 0) {
        context.emit(Event::Detail {
            verbosity: 0,
            text: String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned(),
        });
    }
}

impl ForkServer {
    pub fn close(self) {
        let Self { mut process, control } = self;
        drop(control);
        let deadline = Instant::now() + TIME_TO_LEAVE;
        while matches!(process.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        let _ = process.kill();
    }
}
