//! `--where` and `--sort`.

use std::cmp::Ordering;
use std::str::FromStr;
use std::sync::Arc;

use fleetplay_context::{RunContext, some_of};
use fleetplay_model::Keywords;
use fleetplay_model::vars::{PlayVars, TaskVars};
use fleetplay_template::{NoPlugins, Read, Scope};
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Text, Value, path};

use super::gather::Fleet;
use super::name::{self, FactName};

/// Variables that are made from no fact.
const OF_INVENTORY: [&str; 4] = ["inventory_hostname", "inventory_hostname_short", "group_names", "groups"];

pub struct Condition {
    text: Text,
    pub facts: Vec<FactName>,
    /// It reads something that may stand for any fact.
    pub may_read_any: bool,
}

impl Condition {
    /// Fails before any host is asked if it does not compile.
    pub fn new(context: &RunContext, typed: &str) -> Result<Self> {
        // A text keeps what it was compiled to, and the run's own environment has plugins.
        let text = || Text::authored(typed, Origin::named("<CLI option '--where'>"));
        let scope = Scope::of_map(&fleetplay_template::environment(context, Arc::new(NoPlugins)), Map::new());
        let reads = scope.reads_of_condition(&text()).map_err(|error| error.with_kind(ErrorKind::Options))?;
        let (mut facts, mut may_read_any) = (Vec::new(), typed.contains("lookup") || typed.contains("query"));
        for Read { variable, keys } in reads.into_iter().filter(|read| !OF_INVENTORY.contains(&&*read.variable)) {
            let is_fact = &*variable == "ansible_facts" || name::is_known(name::short(&variable));
            match FactName::of([variable.to_string()].into_iter().chain(keys.iter().map(Value::to_string))) {
                Some(name) if is_fact => facts.push(name),
                _ => may_read_any = true,
            }
        }
        Ok(Self { text: text(), facts, may_read_any })
    }
}

/// A host that lacks what a condition reads does not match, and is named. If none can be judged, that is an error.
pub fn keep_matching(fleet: &mut Fleet, conditions: &[Condition]) -> Result<()> {
    if conditions.is_empty() {
        return Ok(());
    }
    let world = &fleet.world;
    let folder = path::absolute(world.settings().playbook_dir.as_deref().unwrap_or("".as_ref()));
    let vars = TaskVars::new(world, &PlayVars::new(&folder, Arc::default()), &Keywords::default(), None);
    let holds = |host: &Text, facts: &Map| -> Result<bool> {
        // A fact may go by the short name that the other flags take, unless a variable has that name.
        let scope = vars.for_host(host)?;
        let short = facts.iter().filter_map(|(name, value)| Some((name::short(name.as_str()?), value)));
        let is_read = |top: &str| conditions.iter().flat_map(|it| &it.facts).any(|name| name.top() == top);
        let is_free = |top: &str| matches!(scope.variables().get(top), Ok(None));
        let scope = scope.with(short.filter(|(top, _)| is_read(top) && is_free(top)).collect());
        conditions.iter().try_fold(true, |all, it| Ok(all && scope.condition(&(&it.text).into())?))
    };
    let (mut unjudged, mut first): (_, Option<Error>) = (Vec::new(), None);
    fleet.answered.retain(|(host, facts)| {
        holds(host, facts).unwrap_or_else(|error| {
            unjudged.push(host.clone());
            first.get_or_insert(error);
            false
        })
    });
    match first {
        Some(error) if unjudged.len() == fleet.answers => {
            let hint = error.hint().filter(|_| error.kind() != ErrorKind::Undefined).map(String::from);
            let meant = || match error.subject()? {
                fleetplay_value::Subject::Variable(name) => name::nearest_top(name::short(name)),
                _ => None,
            };
            let hint = hint.or(meant().map(|top| format!("did you mean `{top}`?")));
            let error = Error::of(ErrorKind::Options, format!("--where cannot be judged on any host: {error}"));
            Err(hint.into_iter().fold(error, Error::with_hint))
        }
        Some(error) => {
            let warning = Error::new(format!("--where cannot be judged on {}: {error}", some_of(&unjudged)));
            world.context().warn(warning.with_hint("they are left out; `is defined` or `| default(...)` settles it"));
            Ok(())
        }
        None => Ok(()),
    }
}

#[derive(Clone)]
pub struct SortKey {
    pub name: FactName,
    is_descending: bool,
}

impl FromStr for SortKey {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        if typed.starts_with("--") {
            return Err("name a fact, such as kernel");
        }
        Ok(Self { name: typed.trim_start_matches('-').parse()?, is_descending: typed.starts_with('-') })
    }
}

/// Hosts that lack a fact come last, whichever the direction.
pub fn sort(fleet: &mut Fleet, keys: &[SortKey]) {
    fleet.answered.sort_by(|(_, one), (_, other)| {
        let by = |key: &SortKey| match (key.name.cell(one), key.name.cell(other)) {
            (Some(one), Some(other)) if key.is_descending => naturally(&other, &one),
            (Some(one), Some(other)) => naturally(&one, &other),
            (one, other) => one.is_none().cmp(&other.is_none()),
        };
        keys.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
}

/// Numbers by size, and then text, in which `6.9` comes before `6.10`.
fn naturally(one: &Value, other: &Value) -> Ordering {
    let rank = |value: &Value| -> Vec<(usize, Vec<u8>)> {
        let text = value.to_string();
        let pieces = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        pieces.map(|piece| (if piece[0].is_ascii_digit() { piece.len() } else { usize::MAX }, piece.to_vec())).collect()
    };
    match (one.number(), other.number()) {
        (Some(one), Some(other)) => one.total_cmp(&other),
        (None, None) => rank(one).cmp(&rank(other)),
        (one, other) => one.is_none().cmp(&other.is_none()),
    }
}
