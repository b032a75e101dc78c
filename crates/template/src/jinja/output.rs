//! What becomes of the value that a template, a macro or a `set` block puts out.

use fleetplay_context::compat::{Behaviour, Compat};
use fleetplay_value::{Result, Text, Value, literal};

use super::frame::Frame;
use super::item::Item;

/// The filters whose text older releases never take for data.
pub const VERBATIM_FILTERS: &[&str] = &["string", "to_json", "to_nice_json", "to_yaml", "to_nice_yaml"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// From 2.19 on, a single value keeps its type.
    Typed,
    /// Up to 2.18, in a file for the `template` module.
    Text,
    /// Up to 2.18: text, unless it spells a list, a mapping or a boolean.
    TextOrData,
    /// Up to 2.18 with `jinja2_native`: text that spells any literal becomes it.
    Literal,
}

impl Output {
    pub fn of(level: Compat, may_be_data: bool) -> Self {
        match (level.has(Behaviour::TextResults), may_be_data && level.has(Behaviour::TextAsData)) {
            (false, _) => Self::Typed,
            (true, false) => Self::Text,
            (true, true) if level.jinja2_native => Self::Literal,
            (true, true) => Self::TextOrData,
        }
    }

    /// Text is parsed, never evaluated, and the strings in the data are inert.
    pub fn shape(self, frame: &Frame, item: Item) -> Result<Item> {
        let is_data = item.is_mapping() || (item.is_list() && !matches!(item, Item::Tuple(_)));
        let text = match (self, &item) {
            (Self::Typed, _) | (_, Item::Undefined(_) | Item::Sealed(..) | Item::Data(Value::Omit)) => return Ok(item),
            (_, Item::Data(Value::Str(text))) if text.is_verbatim() => return Ok(item),
            (_, Item::Data(Value::Str(text))) => text.clone(),
            (Self::Literal, _) => return Ok(item),
            (Self::TextOrData, _) if is_data => return Ok(item),
            (_, Item::Data(Value::Null)) => "".into(),
            _ => frame.text(&item)?,
        };
        Ok(Item::Data(self.data_in(&text).unwrap_or_else(|| text.into())))
    }

    fn data_in(self, text: &Text) -> Option<Value> {
        match self {
            Self::TextOrData if text.starts_with(['[', '{']) || matches!(text.as_str(), "True" | "False") => {
                literal::parse_with_json(&text.inert())
            }
            Self::Literal if !text.starts_with([' ', '\t']) => {
                literal::parse(&text.inert()).filter(|value| value.as_str().is_none())
            }
            _ => None,
        }
    }
}
