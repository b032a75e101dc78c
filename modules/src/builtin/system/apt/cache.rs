//! apt's lists of what is available: their age, their renewal, and what they offer.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use crate::builtin::system::package_lock::{Lock, Locks};
use crate::builtin::system::tool::{self, Tool};
use crate::module::{Args, Context, Param, ParamType, Result};

pub const RETRY_PARAMS: &[Param] = &[
    Param::new("update_cache_retries", ParamType::Int).default("5"),
    Param::new("update_cache_retry_max_delay", ParamType::Int).default("12"),
];

const LOCKS: Locks =
    Locks { owner: "apt", all: &[Lock::Record("/var/lib/apt/lists/lock")], lost_race: super::LOST_RACE };

fn last_update() -> Option<(i64, i64)> {
    let marks = ["/var/lib/apt/periodic/update-success-stamp", "/var/lib/apt/lists"];
    marks.into_iter().find_map(|mark| std::fs::metadata(mark).ok()).map(|mark| (mark.mtime(), mark.mtime_nsec()))
}

/// Seconds since 1970, or 0 if there are no lists.
pub fn updated_at() -> i64 {
    last_update().unwrap_or_default().0
}

/// Renews the lists if the task wants them newer, and says whether that changed them.
pub fn freshen(context: &Context, args: &Args) -> Result<bool> {
    let (before, valid_for) = (last_update(), args.int("cache_valid_time").unwrap_or(0));
    let is_fresh = valid_for > 0 && updated_at().saturating_add(valid_for) > jiff::Timestamp::now().as_second();
    if is_fresh || !(args.flag("update_cache") || valid_for > 0) {
        return Ok(false);
    }
    if context.check_mode {
        return Ok(true);
    }
    update(context, args)?;
    Ok(last_update() != before)
}

pub fn update(context: &Context, args: &Args) -> Result<()> {
    let tool = Tool::new(context, "apt-get")?.args(["-q", "update"]).live();
    let attempts = args.int("update_cache_retries").unwrap_or(1).max(1);
    let longest_pause = args.int("update_cache_retry_max_delay").unwrap_or(0).max(0);
    let mut attempt = 1;
    loop {
        let output = LOCKS.run(context, args, || tool.ask())?;
        // A mirror that cannot be reached is only a warning to apt-get.
        if output.rc == 0 && !output.stderr.contains("W: Failed to fetch") {
            return Ok(());
        }
        if attempt >= attempts || output.stderr.contains("Permission denied") {
            let why = output.stderr.trim();
            return Err(tool::failure(format!("Failed to update apt cache after {attempt} retries: {why}"), &output));
        }
        let pause = longest_pause.min(1 << (attempt - 1).min(20));
        context.say(format!("attempt {attempt} of {attempts} to update the cache failed; the next is in {pause}s"));
        std::thread::sleep(Duration::from_secs(pause.unsigned_abs()));
        attempt += 1;
    }
}

/// The version that apt would install, for those of `names` that have one.
pub fn candidates(context: &Context, args: &Args, names: &[&str]) -> Result<HashMap<String, String>> {
    let mut found = HashMap::new();
    if names.is_empty() {
        return Ok(found);
    }
    let tool = Tool::new(context, "apt-cache")?.args(super::EXACT_NAMES).option("-t", super::release(args));
    let output = tool.arg("policy").args(names).run()?;
    let mut name = "";
    for line in output.stdout.lines() {
        if let Some(heading) = line.strip_suffix(':')
            && !line.starts_with(' ')
        {
            name = heading;
        } else if let Some(version) = line.trim().strip_prefix("Candidate: ").filter(|version| *version != "(none)") {
            found.insert(name.into(), version.into());
        }
    }
    Ok(found)
}

pub fn all_names(context: &Context) -> Result<Vec<String>> {
    let mut names: Vec<_> =
        Tool::new(context, "apt-cache")?.arg("pkgnames").run()?.stdout.lines().map(String::from).collect();
    names.sort_unstable();
    Ok(names)
}
