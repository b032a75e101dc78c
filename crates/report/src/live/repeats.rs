//! Tells news from lines that repeat but for timestamps and counters.
//!
//! Lines are alike if they differ only in their numbers. A number that has had many values is a counter. A new value
//! of any other number is news, so the one `status 500` among thousands of `status 200` is shown. A time of day never is.

use fleetplay_context::fingerprint;
use indexmap::IndexMap;

use crate::text::{has_clock, pieces, shape};

const COUNTER_VALUES: usize = 10;
const NUMBERS_WATCHED: usize = 12;
const KINDS_KEPT: usize = 256;
const SHOWN_ANYWAY: u64 = 2;
/// Braces and blank lines are layout. They repeat a lot before they are noise.
const LAYOUT_LENGTH: usize = 6;
const LAYOUT_SHOWN: u64 = 200;
/// What was folded is told before the next news, so that lines stay in order. Only the lines of a kind that has come
/// this often wait until there are `WORTH_TELLING`, or else each piece of news would bring all the noise back.
const NOISE: u64 = 20;
const WORTH_TELLING: u64 = 10;

/// The latest of `count` lines that were alike.
pub struct Fold {
    pub line: Vec<u8>,
    pub count: u64,
    /// Lines that came after it have been shown already.
    pub is_late: bool,
}

#[derive(Default)]
struct SimilarLines {
    seen: u64,
    /// For each number in the line, fingerprints of the values that it has had.
    values: Vec<Vec<u32>>,
    folded: u64,
    latest: Vec<u8>,
    /// The number of that line in its stream.
    latest_at: u64,
}

#[derive(Default)]
pub struct Repeats {
    kinds: IndexMap<u64, SimilarLines, foldhash::fast::RandomState>,
    previous: u64,
    /// The kinds that have folded lines.
    untold: Vec<u64>,
    lines: u64,
    news_at: u64,
}

impl Repeats {
    /// If the line is news, gives what is to be told before it. If not, it is counted for a later summary.
    pub fn offer(&mut self, line: &[u8]) -> Option<Vec<Fold>> {
        self.lines += 1;
        if !self.is_news(line) {
            return None;
        }
        let before = self.take(|kind| kind.seen <= NOISE || kind.folded >= WORTH_TELLING);
        self.news_at = self.lines;
        Some(before)
    }

    fn is_news(&mut self, line: &[u8]) -> bool {
        let key = shape(line, |_| true);
        if self.kinds.len() >= KINDS_KEPT && !self.kinds.contains_key(&key) {
            self.kinds.retain(|_, kind| kind.folded > 0);
            if self.kinds.len() >= KINDS_KEPT {
                return true;
            }
        }
        let in_a_row = std::mem::replace(&mut self.previous, key) == key;
        let kind = self.kinds.entry(key).or_default();
        kind.seen += 1;
        let is_layout = !in_a_row && line.trim_ascii().len() <= LAYOUT_LENGTH;
        let mut news = kind.seen <= if is_layout { LAYOUT_SHOWN } else { SHOWN_ANYWAY };
        let numbers = pieces(line).filter(|(piece, is_number)| *is_number && !has_clock(piece)).take(NUMBERS_WATCHED);
        for (index, (number, _)) in numbers.enumerate() {
            if index == kind.values.len() {
                kind.values.push(Vec::new());
            }
            let (values, value) = (&mut kind.values[index], fingerprint(number) as u32);
            if values.len() < COUNTER_VALUES && !values.contains(&value) {
                values.push(value);
                news = true;
            }
        }
        if !news {
            self.untold.extend((kind.folded == 0).then_some(key));
            (kind.folded, kind.latest_at) = (kind.folded + 1, self.lines);
            line.clone_into(&mut kind.latest);
        }
        news
    }

    pub fn has_folded(&self) -> bool {
        !self.untold.is_empty()
    }

    /// All that was folded and has not been told.
    pub fn take_folded(&mut self) -> Vec<Fold> {
        self.take(|_| true)
    }

    fn take(&mut self, is_due: impl Fn(&SimilarLines) -> bool) -> Vec<Fold> {
        let mut due: Vec<u64> = self.untold.extract_if(.., |key| is_due(&self.kinds[&*key])).collect();
        due.sort_by_key(|key| self.kinds[key].latest_at);
        let fold = |key: u64| {
            let kind = &mut self.kinds[&key];
            let is_late = kind.latest_at < self.news_at;
            Fold { line: std::mem::take(&mut kind.latest), count: std::mem::take(&mut kind.folded), is_late }
        };
        due.into_iter().map(fold).collect()
    }
}
