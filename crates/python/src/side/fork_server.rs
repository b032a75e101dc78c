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

#[derive(Default)]
pub enum Stage {
    #[default]
    Unstarted,
    Running(ForkServer),
    /// The early start may still ask for Python after the run has ended.
    Closed,
}

pub struct ForkServer {
    process: Child,
    control: UnixStream,
    has_forked: bool,
}

/// A socket with a new worker at its other end. What only actions need is loaded when the first of them asks.
pub fn fork(side: &super::Side, for_action: bool) -> io::Result<UnixStream> {
    let mut fork_server = side.fork_server.lock();
    let fork_server = running(&mut fork_server, &side.at.context)?;
    fork_server.has_forked = true;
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

pub fn warm_up(side: &super::Side, for_actions: bool) -> io::Result<()> {
    running(&mut side.fork_server.lock(), &side.at.context)?.control.write_all(if for_actions { b"a" } else { b"+" })
}

fn running<'a>(stage: &'a mut Stage, context: &RunContext) -> io::Result<&'a mut ForkServer> {
    let must_start = match stage {
        Stage::Unstarted => true,
        Stage::Running(running) => !matches!(running.process.try_wait(), Ok(None)),
        Stage::Closed => false,
    };
    if must_start {
        *stage = Stage::Running(start(context)?);
    }
    match stage {
        Stage::Running(running) => Ok(running),
        _ => Err(io::Error::other("the run is over")),
    }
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
    // The installed release may not read the setting under the name that the run's level does.
    python.env("ANSIBLE_COLLECTIONS_PATH", context.config().list("COLLECTIONS_PATHS").join(":"));
    let process = python.spawn()?;
    drop(python);
    let context = context.clone();
    std::thread::Builder::new().name("python output".into()).spawn(move || relay(printed, &context))?;

    let sources = serde_json::to_string(&SOURCES)?;
    control.write_all(format!("{:08}{sources}", sources.len()).as_bytes())?;
    Ok(ForkServer { process, control, has_forked: false })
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
        let Self { mut process, control, has_forked } = self;
        drop(control);
        // One that has no workers to end may still be loading.
        let deadline = Instant::now() + if has_forked { TIME_TO_LEAVE } else { Duration::ZERO };
        while matches!(process.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        let _ = process.kill();
    }
}
