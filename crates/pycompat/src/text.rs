//! Small rules about text.

use std::io;

/// The words that Ansible takes for true and false.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
        "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
        _ => None,
    }
}

/// `str.splitlines`, which knows more breaks than `str::lines` does.
pub fn splitlines(text: &str) -> impl Iterator<Item = &str> {
    const BREAKS: [char; 10] = ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    let mut rest = text;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, after) = rest.split_at(rest.find(BREAKS).unwrap_or(rest.len()));
        rest = after.strip_prefix("\r\n").or_else(|| after.strip_prefix(BREAKS)).unwrap_or(after);
        Some(line)
    })
}

/// Python's words for an error, without Rust's `(os error 2)`.
pub fn strerror(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_end_where_python_ends_them() {
        let lines = |text| super::splitlines(text).collect::<Vec<_>>();
        assert_eq!(lines("a\r\nb\r\r\nc\u{2028}\x0cd\n"), ["a", "b", "", "c", "", "d"]);
        assert_eq!(lines("\na"), ["", "a"]);
        assert!(lines("").is_empty());
    }
}
