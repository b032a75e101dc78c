//! Turns a value as it was written into the kind that a parameter wants.

use fleetplay_pycompat::{parse_bool, to_text};
use fleetplay_wire::{Json, Object};

use super::{ParamType, expand_path};

pub fn convert(kind: ParamType, value: &Json) -> Option<Json> {
    let number = || value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).or(value.as_bool().map(f64::from));
    let items = || match value {
        Json::Array(items) => Some(items.clone()),
        Json::String(text) if text.is_empty() => Some(Vec::new()),
        Json::String(text) => Some(text.split(',').map(Json::from).collect()),
        Json::Number(_) | Json::Bool(_) => Some(vec![to_text(value).into()]),
        Json::Object(_) | Json::Null => None,
    };
    match kind {
        ParamType::Raw => Some(value.clone()),
        ParamType::Str => Some(to_text(value).into()),
        ParamType::Path => Some(expand_path(&to_text(value)).into()),
        ParamType::Bool if value.is_number() => number().and_then(|n| parse_bool(&n.to_string())).map(Json::from),
        ParamType::Bool => parse_bool(&to_text(value)).map(Json::from),
        ParamType::Int => value.as_i64().or(number().filter(|n| n.fract() == 0.0).map(|n| n as i64)).map(Json::from),
        ParamType::Float => number().map(Json::from),
        ParamType::List => items().map(Json::from),
        // It has no items, but a module can tell it from an empty list.
        ParamType::Strings if *value == "" => Some(value.clone()),
        ParamType::Strings => {
            Some(items()?.iter().map(|item| if item.is_null() { String::new() } else { to_text(item) }).collect())
        }
        ParamType::Dict => match value {
            Json::Object(_) => Some(value.clone()),
            Json::String(text) if text.starts_with('{') => parse_literal(text).filter(Json::is_object),
            Json::String(text) if text.contains('=') => parse_pairs(text).map(Json::from),
            _ => None,
        },
    }
}

/// JSON, or the same in Python's spelling, which is what a template prints for a mapping.
fn parse_literal(text: &str) -> Option<Json> {
    serde_json::from_str(text).ok().or_else(|| {
        let (mut json, mut rest) = (String::new(), text);
        while let Some((code, quoted)) = rest.find(['\'', '"']).map(|start| rest.split_at(start)) {
            json += &respell(code);
            let mut chars = quoted.chars();
            let (end, mut string) = (chars.next()?, String::new());
            loop {
                match chars.next()? {
                    '\\' => string.push(chars.next().map(|c| "nrt".find(c).map_or(c, |at| b"\n\r\t"[at].into()))?),
                    c if c == end => break,
                    c => string.push(c),
                }
            }
            json += &Json::from(string).to_string();
            rest = chars.as_str();
        }
        serde_json::from_str(&(json + &respell(rest))).ok()
    })
}

fn respell(code: &str) -> String {
    code.replace("True", "true").replace("False", "false").replace("None", "null")
}

/// `a=1, b="two words"`
fn parse_pairs(text: &str) -> Option<Object> {
    let (mut fields, mut quote, mut chars) = (vec![String::new()], None, text.trim().chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => fields.last_mut()?.extend(chars.next()),
            '\'' | '"' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            ',' | ' ' if quote.is_none() => fields.push(String::new()),
            _ => fields.last_mut()?.push(c),
        }
    }
    let pair = |field: &String| field.split_once('=').map(|(key, value)| (key.into(), value.into()));
    fields.iter().filter(|field| !field.is_empty()).map(pair).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_becomes_a_mapping() {
        for (text, expected) in [
            (r#"{"a": [1, null]}"#, Some(json!({"a": [1, null]}))),
            (r#"{'a': "None's", 'b': True}"#, Some(json!({"a": "None's", "b": true}))),
            (r#"a=1, b="x, y" c=\"="#, Some(json!({"a": "1", "b": "x, y", "c": "\"="}))),
            ("a=1 b", None),
            ("{'a", None),
            ("word", None),
        ] {
            assert_eq!(convert(ParamType::Dict, &text.into()), expected, "{text}");
        }
    }
}
