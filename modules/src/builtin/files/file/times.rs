//! `modification_time` and `access_time`.

use std::path::Path;

use jiff::civil::DateTime;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use crate::builtin::files::diff::Changes;
use crate::builtin::files::stat::seconds;
use crate::forecast::Seen;
use crate::module::{Args, Context, Failure, Result};

#[derive(Clone, Copy)]
enum Time {
    Preserve,
    Now,
    At(i64),
}

pub struct Times {
    modification: Time,
    access: Time,
}

impl Times {
    pub fn from_args(args: &Args, touch: bool) -> Result<Self> {
        let parse = |name: &str| match args.str(name).unwrap_or(if touch { "now" } else { "preserve" }) {
            "preserve" => Ok(Time::Preserve),
            "now" => Ok(Time::Now),
            text => {
                let format = args.text(&format!("{name}_format"));
                let doing = format!("Error while obtaining timestamp for time {text} using format {format}");
                parse_local(text, format).map(Time::At).map_err(Failure::during(doing))
            }
        };
        Ok(Self { modification: parse("modification_time")?, access: parse("access_time")? })
    }

    pub fn apply(&self, context: &Context, path: &Path, changes: &mut Changes) -> Result<()> {
        if let (Time::Preserve, Time::Preserve) = (self.modification, self.access) {
            return Ok(());
        }
        let (Ok(found), before) = (path.seen_metadata(), changes.count()) else { return Ok(()) };
        let mut plan = |field, time, current: f64| {
            let (wanted, tv_sec, tv_nsec) = match time {
                Time::Preserve => (current, 0, UTIME_OMIT),
                Time::Now => (jiff::Timestamp::now().as_duration().as_secs_f64(), 0, UTIME_NOW),
                Time::At(second) => (second as f64, second, 0),
            };
            if wanted != current {
                changes.note(field, current, wanted);
            }
            Timespec { tv_sec, tv_nsec }
        };
        let times = Timestamps {
            last_modification: plan("mtime", self.modification, seconds(found.mtime(), found.mtime_nsec())),
            last_access: plan("atime", self.access, seconds(found.atime(), found.atime_nsec())),
        };
        if changes.count() == before || context.check_mode {
            return Ok(());
        }
        let doing = format!("Error while updating modification or access time of {}", path.display());
        rustix::fs::utimensat(CWD, path, &times, AtFlags::empty()).map_err(Failure::during(doing))
    }
}

fn parse_local(text: &str, format: &str) -> std::result::Result<i64, jiff::Error> {
    Ok(DateTime::strptime(format, text)?.to_zoned_datetime(crate::local_time::zone())?.timestamp().as_second())
}
