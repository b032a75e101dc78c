//! The methods of Python's own types.

mod list;
pub mod mapping;
pub mod text;
pub mod time;

use std::sync::atomic::Ordering;

use fleetplay_value::{Result, Value};

use super::args::Args;
use super::frame::Frame;
use super::item::Item;

pub fn changes_in_place(method: &str) -> bool {
    matches!(
        method,
        "append"
            | "extend"
            | "insert"
            | "remove"
            | "pop"
            | "clear"
            | "sort"
            | "reverse"
            | "update"
            | "setdefault"
            | "popitem"
            | "__setitem__"
    )
}

/// For `x.items is defined`, with which older playbooks tell types apart.
pub fn exists(receiver: &Item, name: &str) -> bool {
    const OF_TEXT: &[&str] = &[
        "count",
        "endswith",
        "find",
        "format",
        "index",
        "join",
        "lower",
        "lstrip",
        "replace",
        "rsplit",
        "rstrip",
        "split",
        "splitlines",
        "startswith",
        "strip",
        "title",
        "upper",
    ];
    const OF_LIST: &[&str] =
        &["append", "clear", "copy", "count", "extend", "index", "insert", "pop", "remove", "reverse", "sort"];
    const OF_MAPPING: &[&str] =
        &["clear", "copy", "get", "items", "keys", "pop", "popitem", "setdefault", "update", "values"];
    let names = match receiver {
        Item::Data(Value::Str(_)) => OF_TEXT,
        Item::Tuple(_) => &["count", "index"],
        Item::Hosts(_) | Item::Host(_) => &["get", "items", "keys", "values"],
        _ if receiver.is_list() => OF_LIST,
        _ if receiver.is_mapping() => OF_MAPPING,
        _ => &[],
    };
    names.contains(&name)
}

/// `None` if the type has no such method.
pub fn call(frame: &Frame, receiver: &Item, name: &str, args: &Args) -> Result<Option<Item>> {
    match receiver {
        Item::Data(Value::Str(text)) => Ok(text::call(text, name, &args.values(frame)?)?.map(Item::Data)),
        Item::Data(Value::Time(time)) => Ok(time::call(time, name, &args.values(frame)?)?.map(|value| match value {
            Value::List(fields) => Item::Tuple(fields.iter().cloned().map(Item::Data).collect()),
            value => Item::Data(value),
        })),
        Item::Data(value) if let Some(number) = value.number() => Ok(match (name, value.to_big()) {
            ("is_integer", _) => Some(Item::of(number.fract() == 0.0)),
            ("bit_length", Some(integer)) => Some(Item::of(integer.bits())),
            _ => None,
        }),
        Item::Cycler(cycler) => {
            let (items, at) = (&cycler.0, cycler.1.load(Ordering::Relaxed));
            let (next, result) = match name {
                "next" => ((at + 1) % items.len(), items[at].clone()),
                "reset" => (0, Item::NONE),
                _ => return Ok(None),
            };
            cycler.1.store(next, Ordering::Relaxed);
            Ok(Some(result))
        }
        _ if receiver.is_list() => args.require_defined().and_then(|()| list::call(frame, receiver, name, args)),
        _ if receiver.is_mapping() => args.require_defined().and_then(|()| mapping::call(frame, receiver, name, args)),
        _ => Ok(None),
    }
}
