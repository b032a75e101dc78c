//! Values on their way to somebody's plugin, and back.

use fleetplay_value::{Error, ErrorKind, Map, Result, Value};

use super::args::Args;
use super::frame::{Frame, Holes};
use super::item::Item;
use crate::filters::Arguments;

impl Frame {
    /// A part that cannot be rendered crosses as such, and fails only a plugin that reads it.
    pub fn for_plugin(&self, item: &Item) -> Result<Value> {
        let value = self.settle(item, &mut Holes::Defer(None))?;
        // A plugin could take it for undefined, and so make a plan guess.
        let mut unknown: Option<Error> = None;
        value.any_part(&mut |part| {
            unknown = part.known().err().filter(|error| error.kind() == ErrorKind::NotKnownYet);
            unknown.is_some()
        });
        unknown.map_or_else(|| self.scope.omit_as_value(value), Err)
    }

    pub fn arguments_for_plugin(&self, args: &Args) -> Result<Arguments> {
        let named = args.named.iter().map(|(name, item)| Ok((name, self.for_plugin(item)?)));
        let positional = args.positional.iter().map(|item| self.for_plugin(item)).collect::<Result<_>>()?;
        Ok(Arguments { positional, named: named.collect::<Result<Map>>()? })
    }

    /// What a plugin gave. Nothing in it is rendered, and an undefined part fails only when it is read.
    pub fn plugin_result(&self, value: Value) -> Result<Item> {
        Ok(self.with_holes(&self.scope.omit_as_text(value)?))
    }

    fn with_holes(&self, value: &Value) -> Item {
        match value {
            Value::Undefined(error) => Item::Undefined(Error::clone(error)),
            _ if !value.any_part(&mut |part| matches!(part, Value::Undefined(_))) => Item::Data(value.clone()),
            Value::Map(map) => self.dict(map.iter().map(|(key, part)| (key.clone(), self.with_holes(part))).collect()),
            _ => Item::list(value.as_items().iter().map(|part| self.with_holes(part)).collect()),
        }
    }
}
