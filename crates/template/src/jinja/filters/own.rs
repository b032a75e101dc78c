//! The filters that take other filters, tests, what is undefined, or the run's secrets.

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Result, Subject, Value};

use super::secrets;
use crate::jinja::args::{Args, required};
use crate::jinja::frame::Frame;
use crate::jinja::item::Item;
use crate::jinja::jinja_tests::Test;
use crate::jinja::{limits, methods};

pub type Filter = fn(&Frame, Item, &Args) -> Result<Item>;
pub type Shortcut = fn(&Frame, &Item) -> Result<Item>;
type Table = &'static [(&'static str, Filter)];

pub const TOLERANT: Table = &[
    ("default", default),
    ("d", default),
    ("mandatory", mandatory),
    ("ternary", ternary),
    ("type_debug", type_debug),
    ("map", map),
];

pub const STRICT: Table = &[
    ("select", |frame, input, args| choose(frame, &input, args, false, true)),
    ("reject", |frame, input, args| choose(frame, &input, args, false, false)),
    ("selectattr", |frame, input, args| choose(frame, &input, args, true, true)),
    ("rejectattr", |frame, input, args| choose(frame, &input, args, true, false)),
    ("extract", extract),
    ("attr", attr),
    ("register_secret", secrets::register),
    ("mask_secrets", secrets::mask),
];

pub fn find(table: Table, name: &str) -> Option<Filter> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    TOLERANT.iter().chain(STRICT).map(|entry| entry.0)
}

pub fn shortcut(name: &str) -> Option<Shortcut> {
    Some(match name {
        "length" | "count" => |_, input| {
            let unsized_type = || Error::new(format!("object of type '{}' has no len()", input.type_name()));
            input.len().map(Item::of).ok_or_else(unsized_type)
        },
        "first" => |frame, input| end(frame, input, 0, "first"),
        "last" => |frame, input| end(frame, input, -1, "last"),
        "list" => |frame, input| {
            let items = frame.iterate(input)?;
            if !frame.scope.has(Behaviour::LenientUndefined) {
                items.iter().try_for_each(|item| item.defined().map(drop))?;
            }
            Ok(frame.list(items))
        },
        "string" => |frame, input| frame.text(input).map(Item::of),
        "items" => |frame, input| match input.is_mapping() {
            true => methods::mapping::pairs(frame, input),
            false => Err(Error::new("can only get item pairs from a mapping")),
        },
        _ => return None,
    })
}

fn end(frame: &Frame, input: &Item, index: i64, which: &str) -> Result<Item> {
    let list = if input.is_list() { input.clone() } else { Item::list(frame.iterate(input)?) };
    Ok(frame.element(&list, index)?.unwrap_or_else(|| Item::undefined(format!("No {which} item, sequence was empty."))))
}

fn type_debug(frame: &Frame, input: Item, _: &Args) -> Result<Item> {
    Ok(Item::of(match &input {
        _ if !frame.scope.has(Behaviour::OwnTypeNames) => input.type_name(),
        Item::Data(Value::Str(text)) if text.origin().is_some() => "AnsibleUnicode",
        Item::Data(Value::Str(text)) if text.is_verbatim() => "NativeJinjaText",
        Item::Undefined(_) => "AnsibleUndefined",
        _ => input.type_name(),
    }))
}

fn default(_: &Frame, input: Item, args: &Args) -> Result<Item> {
    let [fallback, boolean] = args.bind(["default_value", "boolean"])?;
    let is_missing = !input.sound()?.is_defined() || (boolean.map_or(Ok(false), Item::truth)? && !input.truth()?);
    Ok(if is_missing { fallback.cloned().unwrap_or_else(|| Item::of("")) } else { input })
}

fn mandatory(frame: &Frame, input: Item, args: &Args) -> Result<Item> {
    let [message] = args.bind(["msg"])?;
    let Item::Undefined(cause) = input.sound()? else { return Ok(input) };
    let name = cause.subject().and_then(|subject| match subject {
        Subject::Variable(name) => Some(format!("'{name}'")),
        Subject::Attribute(key) => Some(key.clone()),
        Subject::ResultOf(_) => None,
    });
    Err(Error::new(match (message.filter(|message| !message.is_none()), name) {
        (Some(message), _) => frame.text(message)?.to_string(),
        (None, Some(name)) => format!("Mandatory variable {name} not defined."),
        (None, None) => format!("Mandatory variable not defined: {cause}"),
    }))
}

