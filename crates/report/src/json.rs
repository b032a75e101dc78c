//! JSON as Ansible prints it: sorted keys, Python's spacing and numbers.

use std::fmt::Write;

use fleetplay_value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Line,
    /// A line without spaces after commas.
    Tight,
    Indented,
}

pub fn json_line(value: &Value) -> String {
    dump(value, Layout::Line)
}

pub fn dump(value: &Value, layout: Layout) -> String {
    let mut text = String::new();
    write_value(&mut text, value, layout, 0);
    text
}

fn write_value(text: &mut String, value: &Value, layout: Layout, depth: usize) {
    match value {
        Value::Null => text.push_str("null"),
        Value::Bool(flag) => text.push_str(if *flag { "true" } else { "false" }),
        Value::Float(number) if number.is_nan() => text.push_str("NaN"),
        Value::Float(number) if number.is_infinite() => {
            text.push_str(if *number < 0.0 { "-Infinity" } else { "Infinity" })
        }
        Value::Int(_) | Value::Big(_) | Value::Float(_) => drop(write!(text, "{value}")),
        Value::Time(time) => write_string(text, &time.iso()),
        Value::Omit | Value::Undefined(_) | Value::NotKnownYet(_) => write_string(text, &value.to_string()),
        Value::Str(string) | Value::Vaulted(string) => write_string(text, string),
        Value::List(items) => write_entries(text, ['[', ']'], items.iter().map(|item| (None, item)), layout, depth),
        Value::Map(map) => {
            let mut entries: Vec<_> = map.iter().map(|(key, value)| (Some(key), value)).collect();
            entries.sort_by_key(|(key, _)| key.map(|key| (key.as_str(), key.as_str().map_or(key.to_int(), |_| None))));
            write_entries(text, ['{', '}'], entries.into_iter(), layout, depth);
        }
    }
}

fn write_entries<'a>(
    text: &mut String,
    [open, close]: [char; 2],
    entries: impl ExactSizeIterator<Item = (Option<&'a Value>, &'a Value)>,
    layout: Layout,
    depth: usize,
) {
    let indented = layout == Layout::Indented && entries.len() > 0;
    let new_line = |text: &mut String, depth: usize| {
        if indented {
            text.push('\n');
            text.extend(std::iter::repeat_n("    ", depth));
        }
    };
    text.push(open);
    for (index, (key, value)) in entries.enumerate() {
        if index > 0 {
            text.push_str(if layout == Layout::Line { ", " } else { "," });
        }
        new_line(text, depth + 1);
        if let Some(key) = key {
            match key.as_str() {
                Some(name) => write_string(text, name),
                None => write_string(text, &dump(key, Layout::Line)),
            }
            text.push_str(": ");
        }
        write_value(text, value, layout, depth + 1);
    }
    new_line(text, depth);
    text.push(close);
}

fn write_string(text: &mut String, string: &str) {
    text.push('"');
    for letter in string.chars() {
        match letter {
            '"' | '\\' => text.extend(['\\', letter]),
            '\n' => text.push_str("\\n"),
            '\r' => text.push_str("\\r"),
            '\t' => text.push_str("\\t"),
            '\x08' => text.push_str("\\b"),
            '\x0c' => text.push_str("\\f"),
            _ if letter.is_control() => drop(write!(text, "\\u{:04x}", letter as u32)),
            _ => text.push(letter),
        }
    }
    text.push('"');
}
