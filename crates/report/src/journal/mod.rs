//! The record of each run: a private folder, with its events in a file that is only ever appended to.

mod overview;
mod prune;
mod writer;

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::{Event, RunContext, RunInfo};
use fleetplay_value::{Error, Result};
use jiff::Timestamp;

use crate::reporter::Reporter;
use crate::stream::{Detail, Reader};

pub use overview::Overview;

const EVENTS: &str = "events.jsonl";

/// The record of this run.
pub struct Journal {
    pub id: String,
    /// With the file of its events, which is locked for as long as this value lives. `None` if it is not recorded.
    folder: Option<(PathBuf, File)>,
}

impl Journal {
    /// Starts the record, and the run. One that cannot be recorded goes on, with a warning.
    pub fn begin(context: &RunContext, reporter: &Reporter, command: &str, subject: String) -> Result<Self> {
        let now = Timestamp::now();
        let created = runs_folder().and_then(|runs| {
            let failed = |error| Error::new(format!("cannot write to '{}': {error}", runs.display()));
            create(&runs, now).map_err(failed)
        });
        let (id, folder) = match created {
            Ok((id, folder, file, lock)) => {
                let detail = if command == "exec" { Detail::Adhoc } else { Detail::Logged };
                reporter.attach(writer::Writer::new(context, file, folder.join(EVENTS), detail))?;
                (id, Some((folder, lock)))
            }
            Err(error) => {
                let warning = error.during("this run is not recorded, and cannot be resumed");
                context.warn(warning.with_hint("set XDG_STATE_HOME to a folder that you can write"));
                (id_at(now), None)
            }
        };
        let run = Arc::new(RunInfo {
            id: id.clone(),
            time: format!("{now:.3}"),
            command: command.into(),
            subject,
            folder: std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
            check_mode: context.settings.check,
            verbosity: context.settings.verbosity,
            // A plan that was steered would not say what a run does.
            steerable: folder.is_some() && !context.settings.plan,
        });
        context.emit(Event::RunStarted(run));
        Ok(Self { id, folder })
    }

    pub fn folder(&self) -> Option<&Path> {
        Some(&self.folder.as_ref()?.0)
    }

    pub fn end(self, context: &RunContext, reporter: &Reporter, exit_code: u8) {
        context.emit(Event::RunEnded { exit_code });
        reporter.flush();
        if let Some(folder) = self.folder() {
            prune::when_due(context, folder);
        }
    }
}

pub fn read(folder: &Path) -> Result<Reader> {
    let path = folder.join(EVENTS);
    let is_starting = || path.metadata().is_ok_and(|file| file.len() == 0) && is_running(folder);
    for _ in (0..50).take_while(|_| is_starting()) {
        std::thread::sleep(Duration::from_millis(20));
    }
    Reader::open(&path)
}

/// Oldest first.
pub fn all() -> Vec<(String, PathBuf)> {
    let entries = runs_folder().ok().and_then(|runs| runs.read_dir().ok()).into_iter().flatten().flatten();
    let mut runs: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name().into_string().ok().filter(|name| is_id(name))?, entry.path())))
        .collect();
    runs.sort_unstable();
    runs
}

/// The run whose id starts or ends with `wanted`, or else the latest.
pub fn find(wanted: Option<&str>) -> Result<(String, PathBuf)> {
    let mut runs = all();

    let Some(wanted) = wanted else {
        let folder = runs_folder()?;
        return runs.pop().ok_or_else(|| Error::new(format!("no run is recorded in '{}'", folder.display())));
    };
    runs.retain(|(id, _)| id.starts_with(wanted) || id.ends_with(wanted));
    let problem = match runs.len() {
        1 => return Ok(runs.remove(0)),
        0 => format!("there is no run '{wanted}'"),
        count => format!("'{wanted}' could mean any of {count} runs"),
    };
    Err(Error::new(problem).with_hint("`fleetplay runs` lists the runs"))
}

/// Whether the process that records into this folder is alive.
pub fn is_running(folder: &Path) -> bool {
    File::open(folder.join(EVENTS)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub fn runs_folder() -> Result<PathBuf> {
    let stated = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = stated.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(state.ok_or_else(|| Error::new("there is no home folder to keep runs in"))?.join("fleetplay/runs"))
}

/// Gives the id, the folder, and the file of events twice: to write, and to keep locked.
fn create(runs: &Path, mut time: Timestamp) -> io::Result<(String, PathBuf, File, File)> {
    DirBuilder::new().recursive(true).mode(0o700).create(runs)?;
    loop {
        let id = id_at(time);
        let folder = runs.join(&id);
        match DirBuilder::new().mode(0o700).create(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => time += Duration::from_micros(16),
            made => {
                made?;
                let file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(folder.join(EVENTS))?;
                // Where the file system has no locks, the run only looks killed while it lasts.
                let _ = file.lock();
                return Ok((id, folder, file.try_clone()?, file));
            }
        }
    }
}

/// The time in UTC, with the part of a second in hexadecimal: ids sort by age, and their ends are short names.
fn id_at(time: Timestamp) -> String {
    let part = i64::from(time.subsec_nanosecond()) * 0x1_0000 / 1_000_000_000;
    format!("{}-{part:04x}", time.strftime("%Y%m%d-%H%M%S"))
}

fn is_id(name: &str) -> bool {
    name.split('-').map(str::len).eq([8, 6, 4]) && name.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
