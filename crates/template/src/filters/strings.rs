//! Python's operations on strings, where Rust's differ.

use std::borrow::Cow;

use fleetplay_value::{Error, Result, Value};

/// The input of a filter that takes only a string.
pub fn required(input: &Value) -> Result<&str> {
    input.as_str().ok_or_else(|| Error::new(format!("needs a string, not {}", input.type_name())))
}

/// Python's `str()`, without a copy of what is a string already.
pub fn of(input: &Value) -> Cow<'_, str> {
    input.as_str().map_or_else(|| input.to_string().into(), Cow::Borrowed)
}

pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

/// `str.split`. A negative `most` makes every split.
pub fn split<'a>(text: &'a str, separator: Option<&str>, most: i64) -> Result<Vec<&'a str>> {
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    match separator {
        Some("") => Err(Error::new("empty separator")),
        Some(separator) => Ok(text.splitn(most.saturating_add(1), separator).collect()),
        None => {
            let mut words = Vec::new();
            let mut rest = text.trim_start_matches(is_space);
            while !rest.is_empty() {
                let cut = if words.len() < most { rest.find(is_space).unwrap_or(rest.len()) } else { rest.len() };
                words.push(&rest[..cut]);
                rest = rest[cut..].trim_start_matches(is_space);
            }
            Ok(words)
        }
    }
}

/// `str.splitlines`
pub fn lines(text: &str, keep_ends: bool) -> Vec<&str> {
    let lines = fleetplay_pycompat::splitlines(text);
    if !keep_ends {
        return lines.collect();
    }
    let mut rest = text;
    let with_end = |line: &str| {
        let after = &rest[line.len()..];
        let end = if after.starts_with("\r\n") { 2 } else { after.chars().next().map_or(0, char::len_utf8) };
        let whole;
        (whole, rest) = rest.split_at(line.len() + end);
        whole
    };
    lines.map(with_end).collect()
}

/// `str.center`
pub fn center(text: &str, width: usize, fill: char) -> String {
    let spare = width.saturating_sub(text.chars().count());
    let left = spare / 2 + (spare & width & 1);
    padded(text, left, spare - left, fill)
}

pub fn padded(text: &str, left: usize, right: usize, fill: char) -> String {
    std::iter::repeat_n(fill, left).chain(text.chars()).chain(std::iter::repeat_n(fill, right)).collect()
}

/// `str.capitalize`
pub fn capitalize(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).collect::<String>() + &letters.as_str().to_lowercase()
}

/// The first `count` characters.
pub fn head(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(at, _)| &text[..at])
}

/// Python keeps a byte that is not UTF-8 in a string as a lone surrogate. Rust has none, so we use private characters.
const STRAY_BYTES: u32 = 0x10_fe00;

/// Text from which `to_bytes` gets the same bytes back, whether or not they are UTF-8.
pub fn from_bytes(data: &[u8]) -> String {
    let mut text = String::with_capacity(data.len());
    for chunk in data.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(STRAY_BYTES + u32::from(*byte))));
    }
    text
}

pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    const FIRST_BYTE_OF_A_STRAY: u8 = 0xf4;
    if !text.as_bytes().contains(&FIRST_BYTE_OF_A_STRAY) {
        return text.as_bytes().into();
    }
    let mut data = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match u32::from(letter).wrapping_sub(STRAY_BYTES) {
            byte @ 0x80..=0xff => data.push(byte as u8),
            _ => data.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    data.into()
}
