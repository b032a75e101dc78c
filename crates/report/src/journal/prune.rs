//! Removes the oldest runs, once they are too old or take too much room.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use fleetplay_context::RunContext;
use fleetplay_context::settings::{parse_duration, parse_size};
use fleetplay_value::Result;

use super::{EVENTS, all, is_running};

const AGE: Duration = Duration::from_secs(30 * 86_400);
const SIZE: u64 = 1 << 30;
/// Looking at every old run takes time, so most runs leave it to a later one.
const INTERVAL: Duration = Duration::from_secs(3600);
/// Its time is that of the last pruning. Its length, in `UNIT`s, is how much has been recorded since.
const TALLY: &str = ".pruned";
const UNIT: u64 = 64 << 10;

/// `own` is the folder of the run that has just ended.
pub fn when_due(context: &RunContext, own: &Path) {
    let (Some(age), Some(size)) = (
        setting(context, "FLEETPLAY_JOURNAL_AGE", parse_duration, AGE),
        setting(context, "FLEETPLAY_JOURNAL_SIZE", parse_size, SIZE),
    ) else {
        return;
    };
    let age = if age.is_zero() { Duration::MAX } else { age };
    let size = if size == 0 { u64::MAX } else { size };
    let path = own.with_file_name(TALLY);
    let Ok(tally) = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path) else { return };
    let Ok((units, pruned)) = tally.metadata().and_then(|tally| Ok((tally.len(), tally.modified()?))) else { return };
    let is_recent = units > 0 && pruned.elapsed().is_ok_and(|since| since < INTERVAL.min(age));
    let units = units + size_of(own).div_ceil(UNIT);
    if is_recent && units * UNIT < size / 16 {
        let _ = tally.set_len(units).and_then(|()| tally.set_modified(pruned));
    } else {
        let _ = tally.set_len(1).and_then(|()| tally.set_modified(SystemTime::now()));
        prune(own, age, size);
    }
}

fn prune(own: &Path, age: Duration, size: u64) {
    let mut kept = 0;
    for (_, folder) in all().into_iter().rev() {
        kept += size_of(&folder);
        let written = fs::metadata(folder.join(EVENTS)).or_else(|_| fs::metadata(&folder));
        let Ok(written) = written else { continue };
        let since = written.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        // A run takes its lock before it writes its first line.
        let is_starting = (written.is_dir() || written.len() == 0) && since < INTERVAL;
        if (since > age || kept > size) && folder != own && !is_starting && !is_running(&folder) {
            let _ = fs::remove_dir_all(&folder);
        }
    }
}

fn size_of(folder: &Path) -> u64 {
    let files = folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.metadata().ok());
    files.map(|file| file.len().max(file.blocks() * 512)).sum()
}

/// `None` if it cannot be read: no run is removed on a guess.
fn setting<T>(context: &RunContext, name: &str, parse: fn(&str) -> Result<T>, default: T) -> Option<T> {
    match std::env::var(name).ok().filter(|text| !text.is_empty()) {
        Some(text) => parse(&text).map_err(|error| context.warn(error.during(name))).ok(),
        None => Some(default),
    }
}
