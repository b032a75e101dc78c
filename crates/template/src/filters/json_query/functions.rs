//! The functions of JMESPath.

use fleetplay_pycompat::json::Style;
use fleetplay_value::{Error, Map, Result, Value};
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::syntax::Query;
use super::{evaluate, is_number};
use crate::filters::json::dumps;
use crate::filters::{Arguments, items, numbers};

pub fn call(name: &str, arguments: &[Query], current: &Value) -> Result<Value> {
    let result = match (name, arguments) {
        ("map", [Query::Reference(each), list]) | ("sort_by" | "min_by" | "max_by", [list, Query::Reference(each)]) => {
            let list = evaluate(list, current)?;
            let keys = list.as_items().iter().map(|item| evaluate(each, item)).collect::<Result<Vec<_>>>()?;
            list.as_list()
                .and_then(|items| if name == "map" { Some(keys.into()) } else { in_order(name, items, &keys) })
        }
        _ => plain(name, &arguments.iter().map(|argument| evaluate(argument, current)).collect::<Result<Vec<_>>>()?),
    };
    result.ok_or_else(|| Error::new(format!("JMESPath has no function {name}() for arguments of this number and type")))
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Int(_) | Value::Big(_) | Value::Float(_) => "number",
        Value::Str(_)
        | Value::Vaulted(_)
        | Value::Time(_)
        | Value::Omit
        | Value::Undefined(_)
        | Value::NotKnownYet(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
    }
}

fn are_all(kind: &str, values: &[Value]) -> bool {
    values.iter().all(|value| type_name(value) == kind)
}

/// The filter of the same name, where it does the same.
fn filter(name: &str, input: &Value, positional: &[Value]) -> Option<Value> {
    crate::filters::find(name)?(input, &Arguments { positional: positional.to_vec(), named: Map::new() }).ok()
}

fn plain(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{List, Str};
    Some(match (name, arguments) {
        ("abs", [number]) if is_number(number) => filter(name, number, &[])?,
        ("ceil", [number]) if is_number(number) => {
            number.to_big().or(BigInt::from_f64(number.number()?.ceil()))?.into()
        }
        ("floor", [number]) if is_number(number) => {
            number.to_big().or(BigInt::from_f64(number.number()?.floor()))?.into()
        }
        ("sum", [list @ List(items)]) if are_all("number", items) => filter(name, list, &[])?,
        ("avg", [List(items)]) if items.is_empty() => Value::Null,
        ("avg", [List(items)]) => (plain("sum", arguments)?.number()? / items.len() as f64).into(),
        ("contains", [List(items), wanted]) => items.contains(wanted).into(),
        ("contains", [Str(text), Str(part)]) => text.contains(part.as_str()).into(),
        ("starts_with", [Str(text), Str(start)]) => text.starts_with(start.as_str()).into(),
        ("ends_with", [Str(text), Str(end)]) => text.ends_with(end.as_str()).into(),
        ("join", [separator @ Str(_), list @ List(items)]) if are_all("string", items) => {
            filter(name, list, std::slice::from_ref(separator))?
        }
        ("keys", [Value::Map(map)]) => map.keys().collect(),
        ("values", [Value::Map(map)]) => map.values().collect(),
        ("length", [any]) | ("reverse", [any @ (List(_) | Str(_))]) => filter(name, any, &[])?,
        ("sort" | "min" | "max", [List(items)]) => in_order(name, items, items)?,
        ("merge", maps) if are_all("object", maps) => {
            maps.iter().filter_map(Value::as_map).flatten().collect::<Map>().into()
        }
        ("not_null", values) => values.iter().find(|value| !value.is_null()).into(),
        ("to_array", [same @ List(_)]) | ("to_string", [same @ Str(_)]) => same.clone(),
        ("to_array", [single]) => vec![single.clone()].into(),
        ("to_string", [any]) => dumps(any, Style { separators: Some((",", ":")), ..Style::DEFAULT }).ok()?.into(),
        ("to_number", [value @ Str(text)]) => {
            numbers::parse_int(text, 10).map_or_else(|| numbers::to_float(value).into(), Value::from)
        }
        ("to_number", [any]) => is_number(any).then_some(any).into(),
        ("type", [any]) => type_name(any).into(),
        _ => return None,
    })
}

/// For `sort`, `min` and `max`, and the same `_by` a key.
fn in_order(name: &str, items: &[Value], keys: &[Value]) -> Option<Value> {
    if !are_all("number", keys) && !are_all("string", keys) {
        return None;
    }
    let sorted = items::sorted(keys.iter().cloned().zip(items).collect(), name.starts_with("max")).ok()?;
    let mut items = sorted.into_iter().map(|(_, item)| item);
    Some(if name.starts_with("sort") { items.collect() } else { items.next().into() })
}
