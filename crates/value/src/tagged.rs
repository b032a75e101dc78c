//! Values as JSON that loses nothing: what JSON cannot say becomes an object with one key that starts with `$`.
//!
//! Records are stored in this form, and the Python bridge speaks it.

use jiff::SignedDuration;
use serde_json::{Value as Json, json};
use sha1::{Digest, Sha1};

use crate::error::{Error, ErrorKind};
use crate::origin::Origin;
use crate::value::{Map, Text, Time, Value};
use crate::yaml;

/// Whether an author's text is marked as such, so that it can be a template at the other end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Keep,
    Drop,
}

pub fn encode(value: &Value, trust: Trust) -> Json {
    write(value, trust, true)
}

fn write(value: &Value, trust: Trust, marks_verbatim: bool) -> Json {
    let inner = |value| write(value, trust, marks_verbatim);
    let is_plain = |key: &Value| key.as_str().is_some_and(|key| !key.starts_with('$'));
    match value {
        Value::Str(text) if trust == Trust::Keep && text.origin().is_some() => json!({ "$authored": text.as_str() }),
        Value::Str(text) if marks_verbatim && text.is_verbatim() => json!({ "$verbatim": text.as_str() }),
        Value::Big(number) => json!({ "$integer": number.to_string() }),
        Value::Float(number) if !number.is_finite() => json!({ "$float": number.to_string() }),
        Value::Time(time) => match **time {
            Time::Delta(delta) => json!({ "$microseconds": delta.as_micros().to_string() }),
            _ => json!({ "$time": time.iso() }),
        },
        Value::Vaulted(ciphertext) => json!({ "$vault": ciphertext.as_str() }),
        Value::Undefined(error) if error.kind() == ErrorKind::Undefined => json!({ "$undefined": error.message() }),
        Value::Undefined(error) => json!({ "$failure": error.message() }),
        Value::Omit => json!({ "$omit": "" }),
        Value::NotKnownYet(task) => json!({ "$not_known_yet": task.as_str() }),
        Value::List(items) => items.iter().map(inner).collect(),
        Value::Map(map) if map.keys().all(is_plain) => {
            Json::Object(map.iter().map(|(key, value)| (key.to_string(), inner(value))).collect())
        }
        Value::Map(map) => {
            json!({ "$pairs": map.iter().map(|(key, value)| json!([inner(key), inner(value)])).collect::<Json>() })
        }
        _ => value.to_json(),
    }
}

/// Text that is marked as an author's is taken for that only if it is given an `author`. All else is inert.
pub fn decode(json: &Json, author: Option<&Origin>) -> Value {
    match json {
        Json::Array(items) => items.iter().map(|item| decode(item, author)).collect(),
        Json::Object(fields) => {
            fields.iter().next().and_then(|(key, value)| untag(key, value, author)).unwrap_or_else(|| {
                fields.iter().map(|(key, value)| (key.as_str(), decode(value, author))).collect::<Map>().into()
            })
        }
        Json::String(text) => text.as_str().into(),
        scalar => scalar.clone().into(),
    }
}

fn untag(tag: &str, json: &Json, author: Option<&Origin>) -> Option<Value> {
    if tag == "$pairs" {
        let pair = |pair: &Json| (decode(&pair[0], author), decode(&pair[1], author));
        return Some(json.as_array()?.iter().map(pair).collect::<Map>().into());
    }
    let text = json.as_str()?;
    Some(match tag {
        "$authored" => author.map_or_else(|| text.into(), |author| Text::authored(text, author.clone())).into(),
        "$verbatim" => Text::verbatim(text).into(),
        "$integer" => text.parse::<num_bigint::BigInt>().ok()?.into(),
        "$float" => text.parse::<f64>().ok()?.into(),
        "$microseconds" => Time::Delta(SignedDuration::from_micros(text.parse().ok()?)).into(),
        "$time" => yaml::parse_timestamp(text)?.into(),
        "$vault" => Value::Vaulted(text.into()),
        "$undefined" => Error::of(ErrorKind::Undefined, text).into(),
        "$failure" => Error::new(text).into(),
        "$omit" => Value::Omit,
        "$not_known_yet" => Value::NotKnownYet(text.into()),
        _ => return None,
    })
}

/// The same for equal values, in every release: records keep it.
pub fn digest(value: &Value) -> String {
    let mut json = write(value, Trust::Drop, false);
    json.sort_all_objects();
    hex::encode(&Sha1::digest(json.to_string())[..8])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn what_json_cannot_say_comes_back() {
        let written = "[.inf, 2024-01-31, 2024-01-31T08:00:00.5+02:00, 18446744073709551616, {1: a}, {$time: x}]";
        let value = yaml::parse_inert(written).unwrap();
        assert_eq!(decode(&encode(&value, Trust::Drop), None).to_string(), value.to_string());
    }

    #[test]
    fn verbatim_text_comes_back_so_and_has_the_digest_of_any_other() {
        let text = Text::verbatim("[1]").into();
        assert!(decode(&encode(&text, Trust::Drop), None).as_text().is_some_and(Text::is_verbatim));
        assert_eq!(digest(&text), digest(&"[1]".into()));
    }

    #[test]
    fn text_is_a_template_again_only_if_both_ends_say_so() {
        let origin = Origin::named("test");
        let is_template = |value: &Value, trust, author| {
            decode(&encode(value, trust), author).as_text().is_some_and(Text::is_template)
        };
        let authored = Text::authored("{{ x }}", origin.clone()).into();
        assert!(is_template(&authored, Trust::Keep, Some(&origin)));
        assert!(!is_template(&authored, Trust::Keep, None));
        assert!(!is_template(&authored, Trust::Drop, Some(&origin)));
        assert!(!is_template(&map! { "$authored" => "{{ x }}" }.into(), Trust::Keep, Some(&origin)));
    }
}
