//! Python's `json.loads`. Unlike serde_json, it knows `NaN` and `Infinity`, and integers of any size.

use fleetplay_value::{Error, Map, Result, Value};

use crate::filters::numbers;

const DEEPEST: usize = 500;

/// Only a `strict` reading refuses line breaks and other control characters inside strings.
pub fn parse(text: &str, strict: bool) -> Result<Value> {
    let mut reader = Reader { whole: text, rest: text, strict };
    let value = reader.value(0)?;
    reader.skip_space();
    if reader.rest.is_empty() { Ok(value) } else { Err(reader.error("Extra data")) }
}

/// The value that a text starts with, and what follows it.
pub fn parse_start(text: &str) -> Result<(Value, &str)> {
    let mut reader = Reader { whole: text, rest: text, strict: true };
    Ok((reader.value(0)?, reader.rest))
}

struct Reader<'a> {
    whole: &'a str,
    rest: &'a str,
    strict: bool,
}

impl Reader<'_> {
    fn error(&self, problem: &str) -> Error {
        let before = &self.whole[..self.whole.len() - self.rest.len()];
        let (line, column) =
            (before.split('\n').count(), before.chars().rev().take_while(|letter| *letter != '\n').count() + 1);
        Error::new(format!("{problem}: line {line} column {column} (char {})", before.chars().count()))
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    fn take(&mut self, token: &str) -> bool {
        self.skip_space();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str, what: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.error(&format!("Expecting {what}"))) }
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        if depth > DEEPEST {
            return Err(self.error(&format!("Nested deeper than {DEEPEST} levels")));
        }
        if self.take("\"") {
            return self.string();
        }
        if self.take("[") {
            return Ok(self.members("]", |reader| reader.value(depth + 1))?.into());
        }
        if self.take("{") {
            let entries = self.members("}", |reader| {
                reader.expect("\"", "property name enclosed in double quotes")?;
                let key = reader.string()?;
                reader.expect(":", "':' delimiter")?;
                Ok((key, reader.value(depth + 1)?))
            });
            return Ok(Map::from_iter(entries?).into());
        }
        let words = [
            ("null", Value::Null),
            ("true", true.into()),
            ("false", false.into()),
            ("NaN", f64::NAN.into()),
            ("Infinity", f64::INFINITY.into()),
            ("-Infinity", f64::NEG_INFINITY.into()),
        ];
        let found =
            self.number().or_else(|| words.into_iter().find(|(word, _)| self.take(word)).map(|(_, value)| value));
        found.ok_or_else(|| self.error("Expecting value"))
    }

    fn members<T>(&mut self, close: &str, mut member: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut members = Vec::new();
        while !self.take(close) {
            if !members.is_empty() {
                self.expect(",", "',' delimiter")?;
            }
            members.push(member(self)?);
        }
        Ok(members)
    }

    fn number(&mut self) -> Option<Value> {
        fn after_digits(text: &str) -> Option<&str> {
            Some(text.trim_start_matches(|letter: char| letter.is_ascii_digit())).filter(|rest| rest.len() < text.len())
        }
        let unsigned = self.rest.strip_prefix('-').unwrap_or(self.rest);
        let after_whole = unsigned.strip_prefix('0').or_else(|| after_digits(unsigned))?;
        let rest = after_whole.strip_prefix('.').and_then(after_digits).unwrap_or(after_whole);
        let exponent =
            rest.strip_prefix(['e', 'E']).map(|exponent| exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
        let rest = exponent.and_then(after_digits).unwrap_or(rest);
        let text = &self.rest[..self.rest.len() - rest.len()];
        let number = match text.parse::<i64>() {
            Ok(small) => small.into(),
            Err(_) if rest.len() == after_whole.len() => numbers::parse_int(text, 10)?.into(),
            Err(_) => Value::Float(text.parse().ok()?),
        };
        self.rest = rest;
        Some(number)
    }

    /// From after the opening quote.
    fn string(&mut self) -> Result<Value> {
        let mut text = String::new();
        loop {
            let end = self.rest.bytes().position(|byte| byte == b'"' || byte == b'\\' || self.strict && byte < b' ');
            let plain;
            (plain, self.rest) = self.rest.split_at(end.ok_or_else(|| self.error("Unterminated string"))?);
            text.push_str(plain);
            if let Some(rest) = self.rest.strip_prefix('"') {
                self.rest = rest;
                return Ok(text.into());
            }
            self.escape(&mut text)?;
        }
    }

    fn escape(&mut self, text: &mut String) -> Result<()> {
        let mut units = Vec::new();
        while let Some(digits) = self.rest.strip_prefix("\\u").and_then(|rest| rest.get(..4))
            && let Ok(unit) = u16::from_str_radix(digits, 16)
        {
            units.push(unit);
            self.rest = &self.rest[6..];
        }
        if !units.is_empty() {
            text.push_str(&String::from_utf16_lossy(&units));
            return Ok(());
        }
        text.push(match self.rest.as_bytes() {
            [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => char::from(*same),
            [b'\\', b'b', ..] => '\x08',
            [b'\\', b'f', ..] => '\x0c',
            [b'\\', b'n', ..] => '\n',
            [b'\\', b'r', ..] => '\r',
            [b'\\', b't', ..] => '\t',
            [b'\\', ..] => return Err(self.error("Invalid \\escape")),
            _ => return Err(self.error("Invalid control character")),
        });
        self.rest = &self.rest[2..];
        Ok(())
    }
}
