//! A result in a few lines for people: what changed, or why it failed.

use std::path::Path;

use fleetplay_context::{Finished, Status, fingerprint};
use fleetplay_value::{Map, Value};
use indexmap::IndexMap;

use super::{Lines, without_name};
use crate::diff;
use crate::failure::FailureMessage;
use crate::json::json_line;
use crate::page::Color;
use crate::text::{abridge, shape};

const HIDDEN: &str = "(hidden by no_log)";
const CAUSE_LINES: usize = 5;
const OUTPUT_LINES: usize = 200;
/// Fields that say nothing about a failure, or are told in another way.
const NOISE: &[&str] =
    &["censored", "changed", "diagnostics", "end", "failed", "invocation", "item", "start", "stuck_on", "unreachable"];

/// Why it failed, in a few lines at most.
pub fn cause(done: &Finished) -> String {
    let text = |field| done.result.get(field).filter(|value| value.is_truthy()).map(Value::to_string);
    let last_line = |field| Some(text(field)?.lines().rfind(|line| !line.trim().is_empty())?.to_owned());
    let message = done.error.as_ref().map(|error| error.message().to_owned()).or_else(|| text("msg"));
    let rc = done.result.get("rc").and_then(Value::to_int).filter(|rc| *rc != 0 && done.error.is_none());
    let why = match (rc, message) {
        _ if done.result.contains("censored") => HIDDEN.into(),
        (Some(rc), message) if message.as_ref().is_none_or(|said| said.contains("non-zero return code")) => {
            let said = last_line("stderr").or_else(|| last_line("stdout"));
            format!("exit code {rc}{}", said.map(|line| format!(": {}", line.trim())).unwrap_or_default())
        }
        (_, Some(message)) => message,
        _ if done.result.contains("failed_when_result") => "`failed_when` holds".into(),
        _ if done.result.contains("attempts") => "`until` never held".into(),
        _ => "no reason was given".into(),
    };
    let mut lines: Vec<_> = FailureMessage::parse(&why).reason.trim().lines().collect();
    if lines.len() > CAUSE_LINES {
        lines.splice(1..lines.len() + 2 - CAUSE_LINES, ["..."]);
    }
    let why = lines.iter().map(|line| abridge(line, 300)).collect::<Vec<_>>().join("\n");
    if done.status == Status::Unreachable { format!("unreachable: {why}") } else { why }
}

/// The same for causes that differ only in the host's name, or in addresses, times and process ids.
pub fn likeness(cause: &str, host: &str) -> u64 {
    let cause = without_name(cause, host);
    // Further lines are a program's output, in which no number is likely to repeat.
    let (first, rest) = cause.split_once('\n').unwrap_or((&cause, ""));
    fingerprint((shape(first.as_bytes(), |number| number.len() > 3), shape(rest.as_bytes(), |_| true)))
}

/// The cause of a failure, and what to try.
pub fn verdict(done: &Finished) -> Lines {
    let mut lines: Lines = cause(done).lines().map(|line| (Color::Red, line.to_owned())).collect();
    lines.extend(done.hint().map(|hint| (Color::Plain, format!("hint: {hint}"))));
    lines
}

/// All that a failed result has to say.
pub fn failure(done: &Finished) -> Lines {
    let (mut lines, cause) = (verdict(done), cause(done));
    let mut fields: Vec<_> = done.result.iter().map(|(field, value)| (field.to_string(), value)).collect();
    fields.sort_by_key(|(field, _)| field == "cmd");
    for (field, value) in fields {
        let is_noise = NOISE.contains(&field.as_str()) || field.ends_with("_lines") || field.contains("ansible_");
        let is_told = field == "msg" && value.as_str().is_some_and(|msg| msg.ends_with(&cause) || cause.ends_with(msg));
        if is_noise || is_told || !value.is_truthy() {
            continue;
        }
        match value.as_str().filter(|text| text.contains('\n')) {
            Some(text) => {
                let earlier = text.lines().count().saturating_sub(OUTPUT_LINES);
                let left_out =
                    if earlier > 0 { format!(" ({earlier} earlier lines not shown)") } else { String::new() };
                lines.push((Color::Gray, format!("{field}:{left_out}")));
                lines.extend(text.lines().skip(earlier).map(|line| (Color::Plain, format!("  {}", abridge_end(line)))));
            }
            None => lines.push((Color::Plain, format!("{field}: {}", abridge(&plain(value), 2000)))),
        }
    }
    with_item(done, lines)
}

