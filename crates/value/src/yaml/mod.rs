//! YAML 1.1 to values that remember their place.

mod build;
mod events;
mod mistakes;
mod scalar;
#[cfg(test)]
mod tests;
mod timestamp;

use std::path::Path;
use std::sync::Arc;

use crate::ansible_json;
use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::value::Value;
use build::Builder;

pub use timestamp::parse as parse_timestamp;

pub use scalar::resolve as resolve_plain;

/// Hears of a mapping's entries as they are read, and so also of those before a mistake.
pub trait Observer {
    fn entry(&self, _key: &Value, _value: &Value) {}

    /// An error ends the reading. Otherwise the last value counts.
    fn duplicate_key(&self, _found: Error) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {}

pub fn parse_authored(text: &str, file: Arc<Path>, observer: &dyn Observer) -> Result<Value> {
    // JSON is not quite YAML 1.1: it has `1e3`, tabs, and pairs of `\u` escapes.
    match serde_json::from_str(text) {
        Ok(json) => Ok(ansible_json::read(json, Some(&Origin { file, line: 1, column: 1 }))),
        Err(_) => Builder::new(text, Some(file), observer).single_document(),
    }
}

pub fn parse_inert(text: &str) -> Result<Value> {
    Builder::new(text, None, &()).single_document()
}

pub fn parse_all_inert(text: &str) -> Result<Vec<Value>> {
    Builder::new(text, None, &()).all_documents()
}
