//! Lets `sort(attribute='port')` and its kin move entries of `hostvars` about without a copy of their variables.

use std::sync::Arc;

use fleetplay_value::{Map, Result, Value};
use foldhash::HashMap;

use crate::jinja::args::Args;
use crate::jinja::frame::{Frame, Holes};
use crate::jinja::item::{Item, inert_key};

/// The filter sees a small mapping in the place of each host, which is known again by its address.
pub struct StandIns {
    /// All that the filter's arguments could be naming.
    names: Vec<Value>,
    made: HashMap<usize, (Value, Item)>,
}

impl StandIns {
    pub fn for_call(args: &Args) -> Self {
        // A list here is a path, as `subelements` takes one, or data to pair up, which names nothing.
        const LONGEST_PATH: usize = 8;
        let words = args.all().filter_map(Item::outline).map(Value::as_items).filter(|x| x.len() <= LONGEST_PATH);
        let paths = words.flatten().filter_map(Value::as_str).chain(["key", "value"]);
        Self {
            names: paths.flat_map(|path| path.split(['.', ','])).map(Value::from).collect(),
            made: HashMap::default(),
        }
    }

    pub fn make(&mut self, frame: &Frame, host: &Item) -> Result<Value> {
        let mut variables = Map::new();
        for name in &self.names {
            if let Some(item) = frame.entry(host, name)? {
                variables.insert(name, frame.settle(&item, &mut Holes::Defer(None))?);
            }
        }
        let stand_in = variables.into();
        self.note(&stand_in, host);
        Ok(stand_in)
    }

    /// Also for a whole copy of a container that the template may yet change in place.
    pub fn note(&mut self, stand_in: &Value, item: &Item) {
        self.made.extend(address(stand_in).map(|address| (address, (stand_in.clone(), item.clone()))));
    }

    /// The filter's result with the hosts back in it; `None` if it holds none.
    pub fn restore(&self, frame: &Frame, value: &Value) -> Option<Item> {
        let children = |values: &mut dyn Iterator<Item = &Value>| {
            let restored: Vec<_> = values.map(|value| (value.clone(), self.restore(frame, value))).collect();
            let item = |(value, item): (Value, Option<Item>)| item.unwrap_or_else(|| Item::lazy(&value, &frame.scope));
            restored.iter().any(|(_, item)| item.is_some()).then(|| restored.into_iter().map(item).collect::<Vec<_>>())
        };
        match value {
            _ if self.made.is_empty() => None,
            _ if let Some((_, item)) = address(value).and_then(|address| self.made.get(&address)) => Some(item.clone()),
            Value::Map(map) => {
                let items = children(&mut map.values())?;
                Some(frame.dict(map.keys().map(inert_key).zip(items).collect()))
            }
            Value::List(items) => children(&mut items.iter()).map(Item::list),
            _ => None,
        }
    }
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::List(items) => Some(Arc::as_ptr(items).addr()),
        Value::Map(map) => Some(Arc::as_ptr(map).addr()),
        _ => None,
    }
}
