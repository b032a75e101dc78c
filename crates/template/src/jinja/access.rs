//! Reaching into items: attributes, subscripts, slices and iteration. What comes out is never a lazy string.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fleetplay_value::{Error, Result, Value};

use super::frame::Frame;
use super::item::{Entries, Item, Shared};
use super::{Scope, filter_cache, limits, methods};

impl Frame {
    /// `item.name` and `item[key]` alike.
    pub fn get(&self, item: &Item, key: &Value) -> Result<Item> {
        let found = match (item, key) {
            (Item::Undefined(_) | Item::Sealed(..), _) => return Ok(item.clone()),
            (Item::Namespace(entries), _) => self.stored(entries, key)?,
            (Item::Cycler(cycler), Value::Str(name)) if name.as_str() == "current" => {
                cycler.0.get(cycler.1.load(Ordering::Relaxed)).cloned()
            }
            (Item::Data(Value::Time(time)), Value::Str(name)) => methods::time::attribute(time, name).map(Item::Data),
            (Item::Tuple(items), Value::Str(name)) if let Some(at) = methods::time::tuple_field(items.len(), name) => {
                Some(items[at].clone())
            }
            _ if item.is_mapping() => self.entry(item, key)?,
            (_, Value::Int(_) | Value::Bool(_)) => self.element(item, key.to_int().unwrap_or_default())?,
            // The pairs that `groupby` makes have these names for their halves.
            (_, Value::Str(name)) if item.is_list() && item.len() == Some(2) => match name.as_str() {
                "grouper" => self.element(item, 0)?,
                "list" => self.element(item, 1)?,
                _ => None,
            },
            _ => None,
        };
        Ok(found.unwrap_or_else(|| missing(&self.scope, item, key)))
    }

    /// What a mapping holds under `key`.
    pub fn entry(&self, mapping: &Item, key: &Value) -> Result<Option<Item>> {
        match (mapping, key.as_str()) {
            (Item::Dict(entries), _) => self.stored(entries, key),
            (Item::Hosts(scope), Some(name)) => Ok(scope.variables().of_host(name).map(Scope::new).map(Item::Host)),
            (Item::Host(_), Some("hostvars" | "vars" | "omit")) => Ok(None),
            (Item::Host(scope) | Item::Variables(scope), Some(name)) => self.variable_of(scope, name),
            _ => {
                let child = mapping.outline().and_then(Value::as_map).and_then(|map| map.get_by(key));
                child.map(|child| self.force(mapping.child(child))).transpose()
            }
        }
    }

    /// Whether a mapping has `key`, without rendering its value.
    pub fn has_key(&self, mapping: &Item, key: &Value) -> Result<bool> {
        Ok(match (mapping, key.as_str()) {
            (Item::Dict(entries), _) => entries.lock().contains_key(key),
            (Item::Hosts(scope), Some(name)) => scope.variables().of_host(name).is_some(),
            (Item::Variables(_), Some("hostvars")) => true,
            (Item::Host(scope) | Item::Variables(scope), Some(name)) => {
                filter_cache::note_read(name);
                scope.variables().get(name)?.is_some()
            }
            _ => mapping.outline().and_then(Value::as_map).is_some_and(|map| map.get_by(key).is_some()),
        })
    }

    pub fn entries(&self, mapping: &Item) -> Result<Entries> {
        let keys = mapping.keys().unwrap_or_default();
        limits::charge(keys.len())?;
        let entry = |key: Value| self.entry(mapping, &key).map(|found| (key, found.unwrap_or(Item::NONE)));
        keys.into_iter().map(entry).collect()
    }

    /// A mapping's entries, rendered no further than they are.
    pub fn unforced_entries(&self, mapping: &Item) -> Result<Entries> {
        match mapping.clone().thawed() {
            Item::Dict(entries) if !(self.mutable && matches!(mapping, Item::Dict(_))) => Ok(entries.lock().clone()),
            _ => self.entries(mapping),
        }
    }

    fn stored(&self, entries: &Shared<Entries>, key: &Value) -> Result<Option<Item>> {
        let Some(child) = entries.lock().get(key).cloned() else { return Ok(None) };
        self.kept(child, |child| drop(entries.lock().insert(key.clone(), child))).map(Some)
    }

    /// A child of a changeable container goes back into it as it came out, so that changes to it last.
    fn kept(&self, child: Item, put_back: impl FnOnce(Item)) -> Result<Item> {
        let is_thawable = matches!(child, Item::Lazy(..) | Item::Data(Value::List(_) | Value::Map(_)));
        let child = self.force(child)?;
        if !(self.mutable && is_thawable) {
            return Ok(child);
        }
        let child = child.thawed();
        put_back(child.clone());
        Ok(child)
    }

    /// A negative index counts from the end.
    pub fn element(&self, sequence: &Item, index: i64) -> Result<Option<Item>> {
        let Some(at) = sequence.len().and_then(|len| position(index, len)) else { return Ok(None) };
        match (sequence, sequence.outline()) {
            (Item::Tuple(items), _) => Ok(Some(items[at].clone())),
            (Item::List(items), _) => {
                let child = items.lock()[at].clone();
                self.kept(child, |child| items.lock()[at] = child).map(Some)
            }
            (_, Some(Value::List(items))) => self.force(sequence.child(&items[at])).map(Some),
            (_, Some(Value::Str(text))) => Ok(text.chars().nth(at).map(|letter| Item::of(letter.to_string()))),
            _ => Ok(None),
        }
    }

