//! Values that must not be shown, and finding them in text.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use fleetplay_value::Value;
use parking_lot::Mutex;

use super::text::{fingerprint, neutralise};

pub const MASK: &str = "********";
/// Masking anything shorter would wreck the output, and give the value away by what is missing.
pub const SHORTEST: usize = 4;
/// A secret shorter than this is masked only where it stands as a word of its own.
const DISTINCTIVE: usize = 8;
/// A longer secret of several lines is looked for line by line only.
const LONGEST_WHOLE: usize = 4096;
/// Vault files hold settings too.
const EVERYDAY: &[&str] = &[
    "true",
    "false",
    "none",
    "null",
    "root",
    "present",
    "absent",
    "latest",
    "enabled",
    "disabled",
    "default",
    "localhost",
    "127.0.0.1",
    "0.0.0.0",
    "http",
    "https",
];

#[derive(Default)]
struct Registry {
    seen: HashSet<u64>,
    forms: BTreeSet<Arc<[u8]>>,
    compiled: Option<Arc<Masker>>,
}

/// The secrets that a run has met so far.
#[derive(Default)]
pub struct Secrets(Mutex<Registry>);

impl Secrets {
    /// Masks `secret` in all that is reported from now on.
    pub fn remember(&self, secret: &str) {
        let mut registry = self.0.lock();
        if registry.seen.insert(fingerprint(secret)) {
            registry.forms.extend(forms(secret));
            registry.compiled = None;
        }
    }

    /// A variable that holds a login or become password is masked from the moment that it is read, used or not.
    pub fn remember_if_password(&self, name: &Value, value: &Value) {
        let is_password = |name: &str| {
            name.starts_with("ansible_") && ["_pass", "_password", "_passphrase"].iter().any(|end| name.ends_with(end))
        };
        if let Some(text) = value.as_text()
            && name.as_str().is_some_and(is_password)
            && !text.is_template()
        {
            self.remember(text);
        }
    }

    /// The passwords among variables, however deep they lie.
    pub fn remember_passwords(&self, value: &Value) {
        value.any_part(&mut |part| {
            for (name, value) in part.as_map().into_iter().flatten() {
                self.remember_if_password(name, value);
            }
            false
        });
    }

    /// Masks the strings of variables that came out of a vault file.
    pub fn remember_values(&self, value: &Value) {
        match value {
            Value::Str(text) if !text.is_template() => self.remember(text),
            Value::List(items) => {
                for item in items.iter() {
                    self.remember_values(item);
                }
            }
            Value::Map(map) => {
                for item in map.values() {
                    self.remember_values(item);
                }
            }
            _ => {}
        }
    }

    /// Finds those that are known now.
    pub fn masker(&self) -> Arc<Masker> {
        let registry = &mut *self.0.lock();
        registry.compiled.get_or_insert_with(|| Arc::new(Masker::new(&registry.forms))).clone()
    }
}

/// The ways in which a secret turns up in output: whole or a line of it, bare or quoted.
pub fn forms(secret: &str) -> BTreeSet<Arc<[u8]>> {
    let whole = Some(secret.trim()).filter(|whole| whole.len() <= LONGEST_WHOLE);
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= DISTINCTIVE);
    let mut forms = BTreeSet::new();
    for part in whole.into_iter().chain(lines) {
        if part.len() < SHORTEST || EVERYDAY.iter().any(|word| word.eq_ignore_ascii_case(part)) {
            continue;
        }
        let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
        let json = unquoted(serde_json::Value::from(part).to_string());
        let python = unquoted(Value::from(part).repr().to_string());
        let spellings = [part.to_owned(), ascii_json(&json), json, python, part.replace('\'', r#"'"'"'"#)];
        forms.extend(spellings.map(|form| Arc::from(form.as_bytes())));
    }
    forms
}

fn ascii_json(json: &str) -> String {
    json.encode_utf16().fold(String::new(), |mut ascii, unit| {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => drop(write!(ascii, "\\u{unit:04x}")),
        }
        ascii
    })
}

#[derive(Default)]
pub struct Masker {
    /// Sorted.
    forms: Vec<Arc<[u8]>>,
    finder: Option<AhoCorasick>,
}

impl Masker {
    pub fn new(forms: &BTreeSet<Arc<[u8]>>) -> Self {
        let finder = (!forms.is_empty()).then(|| AhoCorasick::new(forms).ok()).flatten();
        Self { forms: forms.iter().cloned().collect(), finder }
    }

    pub fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    /// Where the secrets are, in order. Those that overlap make one range.
    pub fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let Some(finder) = &self.finder else {
            // There are none, or too many to search for, and then nothing is safe to show.
            return (!self.is_empty()).then_some(0..text.len()).into_iter().collect();
        };
        let in_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for mut range in finder.find_overlapping_iter(text).map(|found| found.range()) {
            // The `n` of an escaped newline and the `p` of `-pSECRET` are not part of the word.
            let marked = range.start >= 2 && b"\\-".contains(&text[range.start - 2]);
            if range.len() < DISTINCTIVE && (in_word(range.end) || (in_word(range.start.wrapping_sub(1)) && !marked)) {
                continue;
            }
            while let Some(earlier) = ranges.pop_if(|earlier| earlier.end > range.start) {
                range.start = range.start.min(earlier.start);
            }
            ranges.push(range);
        }
        ranges
    }

    pub fn occur_in(&self, text: &str) -> bool {
        !self.find(text.as_bytes()).is_empty()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let masked = self.mask_as_is(text);
        // A colour in the middle of a secret hides it from the search, and from no reader.
        if !self.is_empty()
            && masked.contains('\x1b')
            && let Cow::Owned(joined) = self.mask_as_is(&neutralise(&masked))
        {
            return joined.into();
        }
        masked
    }

    fn mask_as_is<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.find(text.as_bytes()).as_slice() {
            [] => text.into(),
            ranges => String::from_utf8_lossy(&replace(text.as_bytes(), ranges)).into_owned().into(),
        }
    }

    /// Where the end of `text` starts to look like a secret whose rest is still to come.
    pub fn unfinished(&self, text: &[u8]) -> usize {
        let longest = self.forms.iter().map(|form| form.len()).max().unwrap_or(0);
        let begins_one = |start: &usize| {
            let tail = &text[*start..];
            self.forms.get(self.forms.partition_point(|form| **form < *tail)).is_some_and(|form| form.starts_with(tail))
        };
        (text.len().saturating_sub(longest)..text.len()).find(begins_one).unwrap_or(text.len())
    }
}

pub fn replace(text: &[u8], ranges: &[Range<usize>]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(text.len());
    let mut copied = 0;
    for range in ranges {
        masked.extend_from_slice(&text[copied..range.start]);
        masked.extend_from_slice(MASK.as_bytes());
        copied = range.end;
    }
    masked.extend_from_slice(&text[copied..]);
    masked
}
