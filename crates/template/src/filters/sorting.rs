//! Filters that order, group or pick items by a key. Unless told otherwise they ignore case.

use std::cmp::Ordering;

use fleetplay_value::{Error, Result, Value};
use indexmap::IndexSet;

use super::items::{self, iterate, pair, required_attribute, sorted};
use super::{Arguments, Table};

pub const FILTERS: Table = &[
    ("sort", sort),
    ("dictsort", dictsort),
    ("groupby", groupby),
    ("unique", unique),
    ("min", |input, args| extreme(input, args, Ordering::Less)),
    ("max", |input, args| extreme(input, args, Ordering::Greater)),
];

fn folded(key: Value, case_sensitive: bool) -> Value {
    match key.as_str() {
        Some(text) if !case_sensitive && text.bytes().any(|byte| !byte.is_ascii() || byte.is_ascii_uppercase()) => {
            text.to_lowercase().into()
        }
        _ => key,
    }
}

fn sort(input: &Value, args: &Arguments) -> Result<Value> {
    let [reverse, case_sensitive, attribute] = args.bind(["reverse", "case_sensitive", "attribute"])?;
    let paths: Vec<Value> = match attribute.value() {
        Some(Value::Str(paths)) => paths.split(',').map(Value::from).collect(),
        other => vec![other.into()],
    };
    let keyed = |item: &Value| {
        let part = |path| Ok(folded(required_attribute(item, Some(path))?, case_sensitive.truth_or(false)));
        Ok((paths.iter().map(part).collect::<Result<Value>>()?, item.clone()))
    };
    let keyed = iterate(input)?.iter().map(keyed).collect::<Result<_>>()?;
    Ok(sorted(keyed, reverse.truth_or(false))?.into_iter().map(|(_, item)| item).collect())
}

fn dictsort(input: &Value, args: &Arguments) -> Result<Value> {
    let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
    let by_key = match by.str_or("key")? {
        "key" => true,
        "value" => false,
        _ => return Err(Error::new("can sort only by `key` or by `value`")),
    };
    let keyed = items::mapping(input)?.iter().map(|(key, value)| {
        (folded(if by_key { key } else { value }.clone(), case_sensitive.truth_or(false)), pair(key, value))
    });
    Ok(sorted(keyed.collect(), reverse.truth_or(false))?.into_iter().map(|(_, entry)| entry).collect())
}

fn groupby(input: &Value, args: &Arguments) -> Result<Value> {
    let [attribute, default, case_sensitive] = args.bind(["attribute", "default", "case_sensitive"])?;
    let path = attribute.required()?;
    let keyed = |item: &Value| {
        let name = required_attribute(item, Some(path)).or_else(|missing| default.value().cloned().ok_or(missing))?;
        Ok((folded(name.clone(), case_sensitive.truth_or(false)), (name, item.clone())))
    };
    let keyed = sorted(iterate(input)?.iter().map(keyed).collect::<Result<_>>()?, false)?;
    let groups = keyed.chunk_by(|a, b| a.0 == b.0);
    Ok(groups.map(|group| pair(&group[0].1.0, group.iter().map(|(_, (_, item))| item).collect::<Value>())).collect())
}

fn unique(input: &Value, args: &Arguments) -> Result<Value> {
    let [case_sensitive, attribute] = args.bind(["case_sensitive", "attribute"])?;
    let items = iterate(input)?;
    let keys = items.iter().map(|item| required_attribute(item, attribute.value())).collect::<Result<Vec<_>>>()?;
    // Where Python cannot hash the keys, Ansible compares whole items, with their case.
    let has_containers = keys.iter().any(|key| matches!(key, Value::List(_) | Value::Map(_)));
    if has_containers && (attribute.truth_or(false) || matches!(case_sensitive.given(), Some(Value::Bool(false)))) {
        return Err(Error::new(
            "cannot fall back to comparing lists or mappings, which does not support case_sensitive=false or attribute",
        ));
    }
    let mut seen = IndexSet::new();
    let keeps_case = has_containers || case_sensitive.truth_or(false);
    Ok(items.iter().zip(keys).filter_map(|(item, key)| seen.insert(folded(key, keeps_case)).then_some(item)).collect())
}

fn extreme(input: &Value, args: &Arguments, better: Ordering) -> Result<Value> {
    let [case_sensitive, attribute] = args.bind(["case_sensitive", "attribute"])?;
    let items = iterate(input)?;
    let mut best: Option<(Value, &Value)> = None;
    for item in items.iter() {
        let key = folded(required_attribute(item, attribute.value())?, case_sensitive.truth_or(false));
        if best.as_ref().map_or(Ok(better), |(best, _)| key.compare(best))? == better {
            best = Some((key, item));
        }
    }
    best.map(|(_, item)| item.clone()).ok_or_else(|| items::undefined("No aggregated item, sequence was empty."))
}
