//! A module's view of its job, and its way to run programs. Threads may share or clone it.

mod capture;
mod channel;
mod helper;
mod program;
mod transfer;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use capture::Capture;
pub(crate) use channel::Channel;
pub use helper::{Helper, HelperKind};
pub use program::{Command, Output, Started};

use super::Result;
use fleetplay_wire::{Attachment, Frame, FrameKind, Job, Stream};

#[derive(Clone)]
pub struct Context {
    pub check_mode: bool,
    pub diff: bool,
    pub is_become: bool,
    /// See `Job::is_batched`.
    pub is_batched: bool,
    /// The task has `no_log` and an `environment`, which no process may hold once it is over.
    pub has_secret_environment: bool,
    warnings: Arc<Mutex<Vec<String>>>,
    attachments: Arc<[Attachment]>,
    /// The content of the attachments that came with the job.
    inline: Arc<[Option<Vec<u8>>]>,
    plan: Arc<Mutex<transfer::Plan>>,
    capture: Option<u64>,
    login_path: OsString,
    helpers: Arc<Mutex<Vec<Helper>>>,
    pub(crate) channel: Arc<Channel>,
}

impl Context {
    pub(crate) fn new(job: &Job, inline: Vec<Option<Vec<u8>>>, channel: Arc<Channel>, helpers: Vec<Helper>) -> Self {
        Self {
            check_mode: job.check_mode,
            diff: job.diff,
            is_become: job.is_become,
            is_batched: job.is_batched,
            has_secret_environment: job.no_log && !job.environment.is_empty(),
            warnings: Arc::default(),
            attachments: job.attachments.as_slice().into(),
            inline: inline.into(),
            plan: Arc::default(),
            capture: job.limits.capture,
            login_path: std::env::var_os("PATH").unwrap_or_default(),
            helpers: Arc::new(helpers.into()),
            channel,
        }
    }

    pub(crate) fn take_all_helpers(&self) -> Vec<Helper> {
        std::mem::take(&mut lock(&self.helpers))
    }

    pub fn warn(&self, warning: impl Into<String>) {
        lock(&self.warnings).push(warning.into());
    }

    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).clone()
    }

    /// The size and checksum of a file that the controller offers.
    pub fn attachment(&self, index: usize) -> Option<&Attachment> {
        self.attachments.get(index)
    }

    /// Fails once the job is being ended. A long loop that asks gets to clean up before it is killed.
    pub fn go_on(&self) -> Result<()> {
        if self.channel.is_halted() { Err(channel::halted()) } else { Ok(()) }
    }

    /// Shows a line to the user now.
    pub fn say(&self, line: impl AsRef<str>) {
        self.show(Stream::Stdout, format!("{}\n", line.as_ref()).as_bytes());
    }

    /// Shows output to the user now.
    pub fn show(&self, stream: Stream, data: &[u8]) {
        self.channel.tell(&Frame::new(FrameKind::of(stream), 0).with_body(data));
    }

    /// Says what the module itself waits on, in words that follow "waiting on". Empty for nothing.
    /// New words count as progress.
    pub fn doing(&self, what: impl AsRef<str>) {
        self.channel.tell(&Frame::new(FrameKind::Doing, 0).with_body(what.as_ref()));
    }

    /// Looks on PATH, then in the sbin folders, which a user's PATH often lacks.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        Self::search(&std::env::var_os("PATH").unwrap_or_default(), program)
    }

    /// As `which`, whatever PATH the task's `environment` sets.
    pub fn which_at_login(&self, program: &str) -> Option<PathBuf> {
        Self::search(&self.login_path, program)
    }

    fn search(path: &OsStr, program: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(path).chain(["/sbin", "/usr/sbin", "/usr/local/sbin"].map(PathBuf::from));
        let runnable =
            |file: &PathBuf| file.is_file() && nix::unistd::access(file, nix::unistd::AccessFlags::X_OK).is_ok();
        folders.map(|folder| folder.join(program)).find(runnable)
    }

    /// Runs a program to its end. Only a program that cannot start, or a job that is being ended, is an error.
    pub fn run(&self, command: &Command) -> Result<Output> {
        self.run_watching(command, &mut |_, _| ())
    }

    /// As `run`, for a program that somebody else has started.
    pub fn follow(&self, command: &Command, started: Started) -> Result<Output> {
        program::follow(self, command, started, &mut |_, _| ())
    }

    /// As `run`, and gives `watch` the program's output as it comes.
    pub fn run_watching(&self, command: &Command, watch: &mut dyn FnMut(Stream, &[u8])) -> Result<Output> {
        if command.transaction {
            self.channel.tell(&Frame::new(FrameKind::Transaction, 0).with_number(1));
        }
        let output = self.go_on().and_then(|()| program::run(self, command, watch));
        if command.transaction {
            self.channel.tell(&Frame::new(FrameKind::Transaction, 0));
        }
        output
    }
}

/// The agent is built to abort on a panic, so no lock is ever poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
