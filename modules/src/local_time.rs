//! The host's time zone as it is now.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// Not `TimeZone::system`: it lists the whole database first, and remembers its answer past a task that changes it.
pub fn zone() -> TimeZone {
    let stated = std::env::var("TZ").unwrap_or("/etc/localtime".into());
    let name = stated.trim_start_matches(':');
    let zones = std::env::var_os("TZDIR").map_or("/usr/share/zoneinfo".into(), PathBuf::from);
    let stored = std::fs::read(zones.join(name)).ok().and_then(|data| TimeZone::tzif(name, &data).ok());
    // The C library has a rule for a summer time that states none.
    let rules = [name.into(), format!("{name},M3.2.0,M11.1.0")];
    stored.or_else(|| rules.iter().find_map(|rule| TimeZone::posix(rule).ok())).unwrap_or(TimeZone::UTC)
}

pub fn now() -> ZonedDateTime {
    Timestamp::now().to_zoned_datetime(zone())
}