    /// Python's `iter()`.
    pub fn iterate(&self, item: &Item) -> Result<Vec<Item>> {
        let items: Vec<Item> = match (item.defined()?, item.outline()) {
            (Item::Blank, _) => Vec::new(),
            (Item::Tuple(items), _) => items.to_vec(),
            (Item::List(shared), _) => {
                let items = shared.lock().clone().into_iter().enumerate();
                items.map(|(at, child)| self.kept(child, |child| shared.lock()[at] = child)).collect::<Result<_>>()?
            }
            (_, Some(Value::List(values))) => {
                let mut items = Vec::with_capacity(values.len());
                for value in values.iter() {
                    items.push(self.force(item.child(value))?);
                }
                items
            }
            (_, Some(Value::Str(text))) => {
                limits::allow_items(text.len())?;
                text.chars().map(|letter| Item::of(letter.to_string())).collect()
            }
            _ => match item.keys() {
                Some(keys) => keys.into_iter().map(Item::Data).collect(),
                None => return Err(Error::new(format!("'{}' object is not iterable", item.type_name()))),
            },
        };
        limits::charge(items.len())?;
        Ok(items)
    }

    /// A list's items, rendered no further than they are.
    pub fn unforced(&self, list: &Item) -> Result<Vec<Item>> {
        match list.outline() {
            Some(Value::List(values)) => Ok(values.iter().map(|value| list.child(value)).collect()),
            _ => self.iterate(list),
        }
    }

    /// A list of these items: plain data if it can be, which filters then take without a copy.
    pub fn list(&self, items: Vec<Item>) -> Item {
        if self.mutable || !items.iter().all(|item| matches!(item, Item::Data(_))) {
            return Item::list(items);
        }
        let data = |item| if let Item::Data(value) = item { value } else { Value::Null };
        Item::Data(items.into_iter().map(data).collect())
    }

    /// The item as the key of a mapping.
    pub fn key(&self, item: &Item) -> Result<Value> {
        if item.is_mapping() || (item.is_list() && !matches!(item, Item::Tuple(_))) {
            return Err(Error::new(format!("unhashable type: '{}'", item.type_name())));
        }
        self.value(item)
    }

    pub fn dict(&self, entries: Entries) -> Item {
        Item::Dict(Shared::new(entries))
    }

    pub fn slice(&self, item: &Item, bounds: [Option<i64>; 3]) -> Result<Item> {
        if let Some(text) = item.as_str() {
            let letters: Vec<char> = text.chars().collect();
            return Ok(Item::of(indices(bounds, letters.len())?.map(|at| letters[at]).collect::<String>()));
        }
        if !item.is_list() {
            return Ok(match item {
                Item::Undefined(_) | Item::Sealed(..) => item.clone(),
                _ => return Err(Error::new(format!("'{}' object cannot be sliced", item.type_name()))),
            });
        }
        let items = self.unforced(item)?;
        let chosen = indices(bounds, items.len())?.map(|at| items[at].clone());
        Ok(if let Item::Tuple(_) = item { Item::Tuple(chosen.collect()) } else { self.list(chosen.collect()) })
    }
}

fn missing(scope: &Scope, item: &Item, key: &Value) -> Item {
    if let Some(name) = key.as_text().filter(|name| methods::exists(item, name)) {
        return Item::Method(Arc::new((item.clone(), name.clone())));
    }
    match item {
        Item::Hosts(_) => Item::undefined(format!("hostvars[{}]", key.repr())),
        _ if item.is_list() && matches!(key, Value::Int(_)) => {
            Item::undefined(format!("{} object has no element {key}", item.type_name()))
        }
        _ => {
            let error = crate::filters::items::no_attribute(item.type_name(), key);
            Item::Undefined(super::hints::for_attribute(error, scope, item, key))
        }
    }
}

pub fn position(index: i64, len: usize) -> Option<usize> {
    let at = if index < 0 { index.checked_add(len as i64)? } else { index };
    usize::try_from(at).ok().filter(|at| *at < len)
}

/// The positions that `[start:stop:step]` picks.
pub fn indices([start, stop, step]: [Option<i64>; 3], len: usize) -> Result<impl Iterator<Item = usize>> {
    let (len, step) = (len as i64, step.unwrap_or(1));
    if step == 0 {
        return Err(Error::new("slice step cannot be zero"));
    }
    let (low, high) = if step < 0 { (-1, len - 1) } else { (0, len) };
    let clamp = |bound: i64| if bound < 0 { bound + len } else { bound }.clamp(low, high);
    let (first, end) = if step < 0 { (high, low) } else { (low, high) };
    let (first, end) = (start.map_or(first, clamp), stop.map_or(end, clamp));
    let positions = std::iter::successors(Some(first), move |at| at.checked_add(step));
    Ok(positions.take_while(move |at| if step < 0 { *at > end } else { *at < end }).map(|at| at as usize))
}
