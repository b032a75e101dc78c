//! Chunks of a stream, cut anywhere, become lines.

use std::time::{Duration, Instant};

/// How long half a line waits for its end. A prompt has none.
const PATIENCE: Duration = Duration::from_millis(400);
const LONGEST: usize = 2000;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    since: Option<Instant>,
    /// The line's start has been given out, or its end was a carriage return; so a bare newline is no empty line.
    line_given: bool,
    /// The rest of this line is left out.
    skipping: bool,
}

impl Lines {
    pub fn push(&mut self, now: Instant, data: &[u8], each: &mut dyn FnMut(&[u8])) {
        // Progress bars redraw themselves after a carriage return, so that ends a line too.
        for piece in data.split_inclusive(|byte| *byte == b'\n' || *byte == b'\r') {
            let end = piece.last().copied().filter(|byte| *byte == b'\n' || *byte == b'\r');
            let text = &piece[..piece.len() - usize::from(end.is_some())];
            if !self.skipping {
                self.partial.extend_from_slice(&text[..text.len().min(LONGEST + 1 - self.partial.len())]);
            }
            if self.partial.len() > LONGEST {
                self.partial.truncate(whole_letters(&self.partial[..LONGEST]));
                self.partial.extend_from_slice(b" [rest of the line not shown]");
                self.finish(each);
                self.skipping = true;
            }
            if let Some(end) = end {
                if !self.partial.is_empty() || (end == b'\n' && !self.line_given) {
                    each(&self.partial);
                }
                self.line_given = end == b'\r' && (self.line_given || !self.partial.is_empty());
                self.partial.clear();
                (self.since, self.skipping) = (None, false);
            }
        }
        if !self.partial.is_empty() {
            self.since.get_or_insert(now);
        }
    }

    pub fn tick(&mut self, now: Instant, each: &mut dyn FnMut(&[u8])) {
        if self.since.is_some_and(|since| now >= since + PATIENCE) {
            let split_letter = self.partial.split_off(whole_letters(&self.partial));
            self.finish(each);
            self.partial = split_letter;
        }
    }

    /// Gives out the half line, if there is one.
    pub fn finish(&mut self, each: &mut dyn FnMut(&[u8])) {
        if !self.partial.is_empty() {
            each(&self.partial);
            self.line_given = true;
        }
        self.partial.clear();
        self.since = None;
    }

    /// Output was lost here, so the two ends do not belong together.
    pub fn gap(&mut self) {
        *self = Self { skipping: true, line_given: true, ..Self::default() };
    }
}

/// The length of `text` without a last letter whose bytes have not all come.
fn whole_letters(text: &[u8]) -> usize {
    let last = (text.len().saturating_sub(3)..text.len()).rfind(|at| text[*at] >= 0xc0);
    last.filter(|at| text[*at].leading_ones() as usize > text.len() - at).unwrap_or(text.len())
}
