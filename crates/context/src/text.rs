//! The guard between other people's text and the terminal, and the wording of times and lists.

use std::borrow::Cow;
use std::fmt::Write;
use std::iter::Peekable;
use std::str::Chars;
use std::time::Duration;

use fleetplay_value::Text;

/// Drops colours and other escape sequences, and spells out the remaining control characters but tab and newline.
pub fn neutralise(text: &str) -> Cow<'_, str> {
    // 0xC2 starts the C1 controls in UTF-8.
    if !text.bytes().any(|byte| matches!(byte, 0..=8 | 11..=31 | 0x7f | 0xc2)) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\x1b' if skip_sequence(&mut letters) => {}
            '\r' if matches!(letters.peek(), None | Some('\n')) => {}
            '\t' | '\n' => safe.push(letter),
            _ if letter.is_control() => drop(write!(safe, "\\x{:02x}", letter as u32)),
            _ => safe.push(letter),
        }
    }
    safe.into()
}

/// Passes over what follows an escape, if that is a whole sequence. An unfinished one must not hide the text after it.
fn skip_sequence(letters: &mut Peekable<Chars<'_>>) -> bool {
    let mut ahead = letters.clone();
    let whole = match ahead.next() {
        Some('[') => ahead.find(|letter| !matches!(letter, ' '..='?')).is_some_and(|last| matches!(last, '@'..='~')),
        Some(']') => match ahead.find(|letter| letter.is_control()) {
            Some('\x1b') => ahead.next() == Some('\\'),
            last => last == Some('\x07'),
        },
        Some('(' | ')') => ahead.next().is_some_and(|set| set.is_ascii_alphanumeric()),
        Some('7' | '8' | '=' | '>') => true,
        _ => false,
    };
    if whole {
        *letters = ahead;
    }
    whole
}

/// `45s`, `10m`, `1h5m`: the way that limits are written.
pub fn duration(time: Duration) -> String {
    let seconds = time.as_secs();
    let (large, small) = match seconds {
        0 if !time.is_zero() => return format!("{:.1}s", time.as_secs_f64()),
        0..60 => return format!("{seconds}s"),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        _ => ((seconds / 3600, 'h'), (seconds % 3600 / 60, 'm')),
    };
    match small.0 {
        0 => format!("{}{}", large.0, large.1),
        _ => format!("{}{}{}{}", large.0, large.1, small.0, small.1),
    }
}

/// The same for the same value throughout a run.
pub fn fingerprint(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), value)
}

/// The first few names, and a count of the others.
pub fn some_of(names: &[Text]) -> String {
    const NAMED: usize = 5;
    let first = names.iter().take(NAMED).map(Text::as_str).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(NAMED) {
        0 => first,
        others => format!("{first} and {others} more"),
    }
}
