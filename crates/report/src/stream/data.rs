//! Names, times and results as JSON, written without being copied.

use std::sync::Arc;
use std::time::Duration;

use fleetplay_value::{Map, Text, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub struct Name(pub Text);

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(from)?.into()))
    }
}

/// To the millisecond.
#[derive(Clone, Copy, Default)]
pub struct Seconds(pub Duration);

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(self.0.as_millis() as f64 / 1000.0)
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // Far beyond any run, and safe to add to a clock.
        const LONGEST: f64 = 1e9;
        Ok(Self(Duration::from_millis((f64::deserialize(from)?.clamp(0.0, LONGEST) * 1000.0).round() as u64)))
    }
}

pub struct Data(pub Value);

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Borrowed(&self.0).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(serde_json::Value::deserialize(from)?.into()))
    }
}

/// For a field in which null is a value, such as a loop's item.
pub fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Data>, D::Error> {
    Data::deserialize(from).map(Some)
}

/// Some of the fields of a result.
pub struct Fields {
    pub all: Arc<Map>,
    pub keeps: fn(&str) -> bool,
}

impl Fields {
    fn kept(&self) -> impl Iterator<Item = (&str, &Value)> {
        let named = self.all.iter().filter_map(|(name, value)| Some((name.as_str()?, value)));
        named.filter(|(name, _)| (self.keeps)(name))
    }

    pub fn is_empty(&self) -> bool {
        self.kept().next().is_none()
    }
}

impl Default for Fields {
    fn default() -> Self {
        Self { all: Arc::default(), keeps: |_| true }
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.kept().map(|(name, value)| (name, Borrowed(value))))
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self { all: Arc::new(serde_json::Map::deserialize(from)?.into()), keeps: |_| true })
    }
}

struct Borrowed<'a>(&'a Value);

impl Serialize for Borrowed<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Str(text) => to.serialize_str(text),
            Value::List(items) => to.collect_seq(items.iter().map(Borrowed)),
            Value::Map(map) if map.keys().all(|key| key.as_str().is_some()) => {
                to.collect_map(map.iter().map(|(key, value)| (Borrowed(key), Borrowed(value))))
            }
            other => other.to_json().serialize(to),
        }
    }
}
