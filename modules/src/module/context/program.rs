//! Runs one program: feeds it, reads it, and waits for the process, not for its pipes.

use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use fleetplay_wire::{Frame, FrameKind, Stream};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use super::{Capture, Context, Helper, channel};
use crate::module::{Failure, Result};
use crate::process::os;

/// How long output is still read after the program has ended, if something that it started holds the pipes.
const LINGER: Duration = Duration::from_secs(1);
/// How often orphans are reaped. A script that waits for its daemon to die must not find a zombie.
const TICK: Duration = Duration::from_millis(100);
/// A module's own questions have answers that it parses, so the user's cap on registered output is not theirs.
const ANSWER_CAP: u64 = 256 << 20;

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// Without it, the program reads end of file.
    pub stdin: Option<Vec<u8>>,
    /// Shows the output to the user as it comes. For work, not for a module's own questions.
    pub live: bool,
    /// A package transaction: only the task's own `timeout:` may end it.
    pub transaction: bool,
    /// For probes. Past it the program is killed and not waited for, and the output says `timed_out`.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// Minus the signal's number, if one ended the program.
    pub rc: i32,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { argv: argv.into_iter().map(|word| word.as_ref().to_owned()).collect(), ..Self::default() }
    }
}

/// A program that is under way, with our ends of its streams.
pub struct Started {
    pub pid: Pid,
    pub stdin: Option<OwnedFd>,
    pub stdout: Option<OwnedFd>,
    pub stderr: Option<OwnedFd>,
    /// If it is not our child: where its parent writes its return code, in four bytes.
    pub keeper: Option<Helper>,
}

struct Source {
    stream: Stream,
    pipe: Option<OwnedFd>,
    capture: Capture,
}

struct Running<'a> {
    context: &'a Context,
    live: bool,
    watch: &'a mut dyn FnMut(Stream, &[u8]),
    pid: Pid,
    /// Readable once the process has ended. Linux before 5.3 has none.
    exit: Option<OwnedFd>,
    keeper: Option<&'a UnixStream>,
    input: Option<(OwnedFd, &'a [u8])>,
    sources: [Source; 2],
    buffer: Vec<u8>,
    halted: bool,
}

pub fn run(context: &Context, command: &Command, watch: &mut dyn FnMut(Stream, &[u8])) -> Result<Output> {
    let program = command.argv.first().ok_or_else(|| Failure::new("no command given"))?;
    let started = spawn(command).map_err(|error| {
        let errno = error.raw_os_error().unwrap_or(libc::EINVAL);
        Failure::during(program)(error).with("rc", errno)
    })?;
    follow(context, command, started, watch)
}

pub fn follow(
    context: &Context,
    command: &Command,
    started: Started,
    watch: &mut dyn FnMut(Stream, &[u8]),
) -> Result<Output> {
    let Started { pid, stdin, stdout, stderr, keeper } = started;
    let cap = if command.live { context.capture } else { Some(ANSWER_CAP) };
    let source = |stream, pipe| Source { stream, pipe, capture: Capture::new(cap) };

    let input = stdin.filter(|pipe| rustix::io::ioctl_fionbio(pipe, true).is_ok());
    let mut running = Running {
        context,
        live: command.live,
        watch,
        pid,
        exit: match &keeper {
            Some(keeper) => Some(keeper.socket.try_clone().map_err(Failure::during("copying a socket"))?.into()),
            None => on_linux!(rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok()),
        },
        keeper: keeper.as_ref().map(|keeper| &keeper.socket),
        input: input.zip(command.stdin.as_deref()),
        sources: [source(Stream::Stdout, stdout), source(Stream::Stderr, stderr)],
        buffer: Vec::with_capacity(64 << 10),
        halted: false,
    };
    let rc = running.wait(command.timeout);
    if rc.is_some() {
        running.linger();
    }
    let Running { sources, halted, .. } = running;
    if let Err(halted) = context.go_on().and(if halted { Err(channel::halted()) } else { Ok(()) }) {
        // It would leave, and hand the job's orphans to init.
        std::mem::forget(keeper);
        return Err(halted);
    }
    if let Some(keeper) = keeper {
        context.keep_helper(keeper);
    }
    let [stdout, stderr] = sources.map(|source| source.finish(context, command));
    Ok(Output { rc: rc.unwrap_or(-libc::SIGKILL), stdout, stderr, timed_out: rc.is_none() })
}

