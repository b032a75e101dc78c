//! The ways in which a secret turns up in output: whole or a line of it, bare or quoted.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetplay_value::Value;

use super::{DISTINCTIVE, SHORTEST};

/// A longer secret of several lines is looked for line by line only.
const LONGEST_WHOLE: usize = 4096;
/// Vault files hold settings too.
const EVERYDAY: &str = "true false none null root present absent latest enabled disabled default localhost \
    127.0.0.1 0.0.0.0 http https";

pub fn of(secret: &str) -> Vec<String> {
    let whole = Some(secret.trim()).filter(|whole| whole.len() <= LONGEST_WHOLE);
    // The armour of a key is the same for all keys, and is how those that nobody has declared are recognised.
    let is_telling = |line: &&str| line.len() >= DISTINCTIVE && !line.starts_with("-----");
    let lines = secret.lines().map(str::trim).filter(is_telling).filter(|line| Some(*line) != whole);
    let is_everyday = |part: &str| EVERYDAY.split(' ').any(|word| word.eq_ignore_ascii_case(part));
    whole
        .into_iter()
        .chain(lines)
        .filter(|part| part.len() >= SHORTEST && !is_everyday(part))
        .flat_map(|part| quoted(part).into_iter().chain([STANDARD.encode(part)]))
        .collect()
}

/// As it is, and as JSON, Python, YAML, a shell and a URL have it.
pub fn quoted(text: &str) -> Vec<String> {
    if text.bytes().all(is_safe_in_url) {
        return vec![text.into()];
    }
    let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let json = inside(serde_json::Value::from(text).to_string());
    let python = inside(Value::from(text).repr().to_string());
    let (yaml, shell, url) = (text.replace('\'', "''"), text.replace('\'', r#"'"'"'"#), in_url(text));
    let (in_path, in_query) = (url.replace("%2F", "/"), url.replace("%20", "+"));
    vec![text.into(), ascii_json(&json), json, python, yaml, shell, url, in_path, in_query]
}

fn is_safe_in_url(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte)
}

fn in_url(text: &str) -> String {
    text.bytes().fold(String::new(), |mut url, byte| {
        match is_safe_in_url(byte) {
            true => url.push(byte.into()),
            false => drop(write!(url, "%{byte:02X}")),
        }
        url
    })
}

fn ascii_json(json: &str) -> String {
    json.encode_utf16().fold(String::new(), |mut ascii, unit| {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => drop(write!(ascii, "\\u{unit:04x}")),
        }
        ascii
    })
}

/// What a template has in it whatever its variables are: the text between its tags, and the strings inside them.
pub fn literal_parts(mut template: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let tags = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];
    while let Some((start, closing)) = tags.iter().filter_map(|(open, close)| Some((template.find(open)?, close))).min()
        && let Some((inside, rest)) = template[start + 2..].split_once(closing)
    {
        parts.push(&template[..start]);
        for quote in ['\'', '"'] {
            let pieces: Vec<_> = inside.split(quote).collect();
            // Not keys, what is compared with, or the terms of a lookup, and shorter ones are mostly names too.
            let is_name = |before: &str| {
                before.trim_end().ends_with(['[', '=']) && !before.trim_end().ends_with(" =")
                    || inside.contains("lookup(")
            };
            parts.extend(
                pieces
                    .chunks_exact(2)
                    .filter(|pair| !is_name(pair[0]) && pair[1].len() >= DISTINCTIVE)
                    .map(|pair| pair[1]),
            );
        }
        template = rest;
    }
    parts.push(template);
    parts
}
