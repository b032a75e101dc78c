//! How a fact is named on the command line, and found among those of a host.

use std::fmt;
use std::str::FromStr;

use fleetplay_context::RunContext;
use fleetplay_modules::builtin::system::setup::fact_names;
use fleetplay_value::{Error, Map, Merge, Value, closest};
use indexmap::IndexSet;

use super::gather::Fleet;

/// Stands for all the facts of `setup`.
pub const ALL: &str = "all";
pub const PACKAGES: &str = "packages";
pub const SERVICES: &str = "services";

#[derive(Clone, Debug)]
pub struct FactName {
    /// The first has no `ansible_`.
    steps: Vec<String>,
    /// As it was typed.
    pub heading: String,
}

impl FromStr for FactName {
    type Err = &'static str;

    /// Takes the spellings of a template too, such as `ansible_facts['mounts'][0]`.
    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let steps = typed.split(['.', '[', ']']).map(|step| step.trim_matches([' ', '\'', '"']));
        let name = Self::of(steps.filter(|step| !step.is_empty()).map(String::from));
        Ok(Self { heading: typed.into(), ..name.ok_or("name a fact, such as kernel")? })
    }
}

impl fmt::Display for FactName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.steps.join("."))
    }
}

pub fn short(name: &str) -> &str {
    name.strip_prefix("ansible_").unwrap_or(name)
}

/// Whether any host may have a fact of this name.
pub fn is_known(top: &str) -> bool {
    [PACKAGES, SERVICES].contains(&top) || fact_names().any(|known| known == top)
}

/// The known fact that may have been meant.
pub fn nearest_top(top: &str) -> Option<&'static str> {
    let known = || fact_names().chain([PACKAGES, SERVICES]);
    let meant = closest(top, known()).or_else(|| known().find(|name| name.contains(top)));
    meant.filter(|meant| *meant != top)
}

impl FactName {
    pub fn of(steps: impl Iterator<Item = String>) -> Option<Self> {
        let mut steps = steps.skip_while(|step| step == "ansible_facts");
        let top = short(&steps.next()?).replace('-', "_");
        let steps: Vec<String> = [top].into_iter().chain(steps).collect();
        Some(Self { heading: steps.join("."), steps })
    }

    pub fn top(&self) -> &str {
        &self.steps[0]
    }

    pub fn find<'a>(&self, facts: &'a Map) -> Option<&'a Value> {
        let (found, rest) = self.follow(facts);
        found.last().filter(|_| rest.is_empty()).map(|(_, value)| *value)
    }

    /// As a table shows it: a package is its version, and a service its state.
    pub fn cell(&self, facts: &Map) -> Option<Value> {
        let (found, rest) = self.follow(facts);
        match (self.top(), &found[..], rest) {
            (PACKAGES, [_, (_, package)], []) => Some(versions(package).into()),
            (PACKAGES, [_, (_, package)], [field]) => package.as_items().first()?.get(field).cloned(),
            (SERVICES, [_, (_, service)], []) => service.get("state").cloned(),
            _ => self.find(facts).filter(|value| !value.is_null()).cloned(),
        }
    }

    /// The keys and values on the way, as far as it leads, and the steps that are left.
    fn follow<'a>(&self, facts: &'a Map) -> (Vec<(Option<&'a Value>, &'a Value)>, &[String]) {
        let top = facts.get_entry(&format!("ansible_{}", self.top())).or_else(|| facts.get_entry(self.top()));
        let Some((key, mut value)) = top else { return (Vec::new(), &self.steps) };
        let (mut found, mut rest) = (vec![(Some(key), value)], &self.steps[1..]);
        while let [step, ..] = rest {
            // A key may have dots in it, as in `python3.11`. A unit goes before a script of its name.
            let named = |count: usize| {
                let (map, name) = (value.as_map()?, rest[..count].join("."));
                let unit = map.get_entry(&format!("{name}.service")).filter(|_| self.top() == SERVICES);
                unit.or_else(|| map.get_entry(&name)).map(|(key, inner)| (count, Some(key), inner))
            };
            let element = || Some((1, None, value.as_list()?.get(step.parse::<usize>().ok()?)?));
            let Some((count, key, inner)) = (1..=rest.len()).rev().find_map(named).or_else(element) else { break };
            found.push((key, inner));
            (value, rest) = (inner, &rest[count..]);
        }
        (found, rest)
    }

    /// Whether `path`, with dots between its steps, is this fact or lies within it.
    pub fn contains(&self, path: &str) -> bool {
        path.strip_prefix(&self.to_string()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// A name like this one that some host has.
    fn nearest(&self, fleet: &Fleet) -> Option<String> {
        let reached = fleet.answered.iter().map(|(_, facts)| self.follow(facts));
        let (found, rest) = reached.min_by_key(|(_, rest)| rest.len())?;
        let Some((_, value)) = found.last() else {
            let top = nearest_top(self.top())?;
            return Some([top].into_iter().chain(rest[1..].iter().map(String::as_str)).collect::<Vec<_>>().join("."));
        };
        let keys = value.as_map()?.keys().filter_map(Value::as_str).map(|key| key.trim_end_matches(".service"));
        Some(format!("{}.{}", self.steps[..self.steps.len() - rest.len()].join("."), closest(rest.first()?, keys)?))
    }
}

/// Those of one package, which may be installed more than once.
pub fn versions(package: &Value) -> String {
    let version = |one: &Value| {
        let parts = ["version", "release"].into_iter().filter_map(|field| one.get(field)).map(Value::to_string);
        parts.collect::<Vec<_>>().join("-")
    };
    Vec::from_iter(package.as_items().iter().map(version).collect::<IndexSet<_>>()).join(", ")
}

/// The facts without what is not named. A list is kept whole.
pub fn pick(facts: &Map, names: &[FactName]) -> Map {
    let mut picked = Map::new();
    for name in names {
        if name.top() == ALL {
            picked.extend(facts.iter().filter(|(key, _)| !matches!(key.as_str(), Some(PACKAGES | SERVICES))));
        }
        let keyed: Vec<_> = name.follow(facts).0.into_iter().map_while(|(key, value)| Some((key?, value))).collect();
        if let Some((_, innermost)) = keyed.last().filter(|_| name.cell(facts).is_some()) {
            let wrap = |inner: Value, (key, _): &(&Value, _)| Map::from_iter([(*key, inner)]).into();
            let nested = keyed.iter().rev().fold(Value::clone(innermost), wrap);
            picked.merge(nested.as_map().unwrap_or(&Map::new()), Merge::Deep);
        }
    }
    picked
}

/// A name that no host has is more likely misspelt than missing.
pub fn warn_of_missing<'a>(context: &RunContext, names: impl Iterator<Item = &'a FactName>, fleet: &Fleet) {
    let is_found = |name: &FactName| {
        let has = |facts| name.find(facts).is_some() || name.cell(facts).is_some();
        name.top() == ALL || fleet.answered.iter().any(|(_, facts)| has(facts))
    };
    for name in names.filter(|name| !fleet.answered.is_empty() && !is_found(name)) {
        let warning = Error::new(format!("no host has the fact `{name}`"));
        context.warn(match name.nearest(fleet) {
            Some(meant) => warning.with_hint(format!("did you mean `{meant}`?")),
            None => warning,
        });
    }
}
