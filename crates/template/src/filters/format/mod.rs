//! Python's two ways to format a string: the `%` operator and `str.format`.

mod braces;
mod layout;
mod percent;

pub use braces::braces;
pub use percent::percent;

use fleetplay_value::{Result, Value};

use crate::filters::limits;

/// Takes the digits at the start of `rest` as a width or a precision.
fn take_number(rest: &mut &str) -> Result<Option<usize>> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    if digits.is_empty() { Ok(None) } else { limits::bytes(digits.parse().ok()).map(Some) }
}

/// Takes the first character of `rest`, if it is one of `among`.
fn take(rest: &mut &str, among: &str) -> Option<char> {
    let letter = rest.chars().next().filter(|letter| among.contains(*letter))?;
    *rest = &rest[letter.len_utf8()..];
    Some(letter)
}

/// Python's `str()`, `repr()` or `ascii()`, by the letter that stands for it.
fn converted(value: &Value, conversion: char) -> String {
    let escape = |letter: char| match u32::from(letter) {
        0..0x80 => letter.to_string(),
        code @ 0x80..0x100 => format!("\\x{code:02x}"),
        code @ 0x100..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    match conversion {
        'r' => value.repr().to_string(),
        'a' => value.repr().to_string().chars().map(escape).collect(),
        _ => value.to_string(),
    }
}
