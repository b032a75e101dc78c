//! JSON as Python writes it.

use serde_json::Value as Json;

/// Python's `json.dumps()`.
pub fn dumps(value: &Json) -> String {
    match value {
        Json::Array(items) => format!("[{}]", items.iter().map(dumps).collect::<Vec<_>>().join(", ")),
        Json::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{}: {}", dumps(&key[..].into()), dumps(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        scalar => {
            let escape = |unit| {
                u8::try_from(unit).ok().filter(u8::is_ascii).map_or(format!("\\u{unit:04x}"), |c| char::from(c).into())
            };
            scalar.to_string().encode_utf16().map(escape).collect()
        }
    }
}
