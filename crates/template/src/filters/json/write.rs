//! Values as `json.dumps` takes them.

use fleetplay_pycompat::json::{BigInteger, SortKeys, Style};
use fleetplay_value::{Error, Result, Time, Value};
use serde::ser::{Error as _, Serialize, Serializer};

use crate::filters::{items, limits};

pub fn dumps(value: &Value, style: Style) -> Result<String> {
    // Python refuses to order keys of mixed types, which the writer would accept.
    let sorts_keys = style.sort_keys == SortKeys::ByValue;
    let sort_keys = if sorts_keys { SortKeys::No } else { style.sort_keys };
    let style = Style { sort_keys, most_bytes: limits::MOST_BYTES, ..style };
    style.dumps(&Dumped { value, sorts_keys }).map_err(|error| Error::new(error.to_string()))
}

struct Dumped<'a> {
    value: &'a Value,
    sorts_keys: bool,
}

impl Serialize for Dumped<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let sorts_keys = self.sorts_keys;
        match self.value {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Int(number) => serializer.serialize_i64(*number),
            Value::Big(number) => BigInteger(&number.to_string()).serialize(serializer),
            Value::Float(number) => serializer.serialize_f64(*number),
            Value::Str(text) | Value::Vaulted(text) => serializer.serialize_str(text),
            Value::Time(time) if !matches!(**time, Time::Delta(_)) => serializer.serialize_str(&time.iso()),
            Value::List(items) => serializer.collect_seq(items.iter().map(|value| Dumped { value, sorts_keys })),
            Value::Map(map) => {
                let entries = items::entries(map, sorts_keys).map_err(|error| S::Error::custom(error.message()))?;
                serializer.collect_map(
                    entries
                        .iter()
                        .map(|(key, value)| (Dumped { value: key, sorts_keys }, Dumped { value, sorts_keys })),
                )
            }
            other => Err(S::Error::custom(format!("Object of type {} is not JSON serializable", other.type_name()))),
        }
    }
}