fn ternary(_: &Frame, input: Item, args: &Args) -> Result<Item> {
    let [if_true, if_false, if_none] = args.bind(["true_val", "false_val", "none_val"])?;
    let (if_true, if_false) = (required(if_true, "true_val")?, required(if_false, "false_val")?);
    Ok(match if_none.filter(|if_none| input.is_none() && !if_none.is_none()) {
        Some(if_none) => if_none.clone(),
        None => if input.truth()? { if_true } else { if_false }.clone(),
    })
}

fn extract(frame: &Frame, key: Item, args: &Args) -> Result<Item> {
    let [container, more] = args.bind(["container", "morekeys"])?;
    let found = frame.get(required(container, "container")?, &frame.value(&key)?)?;
    match more {
        Some(more) => follow(frame, found, frame.value(more)?.as_items()),
        None => Ok(found),
    }
}

/// Unlike a dot, this does not find what a mapping holds.
fn attr(frame: &Frame, input: Item, args: &Args) -> Result<Item> {
    let [name] = args.bind(["name"])?;
    let name = frame.value(required(name, "name")?)?;
    frame.get(if input.is_mapping() { &Item::NONE } else { &input }, &name)
}

fn follow(frame: &Frame, start: Item, path: &[Value]) -> Result<Item> {
    path.iter().try_fold(start, |item, key| frame.get(&item, key))
}

/// `a.0.b` as its keys.
fn path_of(attribute: Value) -> Vec<Value> {
    let key = |part: &str| part.parse::<u32>().map_or_else(|_| Value::from(part), Value::from);
    attribute.as_str().map(|path| path.split('.').map(key).collect()).unwrap_or_else(|| vec![attribute])
}

/// Jinja takes anything false for an empty sequence here.
fn sequence(frame: &Frame, input: &Item) -> Result<Vec<Item>> {
    let items = if input.truth()? { frame.iterate(input)? } else { Vec::new() };
    limits::charge(items.len() * 4)?;
    Ok(items)
}

fn map(frame: &Frame, input: Item, args: &Args) -> Result<Item> {
    let items = sequence(frame, &input)?.into_iter();
    let mapped: Result<Vec<Item>> = if let Some((name, rest)) = args.positional.split_first() {
        let filter = super::Filter::named(&frame.text(name)?, frame.scope.environment());
        let args = Args { positional: rest.to_vec(), named: args.named.clone() };
        items.map(|item| filter.apply(frame, item, &args)).collect()
    } else {
        let [attribute, fallback] = args.bind(["attribute", "default"])?;
        let path = path_of(frame.value(required(attribute, "attribute")?)?);
        let fallback = fallback.filter(|fallback| !fallback.is_none());
        let or_fallback = |found: Item| match fallback {
            Some(fallback) if !found.is_defined() => fallback.clone(),
            _ => found,
        };
        items.map(|item| follow(frame, item, &path).map(or_fallback)).collect()
    };
    Ok(frame.list(mapped?))
}

fn choose(frame: &Frame, input: &Item, args: &Args, by_attribute: bool, wanted: bool) -> Result<Item> {
    let mut positional = args.positional.iter();
    let path = match by_attribute {
        true => path_of(frame.value(required(positional.next(), "attribute")?)?),
        false => Vec::new(),
    };
    let test = positional
        .next()
        .map(|name| frame.text(name))
        .transpose()?
        .map(|name| Test::named(&name, frame.scope.environment()));
    let args = Args { positional: positional.cloned().collect(), named: args.named.clone() };
    let items = sequence(frame, input)?;
    let passes = match &test {
        Some(test) if !items.is_empty() => test.with(frame, &args)?,
        _ => Box::new(Item::truth),
    };
    let mut chosen = Vec::new();
    for item in items {
        let verdict = if by_attribute { passes(&follow(frame, item.clone(), &path)?) } else { passes(&item) };
        if verdict? == wanted {
            chosen.push(item);
        }
    }
    Ok(frame.list(chosen))
}
