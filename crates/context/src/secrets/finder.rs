//! Finds any of many words in much text.
//!
//! An automaton would have to be built anew for each word that a run learns, and looks at every byte. Here a word is
//! added in place, and most text is passed over by a look at every few bytes.

use std::collections::{BTreeSet, HashSet};
use std::ops::{Bound, Range};

use foldhash::fast::FixedState;

use super::SHORTEST;

const SIEVE_BITS: u32 = 22;

#[derive(Default)]
pub struct Finder {
    words: BTreeSet<Box<[u8]>>,
    /// The first `SHORTEST` bytes of each.
    starts: HashSet<u64, FixedState>,
    longest: usize,
    long: Sieve<8, 6>,
    middling: Sieve<6, 3>,
    short: Sieve<SHORTEST, 1>,
}

/// Knows the first `STEP` runs of `RUN` bytes of each of its words. Wherever a word stands, one of them starts at a
/// multiple of `STEP`.
#[derive(Default)]
struct Sieve<const RUN: usize, const STEP: usize> {
    /// A bit for each hash. It is small enough for a cache, and mostly spares a look at `runs`.
    bits: Vec<u64>,
    runs: HashSet<u64, FixedState>,
}

impl Finder {
    /// It has at least `SHORTEST` bytes.
    pub fn add(&mut self, word: &[u8]) {
        if self.words.insert(word.into()) {
            self.starts.insert(number::<SHORTEST>(word));
            self.longest = self.longest.max(word.len());
            let _ = self.long.add(word) || self.middling.add(word) || self.short.add(word);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// For each place at which a word starts that `counts`, the longest such. In no order, and maybe twice.
    pub fn find(&self, text: &[u8], counts: &dyn Fn(&Range<usize>) -> bool) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut try_at = |start: usize| {
            let mut rest = &text[start..];
            while let Some(word) = self.longest_word_before(rest) {
                let range = start..start + word.len();
                if counts(&range) {
                    return found.push(range);
                }
                rest = &word[..word.len() - 1];
            }
        };
        self.long.sift(text, &mut try_at);
        self.middling.sift(text, &mut try_at);
        self.short.sift(text, &mut try_at);
        found
    }

    /// The longest word that `text` starts with.
    fn longest_word_before<'a>(&'a self, mut text: &[u8]) -> Option<&'a [u8]> {
        while text.len() >= SHORTEST && self.starts.contains(&number::<SHORTEST>(text)) {
            let word = self.words.range::<[u8], _>((Bound::Unbounded, Bound::Included(text))).next_back()?;
            let shared = word.iter().zip(text).take_while(|(ours, theirs)| ours == theirs).count();
            if shared == word.len() {
                return Some(word);
            }
            text = &text[..shared];
        }
        None
    }

    /// The first place from which the rest of `text` is the start of a word.
    pub fn unfinished(&self, text: &[u8]) -> usize {
        let starts_one = |start: &usize| {
            let tail = &text[*start..];
            let next = || self.words.range::<[u8], _>((Bound::Included(tail), Bound::Unbounded)).next();
            (tail.len() < SHORTEST || self.starts.contains(&number::<SHORTEST>(tail)))
                && next().is_some_and(|word| word.starts_with(tail))
        };
        (text.len().saturating_sub(self.longest)..text.len()).find(starts_one).unwrap_or(text.len())
    }
}

impl<const RUN: usize, const STEP: usize> Sieve<RUN, STEP> {
    /// False if the word is too short for this sieve.
    fn add(&mut self, word: &[u8]) -> bool {
        if word.len() < RUN + STEP - 1 {
            return false;
        }
        if self.bits.is_empty() {
            self.bits = vec![0; 1 << (SIEVE_BITS - 6)];
        }
        for run in word.windows(RUN).take(STEP).map(number::<RUN>) {
            let (index, bit) = place(run);
            self.bits[index] |= bit;
            self.runs.insert(run);
        }
        true
    }

    /// Calls `maybe` with every place at which one of its words could start.
    fn sift(&self, text: &[u8], maybe: &mut dyn FnMut(usize)) {
        let mut at = 0;
        while at + RUN <= text.len() && !self.bits.is_empty() {
            let run = number::<RUN>(&text[at..]);
            let (index, bit) = place(run);
            if self.bits[index] & bit != 0 && self.runs.contains(&run) {
                for start in at.saturating_sub(STEP - 1)..=at {
                    maybe(start);
                }
            }
            at += STEP;
        }
    }
}

/// Of the first `COUNT` bytes.
fn number<const COUNT: usize>(text: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..COUNT].copy_from_slice(&text[..COUNT]);
    u64::from_le_bytes(bytes)
}

fn place(run: u64) -> (usize, u64) {
    let hash = run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SIEVE_BITS);
    ((hash >> 6) as usize, 1 << (hash & 63))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fingerprint;
    use crate::secrets::merged;

    /// Of two letters, so that words overlap and start alike.
    fn drawn(seed: impl std::hash::Hash + Copy, length: usize) -> Vec<u8> {
        (0..length).map(|at| b'a' + (fingerprint((seed, at)) % 2) as u8).collect()
    }

    #[test]
    fn it_finds_what_a_search_for_each_word_finds() {
        let mut found_in_all = 0;
        for seed in 0..300_usize {
            let text = drawn(seed, 80);
            let word = |index: usize| {
                let length = SHORTEST + fingerprint((seed, index)) as usize % 16;
                if index.is_multiple_of(2) {
                    drawn((seed, index), length)
                } else {
                    text[index * 8..][..length].to_vec()
                }
            };
            let (words, mut finder) = ((0..8).map(word).collect::<Vec<_>>(), Finder::default());
            for word in &words {
                finder.add(word);
            }
            let counts = |range: &Range<usize>| !range.end.is_multiple_of(3);
            let places = |word: &Vec<u8>| -> Vec<_> {
                let starts = (0..text.len()).filter(|start| text[*start..].starts_with(word));
                starts.map(|start| start..start + word.len()).filter(counts).collect()
            };
            let expected = merged(words.iter().flat_map(places).collect());
            assert_eq!(merged(finder.find(&text, &counts)), expected, "seed {seed}");
            found_in_all += expected.len();

            let cut = &text[..20 + seed % 40];
            let starts_one = |start: &usize| words.iter().any(|word| word.starts_with(&cut[*start..]));
            assert_eq!(finder.unfinished(cut), (0..cut.len()).find(starts_one).unwrap_or(cut.len()), "seed {seed}");
        }
        assert!(found_in_all > 300);
    }
}
