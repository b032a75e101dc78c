//! A misspelt setting of ours would leave a limit or a secret's cover off, without a word.

use fleetplay_value::{Error, closest};

use super::file::Entries;
use super::table::{OWN, Setting};

/// A warning, and the name by which it is switched off.
pub(super) type Named = (String, Error);

/// Playbooks may have variables of their own with our prefix, so only a name near one of ours counts.
pub fn variable(name: &str) -> Option<Error> {
    if name == "fleetplay_compat" {
        return Some(
            unknown(name).with_hint("the level holds for a whole run: use --compat, or `compat` in ansible.cfg"),
        );
    }
    if let "fleetplay_callback_wait" | "fleetplay_ignore_warnings" = name {
        return Some(unknown(name).with_hint("it holds for a whole run: set it under [fleetplay] in ansible.cfg"));
    }
    let meant = nearest(name.strip_prefix("fleetplay_")?)?;
    Some(unknown(name).with_hint(format!("did you mean `fleetplay_{meant}`?")))
}

pub(super) fn in_environment() -> impl Iterator<Item = Named> {
    std::env::vars_os().filter_map(|(name, _)| {
        let name = name.to_str()?;
        let meant = nearest(&name.strip_prefix("FLEETPLAY_")?.to_lowercase())?.to_uppercase();
        Some((name.into(), unknown(name).with_hint(format!("did you mean `FLEETPLAY_{meant}`?"))))
    })
}

pub(super) fn in_file(entries: &Entries) -> Vec<Named> {
    let ours = |key: &str| {
        key.to_lowercase().contains("fleetplay") && !names().any(|name| key.strip_prefix("fleetplay.") == Some(name))
    };
    let mut found: Vec<_> = entries
        .written
        .iter()
        .filter(|(key, _)| ours(key))
        .map(|(key, (_, at))| (at, key.strip_prefix("fleetplay.").unwrap_or(key)))
        .collect();
    found.sort_by_key(|(at, _)| at.line);
    let hint = |key: &str| match nearest(key).filter(|_| !key.contains('.')) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("[fleetplay] takes {}", names().collect::<Vec<_>>().join(", ")),
    };
    found.into_iter().map(|(at, key)| (key.into(), unknown(key).at(at).with_hint(hint(key)))).collect()
}

fn names() -> impl Iterator<Item = &'static str> {
    OWN.iter().map(Setting::key)
}

/// `None` also for a name that is right.
fn nearest(given: &str) -> Option<&'static str> {
    let is_part = |name: &&str| given.split('_').any(|word| word == *name);
    closest(given, names()).or_else(|| names().find(is_part)).filter(|name| *name != given)
}

fn unknown(name: &str) -> Error {
    Error::new(format!("`{name}` is no setting of fleetplay, and has no effect"))
}
