//! Python's `json.dumps`.

use std::fmt::Write;

use fleetplay_value::{Error, Result, Text, Time, Value};

use crate::filters::{items, limits};

pub struct Style {
    /// One level of indentation. Without one, all goes on a single line.
    pub margin: Option<String>,
    pub comma: Text,
    pub colon: Text,
    pub sort_keys: bool,
    /// Whether the key 10 goes before 9.
    pub sort_as_text: bool,
    pub ascii: bool,
    pub allow_nan: bool,
}

impl Style {
    pub fn indented(margin: Option<String>) -> Self {
        let comma = if margin.is_some() { "," } else { ", " }.into();
        Self { margin, comma, colon: ": ".into(), sort_keys: false, sort_as_text: true, ascii: true, allow_nan: true }
    }

    pub fn write(&self, value: &Value) -> Result<String> {
        let mut text = String::new();
        self.value(value, 0, &mut text)?;
        Ok(text)
    }

    fn value(&self, value: &Value, depth: usize, out: &mut String) -> Result<()> {
        match value {
            Value::Str(text) | Value::Vaulted(text) => self.string(text, out),
            Value::Time(time) if !matches!(**time, Time::Delta(_)) => self.string(&time.iso(), out),
            Value::List(items) => self.members(['[', ']'], items.iter().map(|item| (None, item)), depth, out)?,
            Value::Map(map) => {
                let name = |key: &Value| match key {
                    Value::Str(_) | Value::Time(_) => Ok(key.clone()),
                    _ if self.sort_as_text => self.bare(key).map(Value::from),
                    _ => Ok(key.clone()),
                };
                let entries = map.iter().map(|(key, item)| Ok((name(key)?, item))).collect::<Result<_>>()?;
                let entries = if self.sort_keys { items::sorted(entries, false)? } else { entries };
                self.members(['{', '}'], entries.iter().map(|(key, item)| (Some(key), *item)), depth, out)?;
            }
            bare => out.push_str(&self.bare(bare)?),
        }
        Ok(())
    }

    fn members<'a>(
        &self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'a Value>, &'a Value)>,
        depth: usize,
        out: &mut String,
    ) -> Result<()> {
        out.push(open);
        let start = out.len();
        for (key, item) in members {
            if out.len() > start {
                out.push_str(&self.comma);
            }
            self.new_line(depth + 1, out)?;
            match key {
                None => {}
                Some(key @ (Value::Str(_) | Value::Time(_))) => self.value(key, depth, out)?,
                Some(key) => self.string(&self.bare(key)?, out),
            }
            out.push_str(key.map_or("", |_| &self.colon));
            self.value(item, depth + 1, out)?;
        }
        if out.len() > start {
            self.new_line(depth, out)?;
        }
        out.push(close);
        Ok(())
    }

    fn new_line(&self, depth: usize, out: &mut String) -> Result<()> {
        limits::bytes(out.len())?;
        if let Some(margin) = &self.margin {
            out.push('\n');
            out.extend(std::iter::repeat_n(margin.as_str(), depth));
        }
        Ok(())
    }

    /// What is written without quotes or brackets.
    fn bare(&self, value: &Value) -> Result<String> {
        Ok(match value {
            Value::Null => "null".to_owned(),
            Value::Bool(flag) => flag.to_string(),
            Value::Float(number) if !number.is_finite() => match self.allow_nan {
                true => number.to_string().replace("inf", "Infinity"),
                false => return Err(Error::new("Out of range float values are not JSON compliant")),
            },
            Value::Int(_) | Value::Big(_) | Value::Float(_) => value.to_string(),
            other => return Err(Error::new(format!("Object of type {} is not JSON serializable", other.type_name()))),
        })
    }

    fn string(&self, text: &str, out: &mut String) {
        out.push('"');
        for letter in text.chars() {
            match letter {
                '"' | '\\' => out.extend(['\\', letter]),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                '\x08' => out.push_str("\\b"),
                '\x0c' => out.push_str("\\f"),
                _ if letter < ' ' || self.ascii && letter > '~' => {
                    for unit in letter.encode_utf16(&mut [0; 2]) {
                        let _ = write!(out, "\\u{unit:04x}");
                    }
                }
                _ => out.push(letter),
            }
        }
        out.push('"');
    }
}
