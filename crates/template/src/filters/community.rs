//! The filters of community.general that large projects use most.

use fleetplay_value::{Error, Map, Result, Value, map};
use indexmap::IndexMap;

use super::items::{self, hashable, sorted};
use super::mappings::Merging;
use super::{Arguments, Table, json_query, lists, numbers, strings};

/// This one was once built in, and still goes by its short name.
pub const ONCE_BUILTIN: Table = &[("json_query", json_query::json_query)];

pub const FILTERS: Table = &[
    ("dict", dict),
    ("dict_kv", |input, args| Ok(map! { args.bind(["key"])?[0].required()? => input }.into())),
    ("groupby_as_dict", groupby_as_dict),
    ("lists_mergeby", lists_mergeby),
    ("version_sort", version_sort),
];

fn dict(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    if input.as_map().is_some() {
        return Ok(input.clone());
    }
    let entry = |item: &Value| match &*items::iterate(item)? {
        [key, value] => Ok((hashable(key.clone())?, value.clone())),
        _ => Err(Error::new("each item must be a pair of a key and a value")),
    };
    Ok(items::iterate(input)?.iter().map(entry).collect::<Result<Map>>()?.into())
}

fn groupby_as_dict(input: &Value, args: &Arguments) -> Result<Value> {
    let [attribute] = args.bind(["attribute"])?;
    let (attribute, mut grouped) = (attribute.required()?, Map::new());
    for item in items::list(input)? {
        let key = items::mapping(item)?
            .get_by(attribute)
            .ok_or_else(|| Error::new(format!("an item lacks {}", attribute.repr())))?;
        if grouped.insert(hashable(key.clone())?, item).is_some() {
            return Err(Error::new(format!("several items have the {attribute} {}", key.repr())));
        }
    }
    Ok(grouped.into())
}

fn lists_mergeby(input: &Value, args: &Arguments) -> Result<Value> {
    let merging = Merging::from_named(args)?;
    let Some((Value::Str(index), more)) = args.positional.split_last() else {
        return Err(Error::new("the last argument must be the name of the key to merge by"));
    };
    let mut layers = Vec::new();
    for term in std::iter::once(input).chain(more) {
        let items = items::list(term)?;
        layers.extend(if items.iter().all(|item| item.as_list().is_some()) {
            items
        } else {
            std::slice::from_ref(term)
        });
    }
    let mut layers = layers.into_iter().filter(|layer| layer.is_truthy()).cloned().collect::<Vec<_>>();
    let top = layers.pop().unwrap_or_else(|| Vec::new().into());
    layers.into_iter().try_rfold(top, |over, under| {
        let mut merged: IndexMap<Value, Map> = IndexMap::new();
        for item in lists::flattened(&[under, over], 1, false)? {
            let fields = items::mapping(&item)?;
            if let Some(key) = fields.get(index) {
                let entry = merged.entry(key.clone()).or_default();
                *entry = merging.merge(entry, fields);
            }
        }
        Ok(sorted(merged.into_iter().collect(), false)?.into_iter().map(|(_, fields)| fields).collect())
    })
}

fn version_sort(input: &Value, args: &Arguments) -> Result<Value> {
    let [reverse] = args.bind(["reverse"])?;
    let keyed = |item: &Value| {
        let letters: Vec<char> = strings::required(item)?.chars().collect();
        let class = |letter: &char| (letter.is_ascii_digit(), letter.is_ascii_lowercase(), *letter == '.');
        let runs = letters.chunk_by(|a, b| class(a) == class(b)).filter(|run| run[0] != '.').map(String::from_iter);
        let part = |run: String| numbers::parse_int(&run, 10).map_or_else(|| run.into(), Value::from);
        Ok((runs.map(part).collect(), item.clone()))
    };
    let keyed = items::iterate(input)?.iter().map(keyed).collect::<Result<_>>()?;
    Ok(sorted(keyed, reverse.truth_or(false))?.into_iter().map(|(_, item)| item).collect())
}
