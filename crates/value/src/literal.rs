//! Python's literals, which decide the types in an INI inventory: `False` is a boolean and `false` is text.

use num_bigint::BigInt;

use crate::key_value;
use crate::value::{Map, Text, Value};

const MAX_DEPTH: usize = 200;

/// `None` if the text is no literal. Strings in it get the text's trust and place.
pub fn parse(text: &Text) -> Option<Value> {
    read(Reader { whole: text, rest: text, depth: 0, knows_json: false })
}

/// The same, with JSON's `true`, `false` and `null` as well.
pub fn parse_with_json(text: &Text) -> Option<Value> {
    read(Reader { whole: text, rest: text, depth: 0, knows_json: true })
}

fn read(mut reader: Reader) -> Option<Value> {
    let first = reader.value()?;
    let value = reader.tuple_after(first, "")?;
    reader.take("").then_some(value)
}

struct Reader<'a> {
    whole: &'a Text,
    rest: &'a str,
    depth: usize,
    knows_json: bool,
}

impl Reader<'_> {
    /// Passes over `token` if it comes next. The empty token is the end, which a comment may precede.
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        if token.is_empty() {
            return self.rest.is_empty() || self.rest.starts_with('#');
        }
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self) -> Option<Value> {
        self.depth += 1;
        let value = match () {
            () if self.depth > MAX_DEPTH => None,
            () if self.take("[") => self.items(Vec::new(), "]").map(Value::from),
            () if self.take("(") => self.parenthesised(),
            () if self.take("{") => self.braced(),
            () if self.take("set()") => Some(Vec::new().into()),
            () if self.take("...") => Some("...".into()),
            () if self.take("True") || (self.knows_json && self.take("true")) => Some(true.into()),
            () if self.take("False") || (self.knows_json && self.take("false")) => Some(false.into()),
            () if self.take("None") || (self.knows_json && self.take("null")) => Some(Value::Null),
            () => self.strings().or_else(|| self.number()),
        };
        self.depth -= 1;
        value
    }

    fn items(&mut self, mut items: Vec<Value>, end: &str) -> Option<Vec<Value>> {
        while !self.take(end) {
            items.push(self.value()?);
            if !self.take(",") {
                return self.take(end).then_some(items);
            }
        }
        Some(items)
    }

    fn tuple_after(&mut self, first: Value, end: &str) -> Option<Value> {
        if self.take(",") { self.items(vec![first], end).map(Value::from) } else { self.take(end).then_some(first) }
    }

    fn parenthesised(&mut self) -> Option<Value> {
        if self.take(")") {
            return Some(Vec::new().into());
        }
        let first = self.value()?;
        self.tuple_after(first, ")")
    }

    /// A mapping, or a set, which becomes a list.
    fn braced(&mut self) -> Option<Value> {
        let mut entries = Map::new();
        let mut is_set = None;
        while !self.take("}") {
            // This is what keeps `{{ 1 }}` a template: a set cannot be in a set.
            let key = self.value().filter(|key| !matches!(key, Value::List(_) | Value::Map(_)))?;
            let has_value = self.take(":");
            if *is_set.get_or_insert(!has_value) == has_value {
                return None;
            }
            entries.insert(key, if has_value { self.value()? } else { Value::Null });
            if !self.take(",") && !self.rest.starts_with('}') {
                return None;
            }
        }
        Some(if is_set == Some(true) { entries.keys().collect() } else { entries.into() })
    }

    /// Strings side by side are one.
    fn strings(&mut self) -> Option<Value> {
        let mut text = self.string()?;
        while let Some(next) = self.string() {
            text += &next;
        }
        Some(self.whole.derive(text).into())
    }

    fn string(&mut self) -> Option<String> {
        let start = self.rest.trim_start();
        let (prefix, quoted) = start.split_at(start.find(|letter: char| !letter.is_ascii_alphabetic())?);
        let is_raw = match prefix.to_lowercase().as_str() {
            "" | "u" | "b" => false,
            "r" | "rb" | "br" => true,
            _ => return None,
        };
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| quoted.starts_with(quote))?;
        let mut rest = &quoted[quote.len()..];
        let mut text = String::new();
        while !rest.starts_with(quote) {
            let letter = rest.chars().next()?;
            rest = &rest[letter.len_utf8()..];
            let (letter, length) = match letter {
                '\\' if is_raw => {
                    text.push('\\');
                    rest.chars().next().map(|kept| (kept, kept.len_utf8()))?
                }
                '\\' => escape(rest)?,
                plain => (plain, 0),
            };
            text.push(letter);
            rest = &rest[length..];
        }
        self.rest = &rest[quote.len()..];
        Some(text)
    }

    fn number(&mut self) -> Option<Value> {
        let negative = self.take("-");
        if !negative {
            self.take("+");
        }
        let rest = self.rest.trim_start();
        let belongs = |(at, letter): &(usize, char)| {
            letter.is_ascii_alphanumeric()
                || matches!(letter, '.' | '_')
                || (matches!(letter, '+' | '-') && rest[..*at].ends_with(['e', 'E']))
        };
        let word;
        (word, self.rest) = rest.split_at(rest.char_indices().find(|at| !belongs(at)).map_or(rest.len(), |end| end.0));
        if let Some(size) = integer(word) {
            return Some(if negative { -size } else { size }.into());
        }
        if word.strip_suffix(['j', 'J']).is_some_and(|size| decimal(size).is_some()) && !negative {
            return Some(word.into());
        }
        if !word.contains(['.', 'e', 'E']) {
            return None;
        }
        let size = decimal(word)?;
        Some(if negative { -size } else { size }.into())
    }
}

/// A backslash before anything that is no escape stays.
fn escape(after: &str) -> Option<(char, usize)> {
    let octal_digits = after.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
    if octal_digits > 0 {
        return Some((char::from_u32(u32::from_str_radix(&after[..octal_digits], 8).ok()?)?, octal_digits));
    }
    key_value::escape(after).or_else(|| (!after.starts_with(['x', 'u', 'U'])).then_some(('\\', 0)))
}

/// An underscore may only stand between digits.
fn without_underscores(word: &str, radix: u32) -> Option<String> {
    let is_digit = |letter: char| letter.is_digit(radix);
    let between_digits = |(at, _)| word[..at].ends_with(is_digit) && word[at + 1..].starts_with(is_digit);
    word.match_indices('_').all(between_digits).then(|| word.replace('_', ""))
}

fn integer(word: &str) -> Option<BigInt> {
    let (radix, digits) = match word.get(..2).map(str::to_lowercase).as_deref() {
        Some("0x") => (16, &word[2..]),
        Some("0o") => (8, &word[2..]),
        Some("0b") => (2, &word[2..]),
        _ if word.starts_with('0') && word.contains(|digit| !matches!(digit, '0' | '_')) => return None,
        _ => (10, word),
    };
    BigInt::parse_bytes(without_underscores(digits, radix)?.as_bytes(), radix)
}

fn decimal(word: &str) -> Option<f64> {
    let digits = without_underscores(word, 10)?;
    digits.starts_with(|first: char| first.is_ascii_digit() || first == '.').then(|| digits.parse().ok())?
}