fn spawn(command: &Command) -> io::Result<Started> {
    let mut process = std::process::Command::new(&command.argv[0]);
    process.args(&command.argv[1..]).envs(command.env.iter().cloned()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // The worker's own standard input is /dev/null.
    process.stdin(if command.stdin.is_some() { Stdio::piped() } else { Stdio::inherit() });
    if let Some(cwd) = &command.cwd {
        process.current_dir(cwd);
    }
    // In a group of its own, a script's `kill 0` does not hit the worker.
    let child = process.process_group(0).spawn()?;
    let pid = Pid::from_child(&child);
    let (stdin, stdout, stderr) =
        (child.stdin.map(Into::into), child.stdout.map(Into::into), child.stderr.map(Into::into));
    Ok(Started { pid, stdin, stdout, stderr, keeper: None })
}

impl Running<'_> {
    /// The return code, or nothing if the time ran out.
    fn wait(&mut self, timeout: Option<Duration>) -> Option<i32> {
        let began = Instant::now();
        loop {
            let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(began.elapsed()));
            if left.is_zero() {
                let _ = rustix::process::kill_process_group(self.pid, Signal::KILL);
                return None;
            }
            let blind = self.exit.is_none() && !self.has_open_pipes();
            let tick = if blind { (began.elapsed() / 16).clamp(Duration::from_micros(100), TICK) } else { TICK };
            if let (true, Some(mut keeper)) = (self.turn(tick.min(left)), self.keeper) {
                let mut code = [0; 4];
                return Some(keeper.read_exact(&mut code).map_or(-libc::SIGKILL, |()| i32::from_be_bytes(code)));
            }
            while let Some((pid, rc)) = os::reap_own() {
                if pid == self.pid {
                    return Some(rc);
                }
            }
        }
    }

    fn linger(&mut self) {
        (self.exit, self.input) = (None, None);
        let ended = Instant::now();
        // While the job is being ended, the last words of all its processes are wanted.
        while self.has_open_pipes() && (self.halted || ended.elapsed() < LINGER) {
            self.turn(TICK);
            while os::reap_own().is_some() {}
        }
    }

    fn has_open_pipes(&self) -> bool {
        self.sources.iter().any(|source| source.pipe.is_some())
    }

    /// Waits for anything to happen, and deals with it. Says whether `exit` is readable.
    fn turn(&mut self, longest: Duration) -> bool {
        let [stdout, stderr, input, exit, alarm] = os::ready(
            [
                self.sources[0].pipe.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)),
                self.sources[1].pipe.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)),
                self.input.as_ref().map(|(pipe, _)| PollFd::new(pipe, PollFlags::OUT)),
                self.exit.as_ref().map(|exit| PollFd::new(exit, PollFlags::IN)),
                self.context.channel.alarm().map(|socket| {
                    // Once halted, only a hang-up is news, and that is reported unasked.
                    PollFd::from_borrowed_fd(
                        socket,
                        if self.halted { PollFlags::empty() } else { on_linux!(PollFlags::RDHUP) },
                    )
                }),
            ],
            longest,
        );
        for (source, _) in self.sources.iter_mut().zip([stdout, stderr]).filter(|(_, ready)| *ready) {
            source.read(&mut self.buffer);
            (self.watch)(source.stream, &self.buffer);
            if self.live && !self.buffer.is_empty() {
                self.context.show(source.stream, &self.buffer);
            }
        }
        if input && let Some((pipe, rest)) = &mut self.input {
            match rustix::io::write(pipe, rest) {
                Ok(written) if written < rest.len() => *rest = &rest[written..],
                Err(Errno::AGAIN | Errno::INTR) => {}
                _ => self.input = None,
            }
        }
        self.halted |= alarm && self.context.channel.is_halted();
        exit
    }
}

impl Source {
    fn read(&mut self, buffer: &mut Vec<u8>) {
        buffer.clear();
        let Some(pipe) = &self.pipe else { return };
        match rustix::io::read(pipe.as_fd(), spare_capacity(buffer)) {
            Ok(1..) => self.capture.push(buffer),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => self.pipe = None,
        }
    }

    fn finish(self, context: &Context, command: &Command) -> String {
        if let Some(pipe) = self.pipe
            && command.timeout.is_none()
        {
            // A daemon holds the pipe, and its next write would kill it if nobody read. `cat` ends when it does.
            let mut drain = std::process::Command::new(context.which("cat").unwrap_or("/bin/cat".into()));
            let _ = drain.stdin(pipe).env_clear().current_dir("/").process_group(0).spawn();
        }
        if let Some(truncation) = self.capture.truncation(self.stream, command.live) {
            context.warn(truncation.to_string());
            context.channel.tell(&Frame::new(FrameKind::Truncated, 0).with_json(&truncation));
        }
        self.capture.into_text()
    }
}
