//! A result's `diff` as a unified diff.

use std::ops::Range;
use std::time::{Duration, Instant};

use fleetplay_value::{Map, Value};
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, DiffOp};

use crate::json::{Layout, dump};
use crate::page::Color;

/// After this long, a coarser diff will do.
const TIME_ALLOWED: Duration = Duration::from_secs(2);
/// The field in which a recorded diff has its lines.
const UNIFIED: &str = "unified";

pub fn lines(diff: &Map, context: usize) -> Vec<(Color, String)> {
    let mut lines = Vec::new();
    for (side, name) in [("dst", "destination"), ("src", "source")] {
        if diff.contains(&format!("{side}_binary")) {
            lines.push((Color::Plain, format!("diff skipped: {name} file appears to be binary")));
        }
        if let Some(limit) = diff.get(&format!("{side}_larger")) {
            lines.push((Color::Plain, format!("diff skipped: {name} file size is greater than {limit}")));
        }
    }

    let hunks = match (diff.get("before"), diff.get("after"), diff.get(UNIFIED)) {
        (Some(before), Some(after), _) => hunks(&as_text(before), &as_text(after), context),
        (.., unified) => {
            unified.map_or(&[][..], Value::as_items).iter().map(|line| colored(line.to_string())).collect()
        }
    };
    if !hunks.is_empty() {
        let header = |side: &str| match diff.get(&format!("{side}_header")) {
            Some(name) => format!("{side}: {name}"),
            None => side.to_owned(),
        };
        lines.push((Color::Red, format!("--- {}", header("before"))));
        lines.push((Color::Green, format!("+++ {}", header("after"))));
        lines.extend(hunks);
        lines.push((Color::Plain, String::new()));
    }

    lines.extend(diff.get("prepared").filter(|text| text.is_truthy()).map(|text| (Color::Plain, text.to_string())));
    lines
}

/// With the hunks in place of two whole files, of which the rest may be large, and is nobody's business.
pub fn condensed(diffs: &Value, context: usize) -> Value {
    let condense = |diff: &Value| {
        let (Some(Value::Str(before)), Some(Value::Str(after))) = (diff.get("before"), diff.get("after")) else {
            return diff.clone();
        };
        let mut short = diff.as_map().cloned().unwrap_or_default();
        short.retain(|field, _| !matches!(field.as_str(), Some("before" | "after")));
        short.insert(UNIFIED, hunks(before, after, context).into_iter().map(|(_, line)| line).collect::<Value>());
        short.into()
    };
    diffs.as_items().iter().map(condense).collect()
}

fn colored(line: String) -> (Color, String) {
    let color = match line.chars().next() {
        Some('@') => Color::Cyan,
        Some('-') => Color::Red,
        Some('+') => Color::Green,
        _ => Color::Plain,
    };
    (color, line)
}

fn as_text(side: &Value) -> String {
    match side {
        Value::Null => String::new(),
        Value::Str(text) => text.to_string(),
        structured => dump(structured, Layout::Indented) + "\n",
    }
}

/// What turns the old lines into the new.
pub fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let (mut edits, deadline) = (Compact::new(Replace::new(Capture::new()), old, new), Instant::now() + TIME_ALLOWED);
    let Ok(()) = myers::diff_deadline(&mut edits, old, 0..old.len(), new, 0..new.len(), Some(deadline));
    edits.into_inner().into_inner().into_ops()
}

/// As a hunk's header has it.
fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn hunks(before: &str, after: &str, context: usize) -> Vec<(Color, String)> {
    let (old, new): (Vec<_>, Vec<_>) = (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());

    let endings_differ = before.contains('\r') != after.contains('\r');
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(edits(&old, &new), context) {
        let Some((first, last)) = hunk.first().zip(hunk.last()) else { continue };
        let from = span(first.old_range().start..last.old_range().end);
        let to = span(first.new_range().start..last.new_range().end);
        lines.push((Color::Cyan, format!("@@ -{from} +{to} @@")));
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            let color = match change.tag() {
                ChangeTag::Equal => Color::Plain,
                ChangeTag::Delete => Color::Red,
                ChangeTag::Insert => Color::Green,
            };
            // A change of line endings or of escapes must be seen, so these are spelled out and not dropped.
            let mut text = change.value().replace('\x1b', "\\x1b");
            if endings_differ {
                text = text.replace('\r', "\\r");
            }
            lines.push((color, format!("{}{text}", change.tag())));
            if !text.ends_with('\n') {
                lines.push((color, "\\ No newline at end of file".into()));
            }
        }
    }
    lines
}
