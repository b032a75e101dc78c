//! Which keywords may stand where, and their spellings in older playbooks.

use fleetplay_context::compat::Behaviour;
use fleetplay_context::settings::Settings;
use fleetplay_value::{Error, ErrorKind, Map, Result, Value};

use crate::names::check_name;

/// Passed down from a play, role, block or import to the tasks in it.
pub const INHERITED: &[&str] = &[
    "any_errors_fatal",
    "become",
    "become_exe",
    "become_flags",
    "become_method",
    "become_user",
    "check_mode",
    "collections",
    "connection",
    "debugger",
    "diff",
    "environment",
    "ignore_errors",
    "ignore_unreachable",
    "module_defaults",
    "no_log",
    "port",
    "remote_user",
    "run_once",
    "tags",
    "throttle",
    "timeout",
];

/// Inherited too, but a play cannot have them.
pub const BELOW_PLAY: &[&str] = &["delegate_facts", "delegate_to", "notify", "when"];

pub const COMMON: &[&str] = &["name", "vars"];

pub const PLAY: &[&str] = &[
    "fact_path",
    "force_handlers",
    "gather_facts",
    "gather_subset",
    "gather_timeout",
    "handlers",
    "hosts",
    "max_fail_percentage",
    "order",
    "post_tasks",
    "pre_tasks",
    "roles",
    "serial",
    "strategy",
    "tasks",
    "validate_argspec",
    "vars_files",
    "vars_prompt",
];

pub const BLOCK: &[&str] = &["block", "rescue", "always"];

/// Belong to one task, and are not inherited.
pub const TASK: &[&str] = &["async", "changed_when", "delay", "failed_when", "poll", "register", "retries", "until"];

pub const TASK_SHAPE: &[&str] = &["action", "args", "local_action", "loop", "loop_control"];

pub const LOOP_CONTROL: &[&str] =
    &["break_when", "extended", "extended_allitems", "index_var", "label", "loop_var", "pause"];

/// All that a dynamic include takes. Other keywords go under its `apply`.
pub const INCLUDE: &[&str] =
    &["collections", "debugger", "ignore_errors", "no_log", "register", "run_once", "tags", "timeout", "when"];

pub fn is_among(name: &str, groups: &[&[&str]]) -> bool {
    groups.iter().any(|group| group.contains(&name))
}

pub fn is_task_keyword(name: &str) -> bool {
    is_among(name, &[COMMON, INHERITED, BELOW_PLAY, TASK, TASK_SHAPE]) || name.starts_with("with_")
}

pub fn unknown(key: &Value, place: &str, groups: &[&[&str]]) -> Error {
    Error::parse(format!("'{key}' is not a valid attribute for a {place}"))
        .at(key.origin())
        .suggesting(&key.to_string(), groups.iter().copied().flatten().copied())
}

pub fn refuse_unknown(entry: &Map, place: &str, groups: &[&[&str]]) -> Result<()> {
    match entry.keys().find(|key| !key.as_str().is_some_and(|name| is_among(name, groups))) {
        Some(key) => Err(unknown(key, place, groups)),
        None => Ok(()),
    }
}

/// Refuses a form that only older versions of Ansible knew, unless the level has it.
pub fn need(behaviour: Behaviour, key: &Value, instead: &str, settings: &Settings) -> Result<()> {
    if settings.compat.has(behaviour) {
        return Ok(());
    }
    Err(Error::parse(format!("`{key}` belongs to older versions of Ansible"))
        .at(key.origin())
        .with_hint(format!("{instead}, or run with {}", behaviour.flags())))
}

/// The entry with old keywords replaced by today's.
pub fn modernised(entry: &Map, settings: &Settings) -> Result<Map> {
    const RENAMED: &[(&str, &str)] = &[
        ("sudo", "become"),
        ("sudo_user", "become_user"),
        ("su", "become"),
        ("su_user", "become_user"),
        ("always_run", "check_mode"),
    ];
    let mut modern = entry.clone();
    for (old, new) in RENAMED {
        let Some((key, value)) = entry.get_entry(old).filter(|(_, value)| value.as_map().is_none()) else { continue };
        need(Behaviour::RetiredKeywords, key, &format!("use `{new}`"), settings)?;
        modern.remove(old);
        match *old {
            "always_run" if value.to_bool() == Some(false) => {}
            "always_run" => drop(modern.insert(*new, false)),
            _ => drop(modern.insert(*new, value)),
        }
        if *old == "su" {
            modern.insert("become_method", "su");
        }
    }
    Ok(modern)
}

/// The entries of a keyword that holds a list, such as `tasks`.
pub fn list<'a>(entry: &'a Map, name: &str) -> Result<&'a [Value]> {
    match entry.get_entry(name) {
        None | Some((_, Value::Null)) => Ok(&[]),
        Some((_, Value::List(items))) => Ok(items),
        Some((key, other)) => {
            Err(Error::parse(format!("`{name}` must be a list, not a {}", other.type_name())).at(key.origin()))
        }
    }
}

pub fn mapping<'a>(value: &'a Value, what: &str) -> Result<&'a Map> {
    let wrong = || Error::parse(format!("{what} must be a mapping, not a {}", value.type_name())).at(value.origin());
    value.as_map().ok_or_else(wrong)
}

/// The `vars` of an entry, with their names checked.
pub fn vars(entry: &Map, settings: &Settings) -> Result<Map> {
    let Some((key, value)) = entry.get_entry("vars") else { return Ok(Map::new()) };
    let mut vars = Map::new();
    if value.as_list().is_some_and(|parts| !parts.is_empty()) && !settings.compat.has(Behaviour::VarsAsList) {
        let hint = format!("write `name: value` without the dashes, or run with {}", Behaviour::VarsAsList.flags());
        return Err(Error::parse("`vars` must be a mapping, not a list").at(key.origin()).with_hint(hint));
    }
    for part in value.as_items() {
        vars.extend(mapping(part, "`vars`").map_err(|error| error.at(key.origin()))?);
    }
    for name in vars.keys() {
        check_name(name).map_err(|error| error.with_kind(ErrorKind::Parse).at(key.origin()))?;
    }
    Ok(vars)
}
