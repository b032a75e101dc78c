//! Lookups that only rearrange their terms.

use std::borrow::Cow;

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Map, Result, Value, map};

use super::options::Options;
use crate::filters::items::{iterate, pair};
use crate::filters::random::Random;
use crate::filters::{combinatorics, lists};
use crate::jinja::Scope;

/// Opens one level of lists.
fn spread(terms: &[Value]) -> Vec<Value> {
    terms.iter().flat_map(|term| term.as_list().unwrap_or(std::slice::from_ref(term))).cloned().collect()
}

fn columns<'a>(terms: &'a [Value], lookup: &str, scope: &Scope) -> Result<Vec<Cow<'a, [Value]>>> {
    if terms.is_empty() {
        return Err(Error::new(format!("with_{lookup} requires at least one element in each list")));
    }
    let takes_scalars = scope.has(Behaviour::ScalarColumns);
    let column = |term: &'a Value| match term {
        Value::List(_) | Value::Map(_) => iterate(term),
        _ if takes_scalars => Ok(std::slice::from_ref(term).into()),
        _ => iterate(term),
    };
    terms.iter().map(column).collect()
}

pub fn items(terms: &[Value], _: &Options, _: &Scope) -> Result<Vec<Value>> {
    Ok(spread(terms))
}

pub fn indexed_items(terms: &[Value], _: &Options, _: &Scope) -> Result<Vec<Value>> {
    Ok(spread(terms).into_iter().enumerate().map(|(index, item)| pair(index, item)).collect())
}

pub fn flattened(terms: &[Value], _: &Options, _: &Scope) -> Result<Vec<Value>> {
    lists::flattened(terms, i64::MAX, true)
}

pub fn dict(terms: &[Value], _: &Options, _: &Scope) -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    for term in terms {
        let map = term.as_map().ok_or_else(|| {
            Error::new(format!("the dict lookup plugin expects a dictionary, not {}", term.type_name()))
        })?;
        entries.extend(map.iter().map(|(key, value)| map! { "key" => key, "value" => value }.into()));
    }
    Ok(entries)
}

pub fn nested(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let rows = combinatorics::cartesian(&columns(terms, "nested", scope)?)?;
    // Ansible opens a level of lists each time that it adds a column to a row, and once more at the end.
    let built = |row: &Value| {
        let mut items = row.as_items().iter().cloned();
        let first = items.next().unwrap_or_default();
        Ok(spread(&iterate(&items.fold(first, |row, item| spread(&[row, item]).into()))?).into())
    };
    rows.iter().map(built).collect()
}

pub fn cartesian(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    Ok(combinatorics::cartesian(&columns(terms, "cartesian", scope)?)?
        .iter()
        .map(|row| spread(row.as_items()).into())
        .collect())
}

pub fn together(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let rows = combinatorics::side_by_side(&columns(terms, "together", scope)?, &Value::Null);
    Ok(rows.iter().map(|row| spread(row.as_items()).into()).collect())
}

pub fn random_choice(terms: &[Value], _: &Options, _: &Scope) -> Result<Vec<Value>> {
    Ok(Random::Unpredictable.choice(terms).into_iter().cloned().collect())
}

pub fn subelements(terms: &[Value], _: &Options, _: &Scope) -> Result<Vec<Value>> {
    let misused = || {
        Error::new("subelements lookup expects a list of two or three items")
            .with_hint("give a list of dictionaries, the key of the list in each, and optionally `skip_missing: true`")
    };
    let (owners, path, skip_missing) = match terms {
        [owners, Value::Str(path)] => (owners, path, false),
        [owners, Value::Str(path), Value::Map(flags)] => {
            (owners, path, Options::from(Map::clone(flags)).flag("skip_missing", false))
        }
        _ => return Err(misused()),
    };
    // The terms are often the results of a task, some or all of which were skipped.
    let was_skipped = |result: &Value| result.get("skipped").is_some_and(|flag| !matches!(flag, Value::Bool(false)));
    let owners: Vec<&Value> = match owners {
        Value::Map(_) if was_skipped(owners) => Vec::new(),
        Value::Map(map) => map.values().collect(),
        Value::List(items) => items.iter().collect(),
        _ => return Err(misused()),
    };
    let mut pairs = Vec::new();
    for owner in owners.into_iter().filter(|owner| !was_skipped(owner)) {
        let fields = owner
            .as_map()
            .ok_or_else(|| Error::new(format!("subelements lookup expects a dictionary, got {}", owner.type_name())))?;
        if let Some((rest, items)) = take_list(fields, path, skip_missing)? {
            pairs.extend(items.iter().map(|item| pair(&rest, item)));
        }
    }
    Ok(pairs)
}

/// The mapping without the list at the dotted path, and that list.
fn take_list<'a>(fields: &'a Map, path: &str, skip_missing: bool) -> Result<Option<(Value, &'a [Value])>> {
    let (key, deeper) = path.split_once('.').map_or((path, None), |(key, deeper)| (key, Some(deeper)));
    let mut rest = fields.clone();
    let problem = match (fields.get(key), deeper) {
        (Some(Value::List(items)), None) => {
            rest.remove(key);
            return Ok(Some((rest.into(), items)));
        }
        (Some(Value::Map(inner)), Some(deeper)) => {
            let Some((inner, items)) = take_list(inner, deeper, skip_missing)? else { return Ok(None) };
            rest.insert(key, inner);
            return Ok(Some((rest.into(), items)));
        }
        (Some(other), None) => format!("the key {key} should point to a list, got {}", other.type_name()),
        _ if skip_missing => return Ok(None),
        (Some(other), Some(_)) => format!("the key {key} should point to a dictionary, got {}", other.type_name()),
        (None, _) => format!("could not find '{key}' key in iterated item"),
    };
    Err(Error::new(problem))
}
