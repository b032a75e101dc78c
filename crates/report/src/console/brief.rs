//! A failure's line without what the lines above it have said. The result itself stays whole, and `-v` prints it.

use std::sync::Arc;

use fleetplay_context::Finished;
use fleetplay_value::{Error, Map, Value};

use super::retries::Retries;

/// Output that was shown live is repeated in full up to this size.
const SHORT_OUTPUT: usize = 2000;
const LAST_LINES: usize = 10;
const STREAMS: [(&str, &str); 2] = [("stdout", "stdout_lines"), ("stderr", "stderr_lines")];

/// What the console has said about one host's work on a task.
#[derive(Default)]
pub struct Told {
    /// Of the latest attempt.
    pub output: bool,
    pub cut_short: bool,
    pub diagnosis: bool,
    pub retries: Retries,
}

impl Told {
    pub fn explain(&self, done: &mut Finished) {
        let Retries { attempt, condition, .. } = &self.retries;
        // When `until` gives up, Ansible leaves the last attempt out of the count.
        let gave_up =
            !condition.is_empty() && done.result.get("attempts").and_then(Value::to_int) == Some(*attempt as i64);
        if !self.cut_short && gave_up && done.error.is_none() && !done.result.get("msg").is_some_and(Value::is_truthy) {
            done.error = Some(Error::new(format!("after {} attempts, `{condition}` does not hold", attempt + 1)));
        }
    }

    pub fn abridge(&self, done: &mut Finished) {
        if !(self.output || self.cut_short || self.diagnosis) {
            return;
        }
        let result = Arc::make_mut(&mut done.result);
        if self.diagnosis {
            result.remove("diagnostics");
        }
        if self.cut_short {
            for field in ["stuck_on", "survivors", "last_result"] {
                result.remove(field);
            }
        }
        for (field, lines) in STREAMS {
            let Some(length) = result.get(field).and_then(Value::as_str).map(str::len) else { continue };
            if self.cut_short {
                result.remove(lines);
                if self.output || length == 0 {
                    result.remove(field);
                }
            } else if self.output && length > SHORT_OUTPUT {
                result.remove(lines);
                keep_the_end(result, field);
            }
        }
    }
}

fn keep_the_end(result: &mut Map, field: &str) {
    let text = result.get(field).and_then(Value::as_str).unwrap_or_default().trim_end();
    let by_lines = text.rmatch_indices('\n').nth(LAST_LINES - 1).map_or(0, |(at, _)| at + 1);
    let start = by_lines.max(text.ceil_char_boundary(text.len().saturating_sub(SHORT_OUTPUT)));
    if start > 0 {
        let end = format!("[{start} earlier bytes: -v prints them]\n{}", &text[start..]);
        result.insert(field, end);
    }
}
