//! A stream's text for the result, in bounded memory.

use fleetplay_wire::{Stream, Truncation};

/// Of a stream that passed its cap, at most this much is kept of each end. It is no longer whole anyway,
/// and the controller makes a value of every line.
const END_KEPT: usize = 256 << 10;
const END_LINES: usize = 5000;

#[derive(Debug)]
pub struct Capture {
    cap: usize,
    total: u64,

    /// Everything, until the cap is passed.
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Capture {
    pub fn new(cap: Option<u64>) -> Self {
        let cap = cap.and_then(|cap| usize::try_from(cap).ok()).unwrap_or(usize::MAX);
        Self { cap, total: 0, head: Vec::new(), tail: Vec::new() }
    }

    pub fn push(&mut self, data: &[u8]) {
        let was_cut = self.is_cut();
        self.total += data.len() as u64;
        if was_cut {
            self.tail.extend_from_slice(data);
        } else {
            self.head.extend_from_slice(data);
        }
        let kept = self.end_kept();
        if !was_cut && self.is_cut() {
            self.tail = self.head[self.head.len() - kept..].to_vec();
            self.head = self.head[..kept].to_vec();
        } else if self.tail.len() > 4 * kept {
            self.tail.drain(..self.tail.len() - kept);
        }
    }

    pub fn truncation(&self, stream: Stream, is_adjustable: bool) -> Option<Truncation> {
        self.is_cut().then_some(Truncation { stream, total: self.total, is_adjustable })
    }

    fn is_cut(&self) -> bool {
        self.total > self.cap as u64
    }

    /// The newest bytes.
    pub fn end(&self) -> &[u8] {
        if self.is_cut() { &self.tail[self.tail.len() - self.end_kept()..] } else { &self.head }
    }

    pub fn into_text(self) -> String {
        if !self.is_cut() {
            return String::from_utf8(self.head).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
        }
        // Cut between lines where there are any: half a secret would not be recognised and masked.
        let is_break = |byte: &u8| *byte == b'\n';
        let controls = |bytes: &[u8]| (0..bytes.len()).filter(|at| is_control(&bytes[*at])).collect::<Vec<_>>();
        let head = &self.head[..controls(&self.head).get(END_LINES).copied().unwrap_or(self.head.len())];
        let head = &head[..head.iter().rposition(is_break).unwrap_or(head.len())];
        let tail = &self.end()[controls(self.end()).into_iter().nth_back(END_LINES).unwrap_or(0)..];
        let tail = &tail[tail.trim_ascii_end().iter().position(is_break).map_or(0, |at| at + 1)..];
        let missing = self.total - (head.len() + tail.len()) as u64;
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        format!("{head}\n[output truncated: {missing} bytes cut here]\n{tail}")
    }

    fn end_kept(&self) -> usize {
        END_KEPT.min(self.cap / 2)
    }
}

/// Most end a line, and JSON inflates the rest.
fn is_control(byte: &u8) -> bool {
    *byte < b' ' && *byte != b'\t'
}
