//! What a secret replaces in a diff is the old secret, although nobody told us so.

use fleetplay_context::secrets::Secrets;
use fleetplay_value::{Map, Value};
use similar::DiffTag;

/// Unlike the mask of the new value, so that the line still shows as changed.
const OLD_MASK: &str = "********(old)";

/// Takes a result's `diff`: one mapping, or a list of them.
pub fn hide(diff: &Value, secrets: &Secrets) -> Value {
    match diff {
        Value::List(diffs) => diffs.iter().map(|diff| hide(diff, secrets)).collect(),
        Value::Map(sides) => {
            let mut hidden = Map::clone(sides);
            if let (Some(before), Some(after)) = (sides.get("before"), sides.get("after")) {
                hidden.insert("before", in_value(before, after, secrets));
            }
            if let Some(prepared) = sides.get("prepared").and_then(Value::as_str) {
                hidden.insert("prepared", in_prepared(prepared, secrets));
            }
            hidden.into()
        }
        other => other.clone(),
    }
}

fn in_value(before: &Value, after: &Value, secrets: &Secrets) -> Value {
    if before == after || before.is_null() || !secrets.occur_in(&after.to_string()) {
        return before.clone();
    }
    match (before, after) {
        (Value::Str(before), Value::Str(after)) => in_text(before, after, secrets).into(),
        (Value::Map(before), Value::Map(after)) => {
            let hidden =
                |key, old| after.get_by(key).map_or_else(|| Value::clone(old), |new| in_value(old, new, secrets));
            before.iter().map(|(key, old)| (key, hidden(key, old))).collect::<Map>().into()
        }
        (Value::List(before), Value::List(after)) => {
            before.iter().map(|old| if after.contains(old) { old.clone() } else { OLD_MASK.into() }).collect()
        }
        _ => OLD_MASK.into(),
    }
}

fn in_text(before: &str, after: &str, secrets: &Secrets) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
    let frames = frames(&new, secrets);

    let mut hidden = String::new();
    for (tag, removed, added) in crate::diff::edits(&old, &new).iter().map(|op| op.as_tag_tuple()) {
        match tag {
            DiffTag::Equal => hidden.extend(old[removed].iter().copied()),
            _ => hidden.extend(in_change(&old[removed], &new[added], &frames, secrets)),
        }
    }
    hidden
}

/// A diff that the module wrote out itself.
fn in_prepared(diff: &str, secrets: &Secrets) -> String {
    let side = |mark: char, header: &str| -> Vec<&str> {
        let lines = diff.split_inclusive('\n').filter(|line| !line.starts_with(header));
        lines.filter_map(|line| line.strip_prefix(mark)).collect()
    };
    let (removed, added) = (side('-', "--- "), side('+', "+++ "));
    let mut hidden = in_change(&removed, &added, &frames(&added, secrets), secrets).into_iter();
    diff.split_inclusive('\n')
        .map(|line| match line.starts_with('-') && !line.starts_with("--- ") {
            true => format!("-{}", hidden.next().unwrap_or_default()),
            false => line.to_owned(),
        })
        .collect()
}

/// What stands before the first secret of a line, such as `password = `.
fn frames<'a>(lines: &[&'a str], secrets: &Secrets) -> Vec<&'a str> {
    lines.iter().filter_map(|line| line.get(..secrets.find(line.as_bytes()).first()?.start)).collect()
}

/// A removed line that starts as a line with a secret does is hidden from there on. If a new secret has no such
/// counterpart, there is no telling which of the lines that it replaces held the old one, and all are hidden.
fn in_change(removed: &[&str], added: &[&str], all_frames: &[&str], secrets: &Secrets) -> Vec<String> {
    let fits = |frame: &str, line: &str| !frame.trim().is_empty() && line.starts_with(frame);
    let unplaced = frames(added, secrets).iter().any(|frame| !removed.iter().any(|line| fits(frame, line)));
    let hide = |line: &&str| {
        let end = if line.ends_with('\n') { "\n" } else { "" };
        match all_frames.iter().filter(|frame| fits(frame, line)).min_by_key(|frame| frame.len()) {
            Some(frame) => format!("{frame}{OLD_MASK}{end}"),
            None if unplaced && !line.trim().is_empty() => format!("{OLD_MASK}{end}"),
            None => (*line).to_owned(),
        }
    };
    removed.iter().map(hide).collect()
}
