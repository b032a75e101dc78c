//! Turns the parser's complaint into the mistake that people usually made.

use std::path::Path;

use super::events::{Mark, Place, SyntaxError};
use crate::source;

pub struct Mistake {
    pub problem: String,
    pub mark: Mark,
    pub hint: Option<&'static str>,
}

pub fn explain(error: SyntaxError, text: &str) -> Mistake {
    let SyntaxError { problem, place, context } = error;
    let mark = match place {
        Place::Mark(mark) => mark,
        Place::Offset(offset) => {
            let origin = source::origin_after(&text[..text.floor_char_boundary(offset)], Path::new(""));
            let hint = Some("remove the invisible character at this place");
            return Mistake { problem, mark: Mark { line: origin.line, column: origin.column }, hint };
        }
    };
    let Some((context, began)) = context else {
        let hint = hint(text, mark).or(problem.starts_with("mapping values").then_some(
            "check this line's indentation and that the line above ends in `:`; quote a value that contains `: `",
        ));
        return Mistake { problem, mark, hint };
    };
    // In the first cases the parser notices only further down, and the place to fix is where the thing began.
    let (mark, advice) = match problem.as_str() {
        "could not find expected ':'" => (began, Some("a key needs a `:` and then a space or the end of the line")),
        _ if context.contains("quoted scalar") && problem.starts_with("found unexpected") => {
            (began, Some("the quote that opens here is never closed"))
        }
        _ if context.contains("flow") => (mark, Some("check that each `[` and `{` is closed, and the commas between")),
        "found unknown escape character" => (mark, Some("write `\\\\` for a backslash, or use single quotes")),
        "did not find expected key" | "did not find expected '-' indicator" => {
            (mark, Some("check that this line is indented like the entries that it belongs with"))
        }
        _ if problem.contains("cannot start any token") => (mark, Some("put a value that starts like this in quotes")),
        _ => (mark, None),
    };
    let problem = match began.line == mark.line {
        true => format!("{problem} {context}"),
        false => format!("{problem} {context} that starts on line {}", began.line),
    };
    Mistake { problem, mark, hint: hint(text, mark).or(advice) }
}

/// What the line itself gives away.
pub fn hint(text: &str, mark: Mark) -> Option<&'static str> {
    let line = text.lines().nth(mark.line as usize - 1)?;
    let entry = line.trim_start_matches([' ', '-']);
    let value = entry.split_once(": ").filter(|(key, _)| !key.contains("{{")).map_or(entry, |(_, value)| value.trim());
    let quote = value.chars().next().filter(|first| matches!(first, '"' | '\''));
    if entry.starts_with('\t') {
        Some("YAML is indented with spaces, and this line has a tab")
    } else if entry.starts_with('\u{a0}') {
        Some("this line is indented with non-breaking spaces; use ordinary ones")
    } else if text.lines().take(mark.line as usize).any(|line| line.contains(":\u{a0}") || line.contains("-\u{a0}")) {
        Some("a `:` or `-` on or above this line is followed by a non-breaking space; use an ordinary one")
    } else if line.starts_with("```") {
        Some("this is a fence of Markdown; remove it")
    } else if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
        Some("this is a marker of an unresolved merge conflict")
    } else if value.starts_with("{{") || value.starts_with("{%") {
        Some("a value that starts with a template needs quotes around all of it, as in \"{{ name }}\"")
    } else if quote.is_some_and(|quote| value[1..].split_once(quote).is_some_and(|(_, after)| is_text(after))) {
        Some("a value that starts with a quote must end with it; put the other kind of quote around all of it")
    } else {
        None
    }
}

fn is_text(rest_of_line: &str) -> bool {
    rest_of_line.trim_start().starts_with(|first| !matches!(first, '#' | ':' | ','))
}
