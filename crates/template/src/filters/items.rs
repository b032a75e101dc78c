//! Walking into values as Python and Jinja do.

use std::borrow::Cow;
use std::cmp::Ordering;

use fleetplay_value::{Error, ErrorKind, Map, Result, Value};

/// Python's `iter()`: a list's items, a string's characters or a mapping's keys.
pub fn iterate(value: &Value) -> Result<Cow<'_, [Value]>> {
    match value {
        Value::List(items) => Ok(items.as_slice().into()),
        Value::Str(text) => Ok(text.chars().map(|letter| Value::from(&*letter.encode_utf8(&mut [0; 4]))).collect()),
        Value::Map(map) => Ok(map.keys().cloned().collect()),
        other => Err(Error::new(format!("'{}' object is not iterable", other.type_name()))),
    }
}

/// The input of a filter that takes only a mapping.
pub fn mapping(value: &Value) -> Result<&Map> {
    value.as_map().ok_or_else(|| Error::new(format!("requires a dictionary, got {} instead", value.type_name())))
}

/// The input of a filter that takes only a list.
pub fn list(value: &Value) -> Result<&[Value]> {
    value.as_list().ok_or_else(|| Error::new(format!("requires a list, got {} instead", value.type_name())))
}

pub fn pair(first: impl Into<Value>, second: impl Into<Value>) -> Value {
    vec![first.into(), second.into()].into()
}

/// Passes on a value that Python can use as a key. A list may stand for a tuple, so only mappings are refused.
pub fn hashable(value: Value) -> Result<Value> {
    if value.as_map().is_some() { Err(Error::new("unhashable type: 'dict'")) } else { Ok(value) }
}

/// `container[key]`
pub fn subscript(container: &Value, key: &Value) -> Option<Value> {
    match (container, key) {
        (Value::Map(map), _) => map.get_by(key).cloned(),
        (Value::List(_) | Value::Str(_), Value::Int(index)) => {
            let items = iterate(container).ok()?;
            let index = if *index < 0 { index + items.len() as i64 } else { *index };
            items.get(usize::try_from(index).ok()?).cloned()
        }
        _ => None,
    }
}

/// What the `attribute` argument of Jinja's filters picks: a path such as `a.0.b`, an index, or the item itself.
pub fn attribute(item: &Value, path: &Value) -> Option<Value> {
    match path {
        Value::Null => Some(item.clone()),
        Value::Str(path) => path.split('.').try_fold(item.clone(), |item, part| match part.parse::<u32>() {
            Ok(index) if !part.starts_with('+') => subscript(&item, &index.into()),
            _ => item.get(part).cloned(),
        }),
        key => subscript(item, key),
    }
}

pub fn required_attribute(item: &Value, path: Option<&Value>) -> Result<Value> {
    let Some(path) = path else { return Ok(item.clone()) };
    attribute(item, path).ok_or_else(|| no_attribute(item.type_name(), path))?.known().cloned()
}

pub fn no_attribute(type_name: &str, key: &Value) -> Error {
    let key = key.repr().to_string();
    undefined(format!("object of type '{type_name}' has no attribute {key}"))
        .about(fleetplay_value::Subject::Attribute(key))
}

/// The template layer turns this into an undefined value, which `default` can replace.
pub fn undefined(message: impl Into<String>) -> Error {
    Error::of(ErrorKind::Undefined, message)
}

/// A stable sort by the first of each pair. Rust's own may panic when, as here, a comparison can fail.
pub fn sorted<T>(mut keyed: Vec<(Value, T)>, reverse: bool) -> Result<Vec<(Value, T)>> {
    if keyed.len() < 2 {
        return Ok(keyed);
    }
    let mut merged = Vec::with_capacity(keyed.len());
    let mut later = sorted(keyed.split_off(keyed.len() / 2), reverse)?.into_iter().peekable();
    let goes_first = if reverse { Ordering::Greater } else { Ordering::Less };
    for entry in sorted(keyed, reverse)? {
        while let Some(next) = later.peek()
            && next.0.compare(&entry.0)? == goes_first
        {
            merged.extend(later.next());
        }
        merged.push(entry);
    }
    merged.extend(later);
    Ok(merged)
}

/// The entries of a mapping in the order of their keys, or as they are.
pub fn entries(map: &Map, sort: bool) -> Result<Vec<(Value, &Value)>> {
    let entries = map.iter().map(|(key, value)| (key.clone(), value)).collect();
    if sort { sorted(entries, false) } else { Ok(entries) }
}
