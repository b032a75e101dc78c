//! An ordered mapping. Keys may be any value, as in Python, and are nearly always strings.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::map::MutableKeys;
use indexmap::{Equivalent, IndexMap};

use super::Value;
use crate::origin::Origin;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map(IndexMap<Value, Value, foldhash::fast::RandomState>);

/// Finds a string key without building a `Value`.
struct Name<'a>(&'a str);

impl Hash for Name<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Equivalent<Value> for Name<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self.0)
    }
}

/// What happens when two sources give a mapping the same name: Ansible's `hash_behaviour`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    #[default]
    Replace,
    Deep,
}

impl Merge {
    /// Lays `over` on a layer of variables. Others who hold the layer keep what they had.
    pub fn lay_over(self, layer: &mut Arc<Map>, over: &Map) {
        if !over.is_empty() {
            Arc::make_mut(layer).merge(over, self);
        }
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(&Name(name))
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.0.get_mut(&Name(name))
    }

    pub fn get_by(&self, key: &Value) -> Option<&Value> {
        self.0.get(key)
    }

    /// The key too, since it knows where it was written.
    pub fn get_entry(&self, name: &str) -> Option<(&Value, &Value)> {
        self.0.get_key_value(&Name(name))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(&Name(name))
    }

    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.0.insert(key.into(), value.into())
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(&Name(name))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &Value) -> bool) {
        self.0.retain(|key, value| keep(key, value));
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.iter()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.values()
    }

    /// Where the mapping was written: the place of its first key.
    pub fn origin(&self) -> Option<&Origin> {
        self.keys().find_map(Value::origin)
    }

    /// Lays `over` on top of this mapping.
    pub fn merge(&mut self, over: &Map, how: Merge) {
        for (key, value) in over {
            let Some((_, known, under)) = self.0.get_full_mut2(key) else {
                self.0.insert(key.clone(), value.clone());
                continue;
            };
            // The key tells where the value that counts was written.
            if key.as_str().is_some() {
                *known = key.clone();
            }
            match (how, under, value) {
                (Merge::Deep, Value::Map(under), Value::Map(over)) => Arc::make_mut(under).merge(over, how),
                (_, under, _) => *under = value.clone(),
            }
        }
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        self.0.extend(entries.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// `map! { "changed" => true, "msg" => text }`
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {{
        let mut map = $crate::Map::new();
        $(map.insert($key, $value);)*
        map
    }};
}
