//! `list + [item]` without a copy of the list, so that a loop which adds to one takes time in step with its items.

use fleetplay_value::{List, Map, Result, Value};

use super::frame::Frame;
use super::item::{Item, is_template};
use super::{limits, omit};

/// A shorter list is as quickly copied.
const SHORTEST: usize = 16;
/// Deeper data goes the usual way, where its depth is watched.
const DEEPEST: usize = 32;

/// `None` if either side has something that is yet to be rendered.
pub fn joined(frame: &Frame, left: &Item, right: &Item) -> Option<Item> {
    let Some(whole @ Value::List(first)) = left.outline().filter(|_| !frame.mutable) else { return None };
    if first.len() < SHORTEST || matches!(right, Item::Tuple(_)) {
        return None;
    }
    let rest = as_data(right, 0)?;
    let height = finished_height(whole, 0)?.max(finished_height(&rest, 0)?);
    Some(Item::of(List::joined(first.clone(), rest.as_list()?.to_vec(), height)))
}

/// Whether a walk through the value can be spared. It fails where that walk would have gone too deep.
pub fn is_finished(value: &Value) -> Result<bool> {
    let Value::List(list) = value else { return Ok(false) };
    list.finished_height().map_or(Ok(false), |height| limits::check_height(height).map(|()| true))
}

/// Whether a render would leave all of it as it is. Far quicker than that render.
pub fn is_plain(value: &Value) -> bool {
    finished_height(value, 0).is_some()
}

fn as_data(item: &Item, depth: usize) -> Option<Value> {
    match item {
        _ if depth > DEEPEST => None,
        Item::List(items) => items.lock().clone().iter().map(|item| as_data(item, depth + 1)).collect(),
        Item::Dict(entries) => {
            let entry = |(key, item): (Value, Item)| Some((key, as_data(&item, depth + 1)?));
            let entries = entries.lock().clone();
            entries.into_iter().map(entry).collect::<Option<Map>>().map(Value::from)
        }
        _ => item.outline().cloned(),
    }
}

fn finished_height(value: &Value, depth: usize) -> Option<usize> {
    let above = |children: &mut dyn Iterator<Item = &Value>| {
        children.map(|child| finished_height(child, depth + 1)).try_fold(1, |most, height| Some(most.max(height? + 1)))
    };
    match value {
        _ if depth > DEEPEST => None,
        Value::List(items) => items.finished_height().or_else(|| above(&mut items.iter())),
        Value::Map(map) => above(&mut map.keys().chain(map.values())),
        Value::Str(text) => (!is_template(text) && !omit::is_placeholder(value)).then_some(0),
        Value::Vaulted(_) | Value::Omit | Value::Undefined(_) | Value::NotKnownYet(_) => None,
        _ => Some(0),
    }
}
