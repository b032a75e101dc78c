//! The file of entries: locked by its one writer, and only ever appended to.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use fleetplay_context::RunContext;
use fleetplay_value::{Error, Origin, Result};
use parking_lot::Mutex;

use super::entry::{LogEntry, VERSION};
use super::unwritable;

/// Bounds what deferred entries hold in memory, and has them written while they are still in the cache.
const MOST_DEFERRED: usize = 4096;

type Deferred = Box<dyn FnOnce() -> LogEntry + Send>;

pub struct Log {
    context: RunContext,
    path: PathBuf,
    file: File,
    /// `None` once a write has failed.
    deferred: Mutex<Option<Vec<Deferred>>>,
}

impl Log {
    pub fn create(context: &RunContext, path: &Path) -> Result<Self> {
        let opened = OpenOptions::new().append(true).create_new(true).mode(0o600).open(path);
        Self::locked(context, opened.map_err(|error| unwritable(path, &error))?, path)
    }

    pub fn reopen(context: &RunContext, path: &Path) -> Result<(Self, Vec<LogEntry>)> {
        let file = OpenOptions::new().read(true).append(true).open(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::new("only `fleetplay run`, without --check or --step, can be resumed"),
            _ => unwritable(path, &error),
        })?;
        let log = Self::locked(context, file, path)?;
        let entries = log.read()?;
        Ok((log, entries))
    }

    fn locked(context: &RunContext, file: File, path: &Path) -> Result<Self> {
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            let error = Error::new("it is still running, or is being resumed");
            return Err(error.with_hint("`fleetplay show --follow` shows how far it is"));
        }
        Ok(Self { context: context.clone(), path: path.into(), file, deferred: Some(Vec::new()).into() })
    }

    /// Cuts off a last line that was written only in part.
    fn read(&self) -> Result<Vec<LogEntry>> {
        let (mut reader, mut line) = (BufReader::new(&self.file), Vec::new());
        let (mut entries, mut length) = (Vec::new(), 0);
        loop {
            let origin = Origin { file: self.path.as_path().into(), line: entries.len() as u32 + 1, column: 1 };
            let damaged = |why: &dyn std::fmt::Display| Error::new(format!("the record is damaged at {origin}: {why}"));
            line.clear();
            reader.read_until(b'\n', &mut line).map_err(|error| damaged(&error))?;
            if !line.ends_with(b"\n") {
                self.file.set_len(length).map_err(|error| unwritable(&self.path, &error))?;
                return Ok(entries);
            }
            if line.starts_with(b"{\"start\"") {
                refuse_newer(&line)?;
            }
            entries.push(serde_json::from_slice(&line).map_err(|error| damaged(&error))?);
            length += line.len() as u64;
        }
    }

    pub fn link(&self, path: &Path) {
        if let Err(error) = std::fs::hard_link(&self.path, path) {
            self.context.warn(unwritable(path, &error).with_hint("if this run stops too, resume it by the earlier id"));
        }
    }

    /// The entry is made when it is written, which for a run that succeeds may be never.
    pub fn defer(&self, entry: impl FnOnce() -> LogEntry + Send + 'static) {
        let count = self.deferred.lock().as_mut().map(|deferred| {
            deferred.push(Box::new(entry));
            deferred.len()
        });
        if count >= Some(MOST_DEFERRED) {
            self.flush();
        }
    }

    pub fn flush(&self) {
        let mut deferred = self.deferred.lock();
        let Some(entries) = &mut *deferred else { return };
        let mut writer = BufWriter::new(&self.file);
        let written = entries.drain(..).try_for_each(|entry| {
            serde_json::to_writer(&mut writer, &entry())?;
            writer.write_all(b"\n")
        });
        if let Err(error) = written.and_then(|()| writer.flush()) {
            drop(writer.into_parts());
            // A log with a gap would have tasks run twice.
            let _ = self.file.set_len(0);
            *deferred = None;
            self.context.warn(unwritable(&self.path, &error).during("this run cannot be resumed"));
        }
    }

    pub fn is_whole(&self) -> bool {
        self.deferred.lock().is_some()
    }

    /// The empty file stays, so that `resume` does not take an older run for the latest.
    pub fn empty(&self) {
        *self.deferred.lock() = None;
        let _ = self.file.set_len(0);
    }
}

fn refuse_newer(start: &[u8]) -> Result<()> {
    let start: serde_json::Value = serde_json::from_slice(start).unwrap_or_default();
    match start["start"]["version"].as_u64() {
        Some(version) if version > VERSION.into() => {
            Err(Error::new(format!("a newer fleetplay recorded it, in version {version} of the format")))
        }
        _ => Ok(()),
    }
}
