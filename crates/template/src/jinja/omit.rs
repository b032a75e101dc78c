//! `omit` as the text that it was up to 2.18. It is text only within a render, and a value again outside.

use std::sync::LazyLock;

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Result, Value};

use super::Scope;
use super::frame::rewrite;

/// Random, so that no host can have an argument left out.
static PLACEHOLDER: LazyLock<Value> =
    LazyLock::new(|| format!("__omit_place_holder__{:032x}", rand::random::<u128>()).into());

pub fn is_placeholder(value: &Value) -> bool {
    *value == *PLACEHOLDER
}

impl Scope {
    /// For a value that enters a render.
    pub(super) fn omit_as_text(&self, value: Value) -> Result<Value> {
        if self.has(Behaviour::OmitIsText) { replaced(value, &Value::Omit, &PLACEHOLDER) } else { Ok(value) }
    }

    /// For one that leaves it.
    pub(super) fn omit_as_value(&self, value: Value) -> Result<Value> {
        if self.has(Behaviour::OmitIsText) { replaced(value, &PLACEHOLDER, &Value::Omit) } else { Ok(value) }
    }
}

fn replaced(value: Value, old: &Value, new: &Value) -> Result<Value> {
    fn walk(value: &Value, old: &Value, new: &Value) -> Result<Option<Value>> {
        if value == old { Ok(Some(new.clone())) } else { rewrite(value, |child| walk(child, old, new)) }
    }
    Ok(walk(&value, old, new)?.unwrap_or(value))
}
