//! Results as `ansible` prints them, with and without `--one-line`, or folded.

use fleetplay_context::settings::StdoutCallback;
use fleetplay_context::{Finished, Status};
use fleetplay_value::{Map, Value};

use super::Console;
use crate::json::{Layout, dump};
use crate::page::{Channel, Color};
use crate::shown_as::ShownAs;
use crate::style::Style;

impl Console {
    pub(super) fn adhoc_result(&mut self, done: &Finished, is_explained: bool) {
        let has_failed = matches!(done.status, Status::Failed | Status::Unreachable);
        let channel = match self.options.style {
            Style::FailuresOnly if has_failed => Channel::Err,
            Style::FailuresOnly => return,
            _ => Channel::Out,
        };
        let is_folded = self.options.display.folds_answers;
        let one_line =
            self.options.display.one_line || self.options.display.callbacks.stdout == StdoutCallback::OneLine;
        if !one_line && !is_folded {
            self.diff_of(done);
            if has_failed && !is_explained {
                self.explain_failure(done);
            }
        }
        let (word, color) = match done.status {
            Status::Ok => ("SUCCESS", Color::Green),
            Status::Changed => ("CHANGED", Color::Yellow),
            Status::Skipped => ("SKIPPED", Color::Cyan),
            Status::Failed => ("FAILED", Color::Red),
            Status::Unreachable => ("UNREACHABLE", Color::BrightRed),
        };
        let field = |name| done.result.get(name).map(Value::to_string).unwrap_or_default();
        let is_command = ShownAs::of(&done.who.task) == ShownAs::Command
            && !done.result.contains("ansible_job_id")
            && !done.result.contains("censored");
        let rc = done.result.get("rc").and_then(Value::to_int).unwrap_or(-1);
        let mark = if has_failed { "!" } else { "" };
        let rest = match done.status {
            Status::Skipped => String::new(),
            Status::Unreachable if one_line => format!("!: {}", field("msg")),
            Status::Ok | Status::Changed | Status::Failed if is_command && one_line => {
                let flat = |name| field(name).replace('\n', "\\n").replace('\r', "\\r");
                let stderr =
                    Some(flat("stderr")).filter(|text| !text.is_empty()).map(|text| format!(" (stderr) {text}"));
                let whole = has_failed
                    .then(|| format!("\n{} | FAILED! => {}", done.who.host, self.details(done, Layout::Tight)));
                format!(
                    " | rc={rc} | (stdout) {}{}{}",
                    flat("stdout"),
                    stderr.unwrap_or_default(),
                    whole.unwrap_or_default()
                )
            }
            Status::Ok | Status::Changed | Status::Failed if is_command => {
                format!(" | rc={rc} >>\n{}{}{}\n", field("stdout"), field("stderr"), field("msg"))
            }
            _ if one_line && done.verbose && !done.looped => {
                let layout = if done.result.contains("censored") { Layout::Tight } else { Layout::Indented };
                let is_shown = |field: &str| field != "failed" && !field.starts_with("_ansible_");
                let shown: Map = done.result.iter().filter(|(field, _)| field.as_str().is_none_or(is_shown)).collect();
                format!("{mark} => {}", dump(&shown.into(), layout).replace('\n', ""))
            }
            _ => format!("{mark} => {}", self.details(done, if one_line { Layout::Tight } else { Layout::Indented })),
        };
        if !is_folded {
            return self.page.line(channel, color, &format!("{} | {word}{rest}", done.who.host));
        }
        let diffs = done.result.get("diff").filter(|_| done.status == Status::Changed).map_or(&[][..], Value::as_items);
        let context = self.options.display.diff_context;
        let lines = diffs.iter().filter_map(Value::as_map).flat_map(|diff| crate::diff::lines(diff, context));
        let lines = lines.map(|(_, line)| line).chain(done.hint().map(|hint| format!("hint: {hint}")));
        let text = lines.fold(format!("{word}{}", rest.trim_end_matches('\n')), |text, line| text + "\n" + &line);
        self.folded.add(done, color, text);
    }
}