/// What a changed result tells of its change. It may be nothing.
pub fn change(done: &Finished, context: usize) -> Lines {
    if done.result.contains("censored") {
        return vec![(Color::Plain, HIDDEN.into())];
    }
    let diffs: Vec<_> =
        done.result.get("diff").into_iter().flat_map(Value::as_items).filter_map(Value::as_map).collect();
    let stated = ["dest", "path", "name"].into_iter().find_map(|field| done.result.get(field));
    let in_diff = || diffs.iter().find_map(|diff| diff.get("before_header").or(diff.get("before")?.get("path")));
    let object = stated.filter(|object| object.is_truthy()).or_else(in_diff);
    let object = object.or_else(|| diffs.first()?.get("after_header")).map(plain);
    // What concerns the task's own object comes first. Any other file stands under its path.
    let mut files: IndexMap<Option<String>, Lines> = IndexMap::from([(object.clone(), Lines::new())]);
    let is_only_named = stated.is_some() && !done.result.contains("dest") && !done.result.contains("path");
    for diff in diffs {
        let told = match diff.get("before").and_then(Value::as_map).zip(diff.get("after").and_then(Value::as_map)) {
            Some((before, after)) if after.values().all(|value| value.as_map().is_none()) => attributes(before, after),
            _ => hunks(diff, context),
        };
        let path = diff.get("before").and_then(|side| side.get("path")).or(diff.get("before_header")).map(plain);
        let path = path.map(|path| path.split(" (").next().unwrap_or_default().to_owned());
        let is_other = |path: &String| {
            let is_own = !is_only_named
                && object.as_ref().is_some_and(|own| Path::new(path).ends_with(own.trim_start_matches("./")));
            path.contains('/') && path != "/dev/null" && !is_own && !told.is_empty()
        };
        let as_before = |path: String| {
            files
                .keys()
                .flatten()
                .find(|known| !is_only_named && Path::new(&path).ends_with(known))
                .cloned()
                .unwrap_or(path)
        };
        let key = path.filter(is_other).map(as_before).or(object.clone());
        let lines = files.entry(key).or_default();
        // Attributes come first, where the cut of a long diff does not hide them.
        let at = if matches!(told.first(), Some((Color::Yellow, _))) {
            lines.iter().take_while(|(color, _)| *color == Color::Yellow).count()
        } else {
            lines.len()
        };
        lines.splice(at..at, told);
    }
    let has_others = files.len() > 1;
    let files = files.into_iter().filter(|(_, told)| !has_others || !told.is_empty());
    let lines = files.flat_map(|(path, told)| path.map(|path| (Color::Plain, path)).into_iter().chain(told)).collect();
    with_item(done, lines)
}

/// Names the loop item, unless the first line has it already, as a path may.
pub fn with_item(done: &Finished, mut lines: Lines) -> Lines {
    if let Some(item) = &done.who.item
        && !done.result.contains("censored")
    {
        let item = abridge(&item.to_string(), 80);
        match lines.first_mut().filter(|(color, _)| !matches!(color, Color::Cyan | Color::Yellow)) {
            Some((_, first)) if first.contains(&item) => {}
            Some((_, first)) => *first += &format!("  (item={item})"),
            None => lines.insert(0, (Color::Plain, format!("(item={item})"))),
        }
    }
    lines
}

fn attributes(before: &Map, after: &Map) -> Lines {
    let names = after.keys().chain(before.keys().filter(|name| after.get_by(name).is_none()));
    let shown = |side: &Map, name| side.get_by(name).filter(|value| !value.is_null()).map_or("(none)".into(), plain);
    let is_listing = |name: &Value| name.as_str() == Some("path_content");
    let changed = names.filter(|name| before.get_by(name) != after.get_by(name) && !is_listing(name));
    let is_new_file = before.contains("path") && before.get("state") == Some(&"absent".into());
    let mut lines = Lines::new();
    for name in changed {
        match lines.last_mut().filter(|_| is_new_file) {
            Some((_, line)) => *line += &format!(", {name} {}", shown(after, name)),
            None => lines.push((Color::Yellow, format!("{name}: {} -> {}", shown(before, name), shown(after, name)))),
        }
    }
    let removed = before.get("path_content").and_then(Value::as_map).into_iter().flat_map(Map::values);
    let mut removed: Vec<_> = removed.flat_map(Value::as_items).map(|path| (Color::Red, format!("-{path}"))).collect();
    removed.sort_by(|a, b| a.1.cmp(&b.1));
    [lines, removed].concat()
}

/// Without the headers, which name the file again, and the controller's temporary files.
fn hunks(diff: &Map, context: usize) -> Lines {
    let mut lines = diff::lines(diff, context);
    if let Some(first) = lines.iter().position(|(color, line)| *color == Color::Red && line.starts_with("--- before")) {
        lines.drain(first..lines.len().min(first + 2));
    }
    let apart = lines.iter().flat_map(|(color, text)| text.lines().map(|line| (*color, line.to_owned())));
    apart.collect()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| json_line(value), str::to_owned)
}

fn abridge_end(line: &str) -> &str {
    &line[..line.floor_char_boundary(2000)]
}
