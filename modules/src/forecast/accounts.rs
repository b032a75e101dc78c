//! Users and groups that a plan's tasks would add, change or remove.

use fleetplay_wire::Step;

fn changes(wanted: &str) -> Vec<(String, Option<String>)> {
    super::gather(|step| match step {
        Step::Account { database, name, line } if database == wanted => Some((name.clone(), line.clone())),
        _ => None,
    })
}

/// The lines of a database, with the changes.
pub fn listing(database: &str, text: String) -> String {
    let changes = changes(database);
    if changes.is_empty() {
        return text;
    }
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    for (name, line) in changes {
        let at = lines.iter().position(|old| old.split(':').next() == Some(&name));
        lines.splice(at.map_or(lines.len()..lines.len(), |at| at..at + 1), line);
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// Whether the host's own entry of this name no longer counts.
pub fn is_outdated(database: &str, name: &str) -> bool {
    changes(database).iter().any(|(changed, _)| changed == name)
}

pub fn put(database: &str, name: &str, line: Option<String>) {
    super::note(Step::Account { database: database.into(), name: name.into(), line });
    super::files::blur(&format!("/etc/{database}"));
}

/// For a task about an account. A package may add one that is named after it, or any of the system's.
pub fn doubt(name: &str, is_missing: bool, is_system: bool) {
    super::doubt_if_named(name);
    let may_add = |step: &Step| is_missing && (super::installs_namesake(step, name) || is_system && step.installs());
    super::doubt_after(may_add, &format!("may add {name}"));
}

/// The id that `useradd` and `groupadd` choose with their usual settings.
pub fn next_id(taken: &[u32], is_system: bool) -> u32 {
    let used = |range: std::ops::Range<u32>| taken.iter().copied().filter(move |id| range.contains(id));
    match is_system {
        true => (100..1000).rfind(|id| !taken.contains(id)).unwrap_or_default(),
        false => used(1000..60000).max().map_or(1000, |highest| highest + 1),
    }
}
