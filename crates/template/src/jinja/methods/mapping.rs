//! The methods of dicts, which `hostvars` and `vars` have too.

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Result};

use crate::jinja::args::{Args, required};
use crate::jinja::frame::{Frame, check_depth};
use crate::jinja::globals::entries_of;
use crate::jinja::item::{Entries, Item, Shared};

pub fn call(frame: &Frame, mapping: &Item, name: &str, args: &Args) -> Result<Option<Item>> {
    if matches!(name, "iteritems" | "iterkeys" | "itervalues" | "has_key")
        && !frame.scope.has(Behaviour::Python2Methods)
    {
        return Err(Error::new("only Python 2 had this method")
            .with_hint("write `.items()`, `.keys()`, `.values()` or `key in mapping`, or run with --legacy"));
    }
    let name = name.strip_prefix("iter").unwrap_or(name);
    Ok(Some(match name {
        "keys" => frame.list(frame.iterate(mapping)?),
        "values" => frame.list(defined_entries(frame, mapping)?.into_values().collect()),
        "items" => pairs(frame, mapping)?,
        "copy" => frame.dict(frame.unforced_entries(mapping)?),
        "get" => {
            let [key, fallback] = args.bind(["key", "default"])?;
            frame
                .entry(mapping, &frame.key(required(key, "key")?)?)?
                .or_else(|| fallback.cloned())
                .unwrap_or(Item::NONE)
        }
        "has_key" => Item::of(frame.has_key(mapping, &frame.key(required(args.bind(["key"])?[0], "key")?)?)?),
        _ => match mapping.clone().thawed() {
            Item::Dict(entries) => return change(frame, &entries, name, args),
            _ => return Ok(None),
        },
    }))
}

pub fn pairs(frame: &Frame, mapping: &Item) -> Result<Item> {
    let pair = |(key, item)| Item::pair(Item::Data(key), frame.held(item));
    Ok(Item::list(defined_entries(frame, mapping)?.into_iter().map(pair).collect()))
}

fn defined_entries(frame: &Frame, mapping: &Item) -> Result<Entries> {
    let entries = frame.entries(mapping)?;
    if !matches!(mapping, Item::Host(_) | Item::Variables(_)) {
        entries.values().try_for_each(|item| item.defined().map(drop))?;
    }
    Ok(entries)
}

fn change(frame: &Frame, entries: &Shared<Entries>, name: &str, args: &Args) -> Result<Option<Item>> {
    Ok(Some(match name {
        "update" => {
            let new = entries_of(frame, args)?;
            new.values().try_for_each(check_depth)?;
            entries.lock().extend(new);
            Item::NONE
        }
        "__setitem__" if frame.scope.has(Behaviour::SetItemMethod) => {
            let [key, value] = args.bind(["key", "value"])?;
            let (key, value) = (frame.key(required(key, "key")?)?, required(value, "value")?);
            check_depth(value)?;
            entries.lock().insert(key, value.clone());
            Item::NONE
        }
        "setdefault" => {
            let [key, fallback] = args.bind(["key", "default"])?;
            let (key, fallback) = (frame.key(required(key, "key")?)?, fallback.cloned().unwrap_or(Item::NONE));
            check_depth(&fallback)?;
            entries.lock().entry(key.clone()).or_insert(fallback);
            frame.get(&Item::Dict(entries.clone()), &key)?
        }
        "pop" => {
            let [key, fallback] = args.bind(["key", "default"])?;
            let key = frame.key(required(key, "key")?)?;
            let item = entries.lock().shift_remove(&key).or_else(|| fallback.cloned());
            frame.force(item.ok_or_else(|| Error::new(format!("there is no key {}", key.repr())))?)?
        }
        "popitem" => {
            let (key, item) = entries.lock().pop().ok_or_else(|| Error::new("the dictionary is empty"))?;
            Item::pair(Item::Data(key), frame.force(item)?)
        }
        "clear" => {
            entries.lock().clear();
            Item::NONE
        }
        _ => return Ok(None),
    }))
}
