//! Results as YAML, for `callback_result_format = yaml` and for community.general's `yaml` callback.

use fleetplay_template::filters::yaml::dump_readable;
use fleetplay_value::{Map, Value, map};

/// What follows `=> `. Unless `is_exact`, text is tidied until it can stand as a block.
pub fn result_format(result: Map, is_exact: bool) -> Option<String> {
    let indent = if is_exact { 2 } else { 4 };
    indented(result, is_exact, map! { "indent" => indent }, "    ")
}

/// The verdict stays on the first line.
pub fn of_community(mut result: Map) -> Option<String> {
    let verdict = result.remove("changed").map(|changed| format!("changed={} ", changed.is_truthy()));
    let rest = if result.is_empty() { String::new() } else { indented(result, false, map! { "width" => 1000 }, "  ")? };
    Some(verdict.unwrap_or_default() + &rest)
}

fn indented(mut result: Map, is_exact: bool, mut options: Map, margin: &str) -> Option<String> {
    for (whole, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if !is_exact && result.contains(whole) && result.contains(lines) {
            result.insert(lines, "<omitted>");
        }
    }
    options.insert("default_flow_style", false);
    let text = dump_readable(&tidied(&result.into(), is_exact), options).ok()?;
    Some(text.lines().flat_map(|line| ["\n", if line.is_empty() { "" } else { margin }, line]).collect())
}

fn tidied(value: &Value, is_exact: bool) -> Value {
    match value {
        Value::Str(text) if !is_exact && text.contains(['\n', '\r']) => {
            text.trim_end().lines().map(tidy_line).collect::<Vec<_>>().join("\n").into()
        }
        // Without its ciphertext, if it came from a vault.
        Value::Str(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(|item| tidied(item, is_exact)).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (key, tidied(item, is_exact))).collect::<Map>().into(),
        other => other.clone(),
    }
}

/// A block cannot hold tabs, control characters, or spaces at the end of a line.
fn tidy_line(line: &str) -> String {
    let mut tidy = String::new();
    for letter in line.chars() {
        match letter {
            '\t' => tidy += &" ".repeat(8 - tidy.chars().count() % 8),
            _ if letter.is_control() => {}
            _ => tidy.push(letter),
        }
    }
    tidy.trim_end().into()
}
