//! Filters on plain values: Jinja's, Ansible's, and the commonest ones of collections.

mod addresses;
pub mod arguments;
pub mod combinatorics;
mod community;
pub mod encodings;
pub mod format;
pub mod items;
pub mod json;
mod json_query;
pub mod limits;
pub mod lists;
mod mappings;
mod markup;
pub mod numbers;
pub mod passwords;
pub mod paths;
mod pprint;
pub mod random;
pub mod regex;
mod sets;
mod sizes;
mod sorting;
pub mod strings;
mod text;
pub mod times;
mod urls;
mod wrap;
pub mod yaml;

use std::collections::HashMap;
use std::sync::LazyLock;

use fleetplay_context::compat::{Behaviour, Compat};
use fleetplay_value::{Result, Value};

pub use arguments::Arguments;

/// An error does not name the filter: the caller knows how the author spelled it.
pub type Filter = fn(input: &Value, args: &Arguments) -> Result<Value>;

type Table = &'static [(&'static str, Filter)];

/// Each table with the collections under whose names its filters are known. The empty one stands for the short name.
const TABLES: &[(&[&str], Table)] = &[
    (BUILTIN, combinatorics::FILTERS),
    (BUILTIN, encodings::FILTERS),
    (BUILTIN, json::FILTERS),
    (BUILTIN, lists::FILTERS),
    (BUILTIN, mappings::FILTERS),
    (BUILTIN, markup::FILTERS),
    (BUILTIN, numbers::FILTERS),
    (BUILTIN, passwords::FILTERS),
    (BUILTIN, paths::FILTERS),
    (BUILTIN, pprint::FILTERS),
    (BUILTIN, random::FILTERS),
    (BUILTIN, regex::FILTERS),
    (BUILTIN, sets::FILTERS),
    (BUILTIN, sizes::FILTERS),
    (BUILTIN, sorting::FILTERS),
    (BUILTIN, text::FILTERS),
    (BUILTIN, times::FILTERS),
    (BUILTIN, urls::FILTERS),
    (BUILTIN, wrap::FILTERS),
    (BUILTIN, yaml::FILTERS),
    (&["", "ansible.builtin", "ansible.legacy", "ansible.utils", "ansible.netcommon"], addresses::FILTERS),
    (&["", "ansible.builtin", "ansible.legacy", "community.general"], community::ONCE_BUILTIN),
    (&["community.general"], community::FILTERS),
];
const BUILTIN: &[&str] = &["", "ansible.builtin", "ansible.legacy"];

/// Finds a filter by its short or its fully qualified name.
pub fn find(name: &str) -> Option<Filter> {
    static BY_NAME: LazyLock<HashMap<&str, (&[&str], Filter)>> = LazyLock::new(|| {
        let entries = |(collections, table): &(_, Table)| {
            let collections = *collections;
            table.iter().map(move |(name, filter)| (*name, (collections, *filter)))
        };
        TABLES.iter().flat_map(entries).collect()
    });
    let (collection, short) = name.rsplit_once('.').unwrap_or(("", name));
    let (collections, filter) = BY_NAME.get(short)?;
    collections.contains(&collection).then_some(*filter)
}

/// The same, as it is at this level.
pub fn find_at(name: &str, level: Compat) -> Option<Filter> {
    const VARIANTS: &[(Behaviour, Table)] = &[
        (Behaviour::OrderedSets, sets::ORDERED),
        (Behaviour::LenientSizes, sizes::LENIENT),
        (Behaviour::JsonKeysByValue, json::WITH_KEYS_BY_VALUE),
        (Behaviour::SaltAsSeed, passwords::WITH_SALT_AS_SEED),
        (Behaviour::DatetimeCodes, times::WITH_DATETIME_CODES),
        (Behaviour::YamlOpensVaults, yaml::OPENING_VAULTS),
    ];
    let usual = find(name)?;
    let mut variants = VARIANTS.iter().filter(|(behaviour, _)| level.has(*behaviour)).flat_map(|(_, table)| *table);
    Some(variants.find(|(short, _)| name.rsplit('.').next() == Some(*short)).map_or(usual, |(_, filter)| *filter))
}

/// The short names.
pub fn names() -> impl Iterator<Item = &'static str> {
    let short = TABLES.iter().filter(|(collections, _)| collections.contains(&""));
    short.flat_map(|(_, table)| table.iter().map(|(name, _)| *name))
}
