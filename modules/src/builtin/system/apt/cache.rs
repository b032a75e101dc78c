//! apt's lists of what is available: their age, their renewal, and what they offer.

use std::collections::{BTreeSet, HashMap};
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

pub fn is_wanted(args: &Args) -> bool {
    args.flag("update_cache") || args.int("cache_valid_time").is_some_and(|seconds| seconds > 0)
}

/// Renews the lists if the task wants them newer, and says whether that changed them.
pub fn freshen(context: &Context, args: &Args) -> Result<bool> {
    let (before, valid_for) = (last_update(), args.int("cache_valid_time").unwrap_or(0));
    let is_fresh = valid_for > 0 && updated_at().saturating_add(valid_for) > jiff::Timestamp::now().as_second();
    if is_fresh || !is_wanted(args) {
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

/// What apt knows of a name. One that is only provided or depended on has no versions.
#[derive(Debug, Default)]
pub struct Offer {
    /// What apt would install.
    pub candidate: Option<String>,
    /// The newest first.
    pub versions: Vec<Offered>,
}

#[derive(Debug)]
pub struct Offered {
    pub version: String,
    pub priority: i32,
    /// The highest among its sources. Only a pin for this very package makes `priority` differ from it.
    pub source_priority: i32,
}

fn apt_cache<'a>(context: &'a Context, args: &Args) -> Result<Tool<'a>> {
    Ok(Tool::new(context, "apt-cache")?.args(super::EXACT_NAMES).option("-t", super::release(args)))
}

/// For those of `names` that apt has heard of.
pub fn offers(context: &Context, args: &Args, names: &[&str]) -> Result<HashMap<String, Offer>> {
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    Ok(parse_policy(&apt_cache(context, args)?.arg("policy").args(names).run()?.stdout))
}

pub fn parse_policy(listing: &str) -> HashMap<String, Offer> {
    let mut found: Vec<(String, Offer)> = Vec::new();
    for line in listing.lines() {
        if let Some(name) = line.strip_suffix(':')
            && !line.starts_with(' ')
        {
            found.push((name.into(), Offer::default()));
        }
        let Some((_, offer)) = found.last_mut() else { continue };
        let Some((first, rest)) = line.trim_start_matches([' ', '*']).split_once(' ') else { continue };
        if first == "Candidate:" && rest != "(none)" {
            offer.candidate = Some(rest.into());
        } else if let Some(priority) = rest.split(' ').next().and_then(|word| word.parse().ok()) {
            offer.versions.push(Offered { version: first.into(), priority, source_priority: i32::MIN });
        } else if let (Ok(priority), Some(last)) = (first.parse(), offer.versions.last_mut()) {
            last.source_priority = last.source_priority.max(priority);
        }
    }
    found.into_iter().collect()
}

/// The package that stands for a virtual one, if only one can.
pub fn only_provider(context: &Context, args: &Args, name: &str) -> Result<Option<String>> {
    let shown = apt_cache(context, args)?.args(["showpkg", name]).run()?.stdout;
    let listed = shown.lines().skip_while(|line| !line.starts_with("Reverse Provides:")).skip(1);
    let providers: BTreeSet<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    Ok(if providers.len() == 1 { providers.first().map(|only| only.to_string()) } else { None })
}

pub fn all_names(context: &Context) -> Result<Vec<String>> {
    let mut names: Vec<_> =
        Tool::new(context, "apt-cache")?.arg("pkgnames").run()?.stdout.lines().map(String::from).collect();
    names.sort_unstable();
    Ok(names)
}
