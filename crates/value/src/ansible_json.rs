//! JSON as Ansible's own files and programs have it. fleetplay's is in `tagged`.

use serde_json::Value as Json;

use crate::origin::Origin;
use crate::value::{Map, Text, Value};

/// JSON in which one-key objects stand for `!unsafe` and `!vault`. Without an origin, all of it is inert.
pub fn read(json: Json, origin: Option<&Origin>) -> Value {
    let text = |text: String| match origin {
        Some(origin) => Text::authored(text, origin.clone()),
        None => text.into(),
    };
    match json {
        Json::String(string) => text(string).into(),
        Json::Array(items) => items.into_iter().map(|item| read(item, origin)).collect(),
        Json::Object(fields) => match (fields.get("__ansible_unsafe"), fields.get("__ansible_vault")) {
            (Some(Json::String(inert)), _) => inert.as_str().into(),
            (_, Some(Json::String(ciphertext))) => Value::Vaulted(text(ciphertext.clone())),
            _ => fields.into_iter().map(|(key, item)| (text(key), read(item, origin))).collect::<Map>().into(),
        },
        other => other.into(),
    }
}

/// JSON in which text that is no template stays none when it is read back.
pub fn write(value: &Value) -> Json {
    match value {
        Value::Str(text) if text.origin().is_none() => serde_json::json!({ "__ansible_unsafe": text.as_str() }),
        Value::List(items) => items.iter().map(write).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (key.to_string(), write(item))).collect(),
        other => other.to_json(),
    }
}

/// Ansible wraps the values that have an origin or trust. Both are dropped: cached text is never a template.
pub fn read_cached(json: Json) -> Value {
    match json {
        Json::Object(mut fields) if fields.contains_key("__ansible_type") => {
            read_cached(fields.remove("value").or_else(|| fields.remove("iso8601")).unwrap_or_default())
        }
        Json::Object(fields) => {
            fields.into_iter().map(|(name, value)| (name, read_cached(value))).collect::<Map>().into()
        }
        Json::Array(items) => items.into_iter().map(read_cached).collect(),
        scalar => scalar.into(),
    }
}
