//! The methods of lists and tuples.

use fleetplay_value::{Error, Result};

use crate::jinja::access::position;
use crate::jinja::args::{Args, integer, required};
use crate::jinja::frame::{Frame, check_depth};
use crate::jinja::item::{Item, Shared};
use crate::jinja::limits;
use crate::jinja::operators::{equal, find};

pub fn call(frame: &Frame, list: &Item, name: &str, args: &Args) -> Result<Option<Item>> {
    Ok(Some(match name {
        "index" => Item::of(index(frame, list, args)?),
        "count" => {
            let (items, wanted) = (frame.iterate(list)?, only(args)?);
            Item::of(items.iter().map(|item| equal(frame, item, wanted).map(usize::from)).sum::<Result<usize>>()?)
        }
        "copy" => frame.list(frame.unforced(list)?),
        _ => match list.clone().thawed() {
            Item::List(items) => return change(frame, &items, name, args),
            _ => return Ok(None),
        },
    }))
}

fn only(args: &Args) -> Result<&Item> {
    required(args.bind(["value"])?[0], "value")
}

fn index(frame: &Frame, list: &Item, args: &Args) -> Result<usize> {
    let [wanted, start, stop] = args.bind(["value", "start", "stop"])?;
    let (wanted, start) = (required(wanted, "value")?, integer(start)?);
    let skipped = frame.slice(list, [None, start.or(Some(0)), None])?.len().unwrap_or(0);
    match find(frame, &frame.slice(list, [start, integer(stop)?, None])?, wanted)? {
        Some(at) => Ok(skipped + at),
        None => Err(Error::new(format!("{} is not in list", frame.value(wanted)?.repr()))),
    }
}

fn change(frame: &Frame, items: &Shared<Vec<Item>>, name: &str, args: &Args) -> Result<Option<Item>> {
    let list = Item::List(items.clone());
    let len = items.lock().len();
    match name {
        "append" => add(items, len, vec![only(args)?.clone()])?,
        "extend" => add(items, len, frame.unforced(only(args)?)?)?,
        "insert" => {
            let [at, item] = args.bind(["index", "value"])?;
            let at = integer(at)?.unwrap_or(0);
            let at = position(at, len).unwrap_or(if at < 0 { 0 } else { len });
            add(items, at, vec![required(item, "value")?.clone()])?;
        }
        "remove" => {
            let at = find(frame, &list, only(args)?)?.ok_or_else(|| Error::new("the value is not in the list"))?;
            items.lock().remove(at);
        }
        "pop" => {
            let at = position(integer(args.bind(["index"])?[0])?.unwrap_or(-1), len);
            let at = at.ok_or_else(|| Error::new("the list is empty or the index is out of range"))?;
            let item = items.lock().remove(at);
            return frame.force(item).map(Some);
        }
        "clear" => items.lock().clear(),
        "reverse" => items.lock().reverse(),
        "sort" => {
            let is_reversed = args.bind(["reverse"])?[0].map_or(Ok(false), Item::truth)?;
            let keyed = frame.iterate(&list)?.into_iter().map(|item| Ok((frame.value(&item)?, item)));
            let sorted = crate::filters::items::sorted(keyed.collect::<Result<_>>()?, is_reversed)?;
            *items.lock() = sorted.into_iter().map(|(_, item)| item).collect();
        }
        _ => return Ok(None),
    }
    Ok(Some(Item::NONE))
}

fn add(items: &Shared<Vec<Item>>, at: usize, new: Vec<Item>) -> Result<()> {
    new.iter().try_for_each(check_depth)?;
    let mut items = items.lock();
    limits::check_items(items.len() + new.len())?;
    limits::charge(new.len() + (items.len() - at) / 8)?;
    items.splice(at..at, new);
    Ok(())
}
