//! A failure's message, taken apart.

use std::fmt;

/// Results, records and Python modules all carry it in the text, where playbooks expect it.
const HEADING: &str = "Task failed: ";

/// Prints with its heading.
pub struct FailureMessage<'a> {
    pub reason: &'a str,
    /// Whoever wrote it has said what failed, and not only why.
    pub is_attributed: bool,
}

impl<'a> FailureMessage<'a> {
    pub fn parse(message: &'a str) -> Self {
        let reason = message.strip_prefix(HEADING);
        Self { reason: reason.unwrap_or(message), is_attributed: reason.is_some() }
    }
}

impl fmt::Display for FailureMessage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{HEADING}{}", self.reason)
    }
}
