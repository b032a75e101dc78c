//! Filters that measure, cut and join lists.

use fleetplay_value::{Error, Result, Value};

use super::items::{iterate, required_attribute, undefined};
use super::{Arguments, Table, limits, strings};

pub const FILTERS: Table = &[
    ("length", length),
    ("count", length),
    ("list", list),
    ("first", |input, args| end(input, args, <[Value]>::first, "No first item, sequence was empty.")),
    ("last", |input, args| end(input, args, <[Value]>::last, "No last item, sequence was empty.")),
    ("join", join),
    ("reverse", reverse),
    ("batch", batch),
    ("slice", slice),
    ("flatten", flatten),
];

/// Python's `len()`.
pub fn count(input: &Value) -> Result<usize> {
    match input {
        Value::Str(text) => Ok(text.chars().count()),
        Value::List(items) => Ok(items.len()),
        Value::Map(map) => Ok(map.len()),
        other => Err(Error::new(format!("object of type '{}' has no len()", other.type_name()))),
    }
}

fn length(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    count(input).map(Value::from)
}

fn list(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    Ok(if input.as_list().is_some() { input.clone() } else { iterate(input)?.into_owned().into() })
}

fn end(input: &Value, args: &Arguments, pick: fn(&[Value]) -> Option<&Value>, if_empty: &str) -> Result<Value> {
    args.none()?;
    pick(&iterate(input)?).cloned().ok_or_else(|| undefined(if_empty))
}

fn join(input: &Value, args: &Arguments) -> Result<Value> {
    let [separator, attribute] = args.bind(["d", "attribute"])?;
    let separator = separator.given().map(strings::of).unwrap_or_default();
    let mut joined = String::new();
    for (index, item) in iterate(input)?.iter().enumerate() {
        if index > 0 {
            joined.push_str(&separator);
        }
        joined.push_str(&strings::of(&required_attribute(item, attribute.value())?));
        limits::bytes(joined.len())?;
    }
    Ok(joined.into())
}

fn reverse(input: &Value, args: &Arguments) -> Result<Value> {
    args.none()?;
    Ok(match input.as_str() {
        Some(text) => text.chars().rev().collect::<String>().into(),
        None => iterate(input)?.iter().rev().collect(),
    })
}

fn batch(input: &Value, args: &Arguments) -> Result<Value> {
    let [size, fill] = args.bind(["linecount", "fill_with"])?;
    let items = iterate(input)?;
    // Jinja ends a batch when its length equals the size, which for a size such as 2.5 or '2' is never.
    let size = size.required()?.number().filter(|size| size.fract() == 0.0 && *size >= 0.0).map(|size| size as usize);
    let mut batches: Vec<Vec<Value>> = match size {
        Some(0) if !items.is_empty() => vec![Vec::new(), items.to_vec()],
        _ => items.chunks(size.unwrap_or(usize::MAX).max(1)).map(<[Value]>::to_vec).collect(),
    };
    if let (Some(last), Some(size), Some(fill)) = (batches.last_mut(), size, fill.value()) {
        last.resize(limits::items(size.max(last.len()))?, fill.clone());
    }
    Ok(batches.into_iter().collect())
}

fn slice(input: &Value, args: &Arguments) -> Result<Value> {
    let [count, fill] = args.bind(["slices", "fill_with"])?;
    let wanted = count.int()?.filter(|count| *count != 0).ok_or_else(|| count.wrong("an integer other than 0"))?;
    let (items, count) = (iterate(input)?, limits::items(wanted.max(0) as usize)?);
    let column = |index: usize| -> Value {
        let (least, longer) = (items.len() / count, items.len() % count);
        let start = |index: usize| index * least + index.min(longer);
        let filler = if index >= longer { fill.value() } else { None };
        items[start(index)..start(index + 1)].iter().chain(filler).collect()
    };
    Ok((0..count).map(column).collect())
}

fn flatten(input: &Value, args: &Arguments) -> Result<Value> {
    let [levels, skip_nulls] = args.bind(["levels", "skip_nulls"])?;
    let levels = levels.value().map_or(Some(i64::MAX), Value::to_int).ok_or_else(|| levels.wrong("an integer"))?;
    flattened(&iterate(input)?, levels, skip_nulls.truth_or(true)).map(Value::from)
}

/// Ansible counts the texts `None` and `null` as nulls too.
pub fn flattened(items: &[Value], levels: i64, skip_nulls: bool) -> Result<Vec<Value>> {
    let mut flat = Vec::with_capacity(items.len());
    for item in items {
        match item {
            _ if skip_nulls && (item.is_null() || matches!(item.as_str(), Some("None" | "null"))) => {}
            Value::List(inner) if levels > 0 => flat.extend(flattened(inner, levels - 1, skip_nulls)?),
            _ => flat.push(item.clone()),
        }
        limits::items(flat.len())?;
    }
    Ok(flat)
}
