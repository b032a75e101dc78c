//! Ansible's lookups, which also drive the `with_` loops.

mod commands;
mod csvfile;
mod files;
mod first_found;
mod ini;
mod loops;
mod options;
mod password;
mod search;
mod sequence;
mod url;
mod variables;

pub use search::{find_file, playbook_folder};

use fleetplay_value::{Map, Result, Value};

use crate::jinja::{Lookups, Scope};
use options::Options;

type Lookup = fn(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>>;

const BUILTIN: &[(&str, Lookup)] = &[
    ("config", variables::config),
    ("csvfile", csvfile::run),
    ("dict", loops::dict),
    ("env", variables::env),
    ("file", files::file),
    ("fileglob", files::fileglob),
    ("first_found", first_found::run),
    ("indexed_items", loops::indexed_items),
    ("ini", ini::run),
    ("inventory_hostnames", variables::inventory_hostnames),
    ("items", loops::items),
    ("lines", commands::lines),
    ("list", |terms, _, _| Ok(terms.to_vec())),
    ("nested", loops::nested),
    ("password", password::run),
    ("pipe", commands::pipe),
    ("random_choice", loops::random_choice),
    ("sequence", sequence::run),
    ("subelements", loops::subelements),
    ("template", files::template),
    ("together", loops::together),
    ("unvault", files::unvault),
    ("url", url::run),
    ("varnames", variables::varnames),
    ("vars", variables::vars),
];

/// These were once built in, and still go by their short names.
const COMMUNITY: &[(&str, Lookup)] = &[("cartesian", loops::cartesian), ("flattened", loops::flattened)];

fn find(name: &str) -> Option<Lookup> {
    let (tables, short): (&[_], _) = match name.rsplit_once('.') {
        None => (&[BUILTIN, COMMUNITY], name),
        Some(("ansible.builtin" | "ansible.legacy", short)) => (&[BUILTIN, COMMUNITY], short),
        Some(("community.general", short)) => (&[COMMUNITY], short),
        Some(_) => return None,
    };
    tables.iter().copied().flatten().find(|(known, _)| *known == short).map(|(_, lookup)| *lookup)
}

pub struct Native;

impl Lookups for Native {
    fn has(&self, name: &str) -> bool {
        find(name).is_some()
    }

    fn names(&self) -> Vec<&'static str> {
        BUILTIN.iter().chain(COMMUNITY).map(|(name, _)| *name).collect()
    }

    fn call(&self, name: &str, terms: &[Value], options: &Map, scope: &Scope) -> Option<Result<Vec<Value>>> {
        find(name).map(|lookup| lookup(terms, &Options::from(options.clone()), scope))
    }
}
