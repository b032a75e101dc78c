//! Values that must not be shown, and finding them in text.

mod encoded;
mod finder;
mod names;
mod spellings;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use fleetplay_value::{Value, tagged, yaml};
use parking_lot::RwLock;

use super::text::{fingerprint, neutralise};
use finder::Finder;
pub use names::{looks_secret, names_a_credential, url_password};

pub const MASK: &str = "********";
/// Masking anything shorter would wreck the output, and give the value away by what is missing.
pub const SHORTEST: usize = 4;
/// A secret shorter than this is masked only where it stands as a word of its own.
const DISTINCTIVE: usize = 8;

/// Past this a vault holds data, such as a dump, and its lines would fill the memory.
const LARGEST_FILE: usize = 1 << 20;

/// The secrets that a run has met so far.
#[derive(Default)]
pub struct Secrets(RwLock<Known>);

#[derive(Default)]
struct Known {
    seen: HashSet<u64>,
    finder: Finder,
}

impl Secrets {
    /// Masks `secret` in all that is reported from now on.
    pub fn remember(&self, secret: &str) {
        let mut known = self.0.write();
        if known.seen.insert(fingerprint(secret)) {
            for spelling in spellings::of(secret) {
                known.finder.add(spelling.as_bytes());
            }
        }
    }

    /// A variable that holds a login or become password is masked from the moment that it is read, used or not.
    pub fn remember_if_password(&self, name: &Value, value: &Value) {
        let is_password = |name: &str| {
            name.starts_with("ansible_") && ["_pass", "_password", "_passphrase"].iter().any(|end| name.ends_with(end))
        };
        if name.as_str().is_some_and(is_password) && !value.as_text().is_some_and(|text| text.is_template()) {
            self.remember_values(value);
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

    /// Those parts of a variable that have a secret's name, and the passwords of its URLs.
    pub fn remember_by_name(&self, name: &Value, value: &Value) {
        match value {
            Value::Map(map) if !names::names_a_secret(name) => {
                for (name, value) in map.iter() {
                    self.remember_by_name(name, value);
                }
            }
            Value::List(items) => {
                for item in items.iter() {
                    self.remember_by_name(name, item);
                }
            }
            _ if names::names_a_secret(name) => self.remember_values(value),
            _ => self.remember_url_password(value.as_str().unwrap_or_default()),
        }
    }

    /// Masks every text and number in a value, such as the variables of a vault file.
    pub fn remember_values(&self, value: &Value) {
        match value {
            Value::Str(text) => {
                let parts = if text.is_template() { spellings::literal_parts(text) } else { vec![text.as_str()] };
                for part in parts {
                    self.remember(part);
                    self.remember_url_password(part);
                }
            }
            Value::Int(_) | Value::Big(_) | Value::Float(_) => self.remember(&value.to_string()),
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

    /// A vault that is read as a file. If it is YAML or JSON, a template may take its values out one by one.
    pub fn remember_file(&self, content: &[u8]) {
        let Some(text) = str::from_utf8(content).ok().filter(|text| text.len() <= LARGEST_FILE) else { return };
        // Every host asks for the same file.
        if self.0.read().seen.contains(&fingerprint(text)) {
            return;
        }
        self.remember(text);
        if let Ok(values @ Value::Map(_)) = yaml::parse_inert(text) {
            self.remember_values(&values);
        }
    }

    fn remember_url_password(&self, text: &str) {
        if let Some(password) = text.find("://").and_then(|at| url_password(text.as_bytes(), at)) {
            self.remember(&text[password]);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.read().finder.is_empty()
    }

    /// Where the secrets are, in order. Those that overlap make one range.
    pub fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let in_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let counts = |range: &Range<usize>| {
            // The `n` of an escaped newline and the `p` of `-pSECRET` are not part of the word.
            let is_marked = range.start >= 2 && b"\\-".contains(&text[range.start - 2]);
            range.len() >= DISTINCTIVE || !in_word(range.end) && (is_marked || !in_word(range.start.wrapping_sub(1)))
        };
        merged(self.0.read().finder.find(text, &counts))
    }

    pub fn occur_in(&self, text: &str) -> bool {
        !self.find(text.as_bytes()).is_empty()
    }

    /// Whether any text or number in the value has one.
    pub fn occur_in_value(&self, value: &Value) -> bool {
        !self.is_empty() && self.occur_in_part(value)
    }

    fn occur_in_part(&self, value: &Value) -> bool {
        match value {
            Value::Int(_) | Value::Big(_) | Value::Float(_) => self.occur_in(&value.to_string()),
            Value::List(lines) if let Some(text) = lines.as_text() => self.occur_in(text),
            Value::List(items) => items.iter().any(|item| self.occur_in_part(item)),
            Value::Map(map) => map.iter().any(|(key, item)| self.occur_in_part(key) || self.occur_in_part(item)),
            _ => value.as_str().is_some_and(|text| self.occur_in(text)),
        }
    }

    /// Grows with each new secret.
    pub fn count(&self) -> usize {
        self.0.read().seen.len()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let masked = masked(text, &self.find(text.as_bytes()));
        // A colour in the middle of a secret hides it from the search, and from no reader.
        if masked.contains('\x1b') {
            let joined = neutralise(&masked);
            if let Cow::Owned(joined) = self::masked(&joined, &self.find(joined.as_bytes())) {
                return joined.into();
            }
        }
        masked
    }

    /// For a name that has to be stored and found again, by `stands_for`. It is the name itself if that has no secret.
    pub fn stand_in(&self, name: &str) -> String {
        match self.mask(name) {
            Cow::Owned(masked) => masked + &mark(name),
            Cow::Borrowed(_) => name.into(),
        }
    }

    /// Where the end of `text` starts to look like a secret whose rest is still to come.
    pub fn unfinished(&self, text: &[u8]) -> usize {
        self.0.read().finder.unfinished(text)
    }
}

pub fn stands_for(stored: &str, name: &str) -> bool {
    stored == name || stored.contains(MASK) && stored.ends_with(&mark(name))
}

fn mark(name: &str) -> String {
    format!(" #{}", tagged::digest(&name.into()))
}

/// In order, and with those that overlap as one.
pub fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    ranges
}

pub fn masked<'a>(text: &'a str, ranges: &[Range<usize>]) -> Cow<'a, str> {
    match ranges {
        [] => text.into(),
        _ => String::from_utf8_lossy(&replace(text.as_bytes(), ranges)).into_owned().into(),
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
