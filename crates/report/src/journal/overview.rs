//! How a run stands, from the first and the last line of its record.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::RunInfo;
use fleetplay_value::Result;
use jiff::Timestamp;

use super::{EVENTS, is_running, read};
use crate::stream::{Line, Outcome, Record};

/// More than the line that ends a run.
const TAIL: u64 = 1024;

pub struct Overview {
    pub run: Arc<RunInfo>,
    pub state: &'static str,
    /// So far, or until the last thing that was recorded.
    pub took: Duration,
    pub outcome: Option<Outcome>,
}

impl Overview {
    pub fn of(folder: &Path) -> Result<Self> {
        // Asked first, or a run that ends in between would look killed.
        let is_running = is_running(folder);
        let (run, path) = (read(folder)?.run, folder.join(EVENTS));
        if let Some((outcome, took)) = ending(&path) {
            let state = match outcome.exit_code {
                fleetplay_context::INTERRUPTED => "interrupted",
                0 => "ok",
                _ => "failed",
            };
            return Ok(Self { run, state, took, outcome: Some(outcome) });
        }
        let written = path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.try_into().ok());
        let until = if is_running { Timestamp::now() } else { written.unwrap_or_else(Timestamp::now) };
        let took = run.time.parse().ok().and_then(|began: Timestamp| until.duration_since(began).try_into().ok());
        let state = if is_running { "running" } else { "unfinished" };
        Ok(Self { run, state, took: took.unwrap_or_default(), outcome: None })
    }
}

fn ending(path: &Path) -> Option<(Outcome, Duration)> {
    let (mut file, mut tail) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    tail.rsplit(|byte| *byte == b'\n').find_map(|line| match serde_json::from_slice(line) {
        Ok(Line { record: Record::RunEnded(outcome), t }) => Some((outcome, t.0)),
        _ => None,
    })
}
