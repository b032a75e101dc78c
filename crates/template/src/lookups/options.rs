//! The options of a lookup: its named arguments, and those that some take as `name=value` inside a term.

use fleetplay_value::{Error, Map, Result, Text, Value, key_value};

/// As in Ansible, a named argument that a lookup does not know is passed over.
#[derive(Clone)]
pub struct Options(Map);

impl From<Map> for Options {
    fn from(named: Map) -> Self {
        Self(named)
    }
}

impl Options {
    pub fn all(&self) -> &Map {
        &self.0
    }

    /// The value, unless it is None.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(Value::to_string)
    }

    pub fn text_or(&self, name: &str, default: &str) -> String {
        self.text(name).unwrap_or_else(|| default.to_owned())
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, |value| value.to_bool() == Some(true))
    }

    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        let whole = |value: &Value| {
            value
                .to_int()
                .ok_or_else(|| Error::new(format!("`{name}` has an invalid value: {} is not an integer", value.repr())))
        };
        self.get(name).map(whole).transpose()
    }

    /// These options with a term's own laid over them.
    pub fn with_inline(&self, inline: Map, known: &[&str]) -> Result<Self> {
        if let Some(name) = inline.keys().map(Value::to_string).find(|name| !known.contains(&name.as_str())) {
            return Err(Error::new(format!("{name} is not a valid option")).suggesting(&name, known.iter().copied()));
        }
        let mut all = self.0.clone();
        all.extend(inline);
        Ok(Self(all))
    }
}

pub fn text_of(term: &Value) -> Result<&str> {
    term.as_str()
        .ok_or_else(|| Error::new(format!("each term must be a string, but one is of type {}", term.type_name())))
}

/// The free text of a term, and its `name=value` words.
pub fn split_term(term: &str) -> Result<(Option<String>, Map)> {
    let mut inline = key_value::parse(&Text::from(term), false)?;
    Ok((inline.remove("_raw_params").map(|free| free.to_string()), inline))
}
