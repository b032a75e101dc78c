//! How facts differ: between two hosts, or from what was saved.

use std::collections::{BTreeMap, BTreeSet};

use fleetplay_value::{Error, ErrorKind, Map, Result, Text, Value};
use indexmap::IndexMap;

use super::Form;
use super::gather::Fleet;
use super::name::{self, ALL, FactName, PACKAGES, SERVICES};
use super::snapshot::Snapshot;
use super::table::{self, Table};

/// Facts by their paths, down to single values and lists of them.
pub type Flat = BTreeMap<String, serde_json::Value>;

/// These change by the minute or with each login, or tell of the gathering. The environment may also hold secrets.
const FLEETING: [&str; 10] = [
    "date_time",
    "discovered_interpreter_python",
    "env",
    "gather_subset",
    "loadavg",
    "memfree_mb",
    "memory_mb",
    "module_setup",
    "swapfree_mb",
    "uptime_seconds",
];
const FLEETING_OF_MOUNTS: [&str; 6] =
    ["block_available", "block_used", "inode_available", "inode_total", "inode_used", "size_available"];

/// Whether the fact at `path` is among `names`. None, like `all`, stands for the steady facts of the system.
pub fn is_asked(path: &str, names: &[FactName]) -> bool {
    let top = path.split('.').next().unwrap_or_default();
    let is_usage = top == "mounts" && FLEETING_OF_MOUNTS.iter().any(|field| path.ends_with(field));
    let is_steady = !FLEETING.contains(&top) && !is_usage && top != PACKAGES && top != SERVICES;
    names.iter().any(|name| name.contains(path) || name.top() == ALL && is_steady) || names.is_empty() && is_steady
}

pub fn flatten(facts: &Map, names: &[FactName]) -> Flat {
    let mut flat = Flat::new();
    for (top, value) in facts {
        add(&mut flat, name::short(&top.to_string()).to_owned(), value);
    }
    flat.retain(|path, _| is_asked(path, names));
    // A name may lead into a list or a package, where paths end.
    for name in names.iter().filter(|name| !flat.keys().any(|path| name.contains(path))).collect::<Vec<_>>() {
        add(&mut flat, name.to_string(), &name.cell(facts).filter(|cell| cell.as_map().is_none()).into());
    }
    flat
}

fn add(flat: &mut Flat, path: String, value: &Value) {
    let mut put = |path: String, text: String| drop(flat.insert(path, text.into()));
    match (path.as_str(), value) {
        (PACKAGES, Value::Map(packages)) => {
            packages.iter().for_each(|(name, package)| put(format!("{path}.{name}"), name::versions(package)));
        }
        (SERVICES, Value::Map(services)) => {
            for (name, service) in services.iter() {
                let words = ["state", "status"].into_iter().filter_map(|field| Some(service.get(field)?.to_string()));
                put(format!("{path}.{name}"), words.collect::<Vec<_>>().join(", "));
            }
        }
        (_, Value::Map(map)) => map.iter().for_each(|(key, item)| add(flat, format!("{path}.{key}"), item)),
        (_, Value::List(items)) if items.iter().any(|item| item.as_map().is_some()) => {
            for (index, item) in items.iter().enumerate() {
                // By its place, a mount would differ whenever another came before it.
                let key = item.get("mount").map_or(index.to_string(), Value::to_string);
                add(flat, format!("{path}.{key}"), item);
            }
        }
        (_, Value::Null) => {}
        _ => drop(flat.insert(path, value.to_json())),
    }
}

/// Each fact that differs, with its two values. For people, a long list is cut down to what the other lacks.
fn differences(one: &Flat, other: &Flat, form: Form) -> Vec<Vec<Value>> {
    const LONG_LIST: usize = 6;
    let paths: BTreeSet<_> = one.keys().chain(other.keys()).filter(|path| one.get(*path) != other.get(*path)).collect();
    let row = |path: &String| {
        let [one, other] = [one, other].map(|flat| Value::from(flat.get(path).cloned()));
        let apart = |own: &Value, theirs: &Value| match (own.as_list(), theirs.as_list()) {
            (Some(items), Some(others)) if items.len().max(others.len()) > LONG_LIST => {
                let lone = items.iter().filter(|item| !others.contains(item)).map(Value::to_string);
                Value::from(lone.chain([format!("... ({} in all)", items.len())]).collect::<Vec<_>>().join(", "))
            }
            _ => own.clone(),
        };
        match form {
            Form::Text { names_all: false } => vec![path.as_str().into(), apart(&one, &other), apart(&other, &one)],
            _ => vec![path.as_str().into(), one, other],
        }
    };
    paths.into_iter().map(row).collect()
}

pub fn between(hosts: [&String; 2], fleet: &Fleet, names: &[FactName], form: Form) -> Result<Table> {
    let mut headings = table::headings(["fact"], form);
    headings.extend(hosts.map(String::clone));
    let mut sides = Vec::new();
    for host in hosts {
        match fleet.answered.iter().find(|(name, _)| name.as_str() == host) {
            Some((_, facts)) => sides.push(flatten(facts, names)),
            None if fleet.failed.iter().any(|(name, _)| name.as_str() == host) => {}
            None => {
                let known = fleet.world.inventory.host_names();
                let error = Error::of(ErrorKind::Options, format!("--compare takes two hosts, and '{host}' is none"));
                return Err(error.suggesting(host, known.iter().map(Text::as_str)));
            }
        }
    }
    let [one, other] = &sides[..] else { return Ok(Table { headings, ..Table::default() }) };
    let rows = differences(one, other, form);
    let note = rows.is_empty().then(|| format!("{} and {} differ in none of these facts.", hosts[0], hosts[1]));
    Ok(Table { headings, rows, note })
}

/// A change that several hosts share is one row, and the commonest comes first.
pub fn since(saved: &Snapshot, fleet: &Fleet, names: &[FactName], form: Form) -> Table {
    let mut changes: IndexMap<Vec<Value>, Vec<Text>> = IndexMap::new();
    let mut note = |change: Vec<Value>, host: &str| changes.entry(change).or_default().push(host.into());
    for (host, facts) in &fleet.answered {
        let Some(mut before) = saved.hosts.get(host.as_str()).cloned() else {
            note(vec!["(host)".into(), Value::Null, "new".into()], host);
            continue;
        };
        before.retain(|path, _| is_asked(path, names));
        let mut now = flatten(facts, &saved.names());
        now.retain(|path, _| is_asked(path, names));
        differences(&before, &now, form).into_iter().for_each(|change| note(change, host));
    }
    for host in saved.hosts.keys().filter(|host| !fleet.world.inventory.has_host(host)) {
        note(vec!["(host)".into(), "in the inventory".into(), "gone".into()], host);
    }
    changes.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let row = |(change, hosts): (Vec<Value>, Vec<Text>)| [change, vec![table::host_list(&hosts, form)]].concat();
    let is_same = changes.is_empty() && !fleet.answered.is_empty();
    Table {
        note: is_same.then(|| format!("No change on {} since {}.", table::hosts(fleet.answered.len()), saved.time)),
        headings: table::headings(["fact", "before", "now", "hosts"], form),
        rows: changes.into_iter().map(row).collect(),
    }
}
