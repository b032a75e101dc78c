//! What a module printed becomes its result.

use fleetplay_wire::{BIG_INTEGER, Json, NEW_SECRETS, Object};
use serde_json::json;

use crate::module::Output;

/// Marks the objects that ansible-core 2.19 uses for warnings, errors and tagged values.
const TYPE_KEY: &str = "__ansible_type";

pub fn read(output: &Output) -> Object {
    let (mut result, junk) = match find_object(&output.stdout) {
        Ok(found) => found,
        Err(why) => return unreadable(output, &why),
    };
    for value in result.values_mut() {
        make_plain(value);
    }
    let mut warnings = Vec::new();
    if !junk.is_empty() {
        warnings.push(format!("Module invocation had junk after the JSON data: {junk}"));
    }
    if result.get("results").is_some_and(|results| !results.is_array())
        && let Some(results) = result.shift_remove("results")
    {
        result.insert("ansible_module_results".into(), results);
        warnings.push("The module's `results` is not a list, so it was renamed to `ansible_module_results`.".into());
    }
    // These steer the controller, and a host has no say in that.
    let steers = |field: &str| field.starts_with("_ansible_") || ["add_host", "add_group"].contains(&field);
    result.retain(|field, _| field == NEW_SECRETS || !steers(field));
    if !warnings.is_empty()
        && let Some(all) = result.entry("warnings").or_insert(json!([])).as_array_mut()
    {
        all.extend(warnings.into_iter().map(Json::from));
    }
    result
}

fn unreadable(output: &Output, why: &str) -> Object {
    let fields = [
        ("failed", json!(true)),
        ("msg", json!(format!("Module result deserialization failed: {why}"))),
        ("module_stdout", json!(output.stdout)),
        ("module_stderr", json!(output.stderr)),
        ("rc", json!(output.rc)),
    ];
    fields.into_iter().map(|(field, value)| (field.to_owned(), value)).collect()
}

/// The object that starts on the first line with a brace in front, and whatever follows it.
fn find_object(stdout: &str) -> Result<(Object, String), String> {
    let noise = stdout.split_inclusive('\n').take_while(|line| !line.trim_start().starts_with('{'));
    let text = &stdout[noise.map(str::len).sum()..];
    let parse = |text: &str| {
        let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Object>();
        let object = objects.next().ok_or("No start of json char found")?.map_err(|error| error.to_string())?;
        Ok((object, text[objects.byte_offset()..].trim().to_owned()))
    };
    let may_have_long_number = text.split(|letter: char| !letter.is_ascii_digit()).any(|digits| digits.len() > 18);
    let as_it_is: Option<Result<_, String>> = (!may_have_long_number).then(|| parse(text));
    as_it_is.filter(Result::is_ok).unwrap_or_else(|| parse(&standardise(text)))
}

/// Python writes what our JSON lacks: `NaN`, integers of any size, and bytes that are not UTF-8 as lone surrogates.
fn standardise(mut text: &str) -> String {
    let surrogate = |text: &str| {
        let unit = u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
        (0xd800..0xe000).contains(&unit).then_some(unit)
    };
    let (mut standard, mut in_string) = (String::with_capacity(text.len()), false);
    while let Some(letter) = text.chars().next() {
        let numeral =
            text.split(|next: char| in_string || !matches!(next, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')).next();
        if let Some(numeral) = numeral.filter(|numeral| numeral.contains(|next: char| next.is_ascii_digit())) {
            let is_long = !numeral.contains(['.', 'e', 'E']) && numeral.parse::<i64>().is_err();
            standard += &if is_long { json!({ BIG_INTEGER: numeral }).to_string() } else { numeral.to_owned() };
            text = &text[numeral.len()..];
            continue;
        }
        let number = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !in_string && text.starts_with(word));
        let (length, instead) = match (number, surrogate(text)) {
            (Some(word), _) => (word.len(), Some("null")),
            (_, Some(..0xdc00)) if surrogate(&text[6..]).is_some_and(|low| low >= 0xdc00) => (12, None),
            (_, Some(_)) => (6, Some("\u{fffd}")),
            _ if text.starts_with("\\\\") || text.starts_with("\\\"") => (2, None),
            _ => (letter.len_utf8(), None),
        };
        in_string ^= letter == '"';
        standard.push_str(instead.unwrap_or(&text[..length]));
        text = &text[length..];
    }
    standard
}

/// Gives typed objects the form in which a playbook sees them, and takes out internal arguments that were echoed.
fn make_plain(value: &mut Json) {
    match value {
        Json::Array(items) => {
            for item in items {
                make_plain(item);
            }
        }
        Json::Object(fields) => {
            fields.retain(|field, _| !field.starts_with("_ansible_"));
            for field in fields.values_mut() {
                make_plain(field);
            }
        }
        _ => return,
    }
    *value = match value[TYPE_KEY].as_str() {
        None => return,
        Some("WarningSummary") => message(&value["event"]).into(),
        Some("ErrorSummary") => match &value["event"]["formatted_traceback"] {
            Json::Null => "(traceback unavailable)".into(),
            traceback => traceback.clone(),
        },
        Some("DeprecationSummary") => {
            let when = if value["date"].is_null() { "version" } else { "date" };
            json!({
                "msg": message(&value["event"]),
                "collection_name": value["deprecator"]["resolved_name"],
                when: value[when],
                "deprecator": value["deprecator"],
            })
        }
        Some(_) if !value["tags"].is_null() => value["value"].take(),
        Some(_) => return drop(value.as_object_mut().map(|fields| fields.shift_remove(TYPE_KEY))),
    };
}

/// An event's message, followed by those of its causes.
fn message(event: &Json) -> String {
    let own = event["msg"].as_str().unwrap_or_default();
    match &event["chain"] {
        chain if chain["follow"] == true => format!("{}: {}", own.trim_end_matches('.'), message(&chain["event"])),
        _ => own.to_owned(),
    }
}
