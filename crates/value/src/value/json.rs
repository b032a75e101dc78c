//! Values to and from the JSON that travels to hosts. What comes from JSON is inert.

use fleetplay_wire::BIG_INTEGER;
use num_bigint::BigInt;
use serde_json::Value as Json;

use super::{Map, Value};

impl Value {
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Int(number) => Json::from(*number),
            Self::Big(number) => u64::try_from(&**number).map_or_else(|_| number.to_string().into(), Json::from),
            Self::Time(time) => Json::from(time.iso()),
            Self::Float(number) => Json::from(*number),
            Self::Str(text) => Json::from(text.as_str()),
            Self::List(items) => items.iter().map(Value::to_json).collect(),
            Self::Map(map) => Json::Object(map.to_json()),
            Self::Omit | Self::Undefined(_) | Self::NotKnownYet(_) => self.to_string().into(),
            Self::Vaulted(ciphertext) => serde_json::json!({ "__ansible_vault": ciphertext.as_str() }),
        }
    }
}

impl Map {
    pub fn to_json(&self) -> serde_json::Map<String, Json> {
        let name = |key: &Value| match key {
            Value::Null | Value::Bool(_) => key.to_json().to_string(),
            other => other.to_string(),
        };
        self.iter().map(|(key, value)| (name(key), value.to_json())).collect()
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(small), _) => Self::Int(small),
                (None, Some(large)) => large.into(),
                (None, None) => number.as_f64().into(),
            },
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().collect(),
            Json::Object(fields) => {
                let digits = (fields.len() == 1).then(|| fields.get(BIG_INTEGER)?.as_str()).flatten();
                let number = digits.and_then(|digits| digits.parse::<BigInt>().ok());
                number.map_or_else(|| Map::from(fields).into(), Self::from)
            }
        }
    }
}

impl From<serde_json::Map<String, Json>> for Map {
    fn from(fields: serde_json::Map<String, Json>) -> Self {
        fields.into_iter().collect()
    }
}
