//! Errors and warnings, with their place, an excerpt and a hint.

use std::fmt::Write;
use std::io::{BufRead, BufReader};

use fleetplay_context::secrets::Secrets;
use fleetplay_context::{CONDITION_READ, Finished, fingerprint};
use fleetplay_value::{Error, Origin, Value};

use super::Console;
use crate::consumer::hidden_from_user;
use crate::json::json_line;
use crate::page::{Channel, Color};
use crate::text::abridge;

const LINES_BEFORE: usize = 2;
const WIDEST: usize = 120;
const LONGEST_VALUE: usize = 300;

impl Console {
    pub(super) fn warning(&mut self, warning: &Error) {
        self.say_once(Channel::Err, Color::BrightPurple, "WARNING", warning, true);
    }

    pub(super) fn deprecation(&mut self, warning: &Error) {
        if self.options.display.deprecation_warnings {
            let how = "Deprecation warnings can be disabled by setting `deprecation_warnings=False` in ansible.cfg.";
            self.warning(&Error::new(how));
            self.say_once(Channel::Err, Color::Purple, "DEPRECATION WARNING", warning, true);
        }
    }

    pub(super) fn error(&mut self, error: &Error) {
        self.release_gathered();
        self.page.line(Channel::Err, Color::Red, &self.describe("ERROR", error, true));
    }

    pub(super) fn say_once(&mut self, channel: Channel, color: Color, label: &str, error: &Error, quoting: bool) {
        if self.said.insert(fingerprint((label, error.message(), error.origin()))) {
            self.page.line(channel, color, &self.describe(label, error, quoting));
        }
    }

    /// What the condition of a skipped task read, which its result has with `-v`.
    pub(super) fn condition_read(&mut self, done: &Finished) {
        for read in done.result.get(CONDITION_READ).map_or(&[][..], Value::as_items) {
            let line = match read.as_items() {
                [path, value] => format!("  {path} is {}", abridge(&json_line(value), LONGEST_VALUE)),
                [path] => format!("  {path} is undefined"),
                _ => continue,
            };
            self.page.line(Channel::Out, Color::Cyan, &line);
        }
    }

    fn describe(&self, label: &str, error: &Error, quoting: bool) -> String {
        let quoting = quoting && !self.options.display.is_replay;
        let mut text = format!("[{label}]: {}\n", error.message().trim_end());
        if let Some(origin) = error.origin() {
            let _ = writeln!(text, "Origin: {origin}");
            if let Some(excerpt) = quoting.then(|| excerpt(origin, &hidden_from_user(&self.options.context))).flatten()
            {
                let _ = write!(text, "\n{excerpt}");
            }
        }
        if let Some(hint) = error.hint() {
            let _ = writeln!(text, "hint: {hint}");
        }
        if error.origin().is_some() {
            text.push('\n');
        }
        text
    }
}

/// Reads the file as it is on disk, so that nothing is ever quoted from inside a vault.
fn excerpt(origin: &Origin, secrets: &Secrets) -> Option<String> {
    let last = usize::try_from(origin.line).ok().filter(|line| *line > 0 && origin.file.is_file())?;
    let first = last.saturating_sub(LINES_BEFORE).max(1);
    let mut lines = Vec::new();
    for (number, line) in (1..=last).zip(BufReader::new(std::fs::File::open(&origin.file).ok()?).lines()) {
        let line = line.ok()?;
        let line = line.trim_start_matches('\u{feff}');
        if number == 1 && line.trim_start().starts_with("$ANSIBLE_VAULT") {
            return None;
        }
        if number >= first {
            lines.push(line.replace('\t', " "));
        }
    }

    if lines.len() != last + 1 - first || lines.iter().any(|line| secrets.occur_in(line) || sets_password(line)) {
        return None;
    }
    let column = origin.column.max(1) as usize;
    let skipped = if column > WIDEST { column - WIDEST / 2 } else { 0 };
    let digits = last.to_string().len();
    let mut text = String::new();
    for (number, line) in (first..).zip(&lines) {
        let shown: String = line.chars().skip(skipped).take(WIDEST).collect();
        let more = if line.chars().count() > skipped + WIDEST { "..." } else { "" };
        let _ = writeln!(text, "{}", format!("{number:>digits$} {shown}{more}").trim_end());
    }
    if origin.column > 0 {
        let _ = writeln!(text, "{}^ column {column}", " ".repeat(digits + column - skipped));
    }
    Some(text)
}

/// A file that does not parse has not told us its passwords.
fn sets_password(line: &str) -> bool {
    ["_pass", "_password"].iter().flat_map(|name| line.match_indices(name)).any(|(at, name)| {
        let value = line[at + name.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix([':', '=']);
        value.is_some_and(|value| !value.trim().is_empty() && !value.contains("{{") && !value.contains("!vault"))
    })
}
