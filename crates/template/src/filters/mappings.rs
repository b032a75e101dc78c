//! Filters that build, merge and take apart mappings.

use fleetplay_value::{Error, Map, Result, Value, map};

use super::items::{self, hashable, pair};
use super::{Arguments, Table, lists};

pub const FILTERS: Table = &[
    ("items", entries),
    ("dict2items", dict2items),
    ("items2dict", items2dict),
    ("combine", combine),
    ("rekey_on_member", rekey_on_member),
    ("subelements", subelements),
];

fn entries(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    Ok(items::mapping(input)?.iter().map(|(key, value)| pair(key, value)).collect())
}

fn field_names(args: &Arguments) -> Result<(Value, Value)> {
    let [key, value] = args.bind(["key_name", "value_name"])?;
    Ok((
        key.given().map_or_else(|| "key".into(), Value::clone),
        value.given().map_or_else(|| "value".into(), Value::clone),
    ))
}

fn dict2items(input: &Value, args: &Arguments) -> Result<Value> {
    let (key_name, value_name) = field_names(args)?;
    let map = items::mapping(input).map_err(|error| Error::new(format!("dict2items {error}")))?;
    Ok(map.iter().map(|(key, value)| map! { &key_name => key, &value_name => value }).collect())
}

fn items2dict(input: &Value, args: &Arguments) -> Result<Value> {
    let (key_name, value_name) = field_names(args)?;
    let entry = |item: &Value| {
        let (key, value) = items::subscript(item, &key_name).zip(items::subscript(item, &value_name)).ok_or_else(|| {
            Error::new(match item {
                Value::Map(_) => format!("items2dict requires each dictionary in the list to contain the keys '{key_name}' and '{value_name}'"),
                _ => format!("items2dict requires a list of dictionaries, but one item is of type {}", item.type_name()),
            })
        })?;
        Ok((hashable(key.known()?.clone())?, value))
    };
    let items = items::list(input).map_err(|error| Error::new(format!("items2dict {error}")))?;
    Ok(items.iter().map(entry).collect::<Result<Map>>()?.into())
}

/// How two mappings become one.
pub struct Merging<'a> {
    recursive: bool,
    lists: &'a str,
}

impl<'a> Merging<'a> {
    pub fn from_named(args: &'a Arguments) -> Result<Self> {
        const WAYS: [&str; 6] = ["replace", "keep", "append", "prepend", "append_rp", "prepend_rp"];
        let [recursive, lists] = args
            .bind_named(["recursive", "list_merge"])
            .map_err(|error| error.during("'recursive' and 'list_merge' are the only valid keyword arguments"))?;
        match lists.str_or("replace")? {
            lists if WAYS.contains(&lists) => Ok(Self { recursive: recursive.truth_or(false), lists }),
            _ => Err(Error::new(format!("`list_merge` must be one of {}", WAYS.join(", ")))),
        }
    }

    pub fn merge(&self, under: &Map, over: &Map) -> Map {
        // As in Ansible, where this also keeps equal lists from being appended to themselves.
        if under == over {
            return over.clone();
        }
        let mut merged = under.clone();
        for (key, new) in over {
            let value = match (under.get_by(key), new) {
                (Some(Value::Map(old)), Value::Map(new)) if self.recursive => self.merge(old, new).into(),
                (Some(Value::List(old)), Value::List(new)) if self.lists != "replace" => self.merge_lists(old, new),
                _ => new.clone(),
            };
            merged.insert(key, value);
        }
        merged
    }

    fn merge_lists(&self, old: &[Value], new: &[Value]) -> Value {
        let kept = old.iter().filter(|item| !self.lists.ends_with("_rp") || !new.contains(item));
        match self.lists {
            "append" | "append_rp" => kept.chain(new).collect(),
            "prepend" | "prepend_rp" => new.iter().chain(kept).collect(),
            _ => kept.collect(),
        }
    }
}

fn combine(input: &Value, args: &Arguments) -> Result<Value> {
    let merging = Merging::from_named(args)?;
    let terms: Vec<Value> = std::iter::once(input).chain(&args.positional).cloned().collect();
    let mut layers = lists::flattened(&terms, 1, true)?;
    let top = layers.pop().unwrap_or_else(|| Map::new().into());
    layers.iter().try_rfold(top, |over, under| match (under, &over) {
        (Value::Map(under), Value::Map(over)) => Ok(merging.merge(under, over).into()),
        _ => Err(Error::new(format!(
            "failed to combine variables, expected dicts but got a '{}' and a '{}'",
            under.type_name(),
            over.type_name()
        ))),
    })
}

/// The items of a list or the values of a mapping.
fn members(input: &Value) -> Option<Vec<&Value>> {
    match input {
        Value::Map(map) => Some(map.values().collect()),
        Value::List(items) => Some(items.iter().collect()),
        _ => None,
    }
}

fn rekey_on_member(input: &Value, args: &Arguments) -> Result<Value> {
    let [key, duplicates] = args.bind(["key", "duplicates"])?;
    let (key, duplicates) = (key.required()?, duplicates.str_or("error")?);
    if !["error", "overwrite"].contains(&duplicates) {
        return Err(Error::new(format!("duplicates parameter to rekey_on_member has unknown value {duplicates}"))
            .with_hint("use error or overwrite"));
    }
    let mut rekeyed = Map::new();
    for member in members(input).ok_or_else(|| Error::new("Type is not a valid list, set, or dict"))? {
        let fields = member.as_map().ok_or_else(|| Error::new("List item is not a valid dict"))?;
        let name = fields.get_by(key).ok_or_else(|| Error::new(format!("Key {} was not found", key.repr())))?;
        if rekeyed.insert(hashable(name.known()?.clone())?, member).is_some() && duplicates == "error" {
            return Err(Error::new(format!("Key {} is not unique, cannot convert to dict", name.repr()))
                .with_hint("pass duplicates='overwrite' to keep the last"));
        }
    }
    Ok(rekeyed.into())
}

fn subelements(input: &Value, args: &Arguments) -> Result<Value> {
    // The path has had its second name since 2.22.
    let [path, skip_missing, renamed] = args.bind(["subelements", "skip_missing", "subelement_obj"])?;
    let keys: Vec<Value> = match renamed.value().map_or_else(|| path.required(), Ok)? {
        Value::List(keys) => keys.to_vec(),
        Value::Str(dotted) => dotted.split('.').map(Value::from).collect(),
        _ => return Err(Error::new("subelements must be a list or a string")),
    };
    let mut pairs = Vec::new();
    'members: for member in members(input).ok_or_else(|| Error::new("obj must be a list of dicts or a nested dict"))? {
        let mut inner = member.clone();
        for key in &keys {
            inner = match (items::subscript(&inner, key), inner.as_map()) {
                (Some(found), _) => found.known()?.clone(),
                (None, Some(_)) if skip_missing.truth_or(false) => continue 'members,
                (None, Some(_)) => {
                    return Err(Error::new(format!("could not find {} key in iterated item", key.repr())));
                }
                (None, None) => {
                    return Err(Error::new(format!(
                        "the key {key} should point to a dictionary, not {}",
                        inner.type_name()
                    )));
                }
            };
        }
        let not_a_list = || {
            Error::new(format!(
                "the key {} should point to a list, not {}",
                Value::from(keys.last()).repr(),
                inner.type_name()
            ))
        };
        pairs.extend(inner.as_list().ok_or_else(not_a_list)?.iter().map(|item| pair(member, item)));
    }
    Ok(pairs.into())
}
