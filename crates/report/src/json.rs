//! JSON as Ansible prints it: sorted keys, Python's spacing and numbers.

use fleetplay_pycompat::json::{BigInteger, SortKeys, Style};
use fleetplay_value::Value;
use serde::{Serialize, Serializer};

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
    let line = Style { ensure_ascii: false, escape_controls: true, sort_keys: SortKeys::ByValue, ..Style::DEFAULT };
    let style = match layout {
        Layout::Line => line,
        Layout::Tight => Style { separators: Some((",", ": ")), ..line },
        Layout::Indented => Style { indent: Some("    "), ..line },
    };
    style.dumps(&Printed(value)).expect("every value and key has a form, and the style has no limit")
}

/// A result must print whatever it holds, so what JSON lacks becomes text.
struct Printed<'a>(&'a Value);

struct PrintedKey<'a>(&'a Value);

impl Serialize for Printed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Int(number) => serializer.serialize_i64(*number),
            Value::Big(number) => BigInteger(&number.to_string()).serialize(serializer),
            Value::Float(number) => serializer.serialize_f64(*number),
            Value::Time(time) => serializer.serialize_str(&time.iso()),
            Value::Omit | Value::Undefined(_) | Value::NotKnownYet(_) => serializer.collect_str(self.0),
            Value::Str(text) | Value::Vaulted(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items.iter().map(Printed)),
            Value::Map(map) => serializer.collect_map(map.iter().map(|(key, value)| (PrintedKey(key), Printed(value)))),
        }
    }
}

impl Serialize for PrintedKey<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::List(_) | Value::Map(_) => serializer.serialize_str(&json_line(self.0)),
            scalar => Printed(scalar).serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use fleetplay_value::Map;

    use super::*;

    #[test]
    fn what_json_lacks_is_printed_as_text() {
        let list: Value = [1, 2].into_iter().map(Value::Int).collect();
        let map: Map = [(list, Value::Omit), (Value::Int(9), Value::Float(f64::NAN))].into_iter().collect();
        assert_eq!(dump(&map.into(), Layout::Tight), r#"{"9": NaN,"[1, 2]": "<<Omit>>"}"#);
    }
}
