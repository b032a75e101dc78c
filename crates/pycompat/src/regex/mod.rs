//! Python's `re`, which playbooks are written for, on top of fancy-regex.

mod dialect;
mod replacement;

use fancy_regex::RegexBuilder;
pub use fancy_regex::{Captures, Regex};
pub use replacement::Replacement;

/// Ends a pattern that backtracks without end after some seconds, yet lets a sane one cross a large file.
const BACKTRACK_LIMIT: usize = 200_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dotall: bool,
    pub verbose: bool,
    /// `\w`, `\d`, `\s` and `\b` know only ASCII, as they do in a pattern of bytes.
    pub ascii: bool,
}

pub fn compile(pattern: &str, flags: Flags) -> Result<Regex, String> {
    dialect::translate(pattern, flags)
        .and_then(|translated| builder(&translated).build().map_err(|error| error.to_string()))
        .map_err(|why| format!("invalid regular expression '{pattern}': {why}"))
}

fn builder(translated: &str) -> RegexBuilder {
    let mut builder = RegexBuilder::new(translated);
    builder.backtrack_limit(BACKTRACK_LIMIT);
    builder
}

fn gave_up(error: fancy_regex::Error) -> String {
    format!("the regular expression gave up: {error}")
}

/// `re.escape`
pub fn escape(text: &str) -> String {
    let special = |c: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
    text.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
}

/// `re.search`
pub fn search<'t>(regex: &Regex, text: &'t str) -> Result<Option<Captures<'t, str>>, String> {
    regex.captures(text).map_err(gave_up)
}

/// Whether `re.search` finds anything.
pub fn occurs(regex: &Regex, text: &str) -> Result<bool, String> {
    regex.is_match(text).map_err(gave_up)
}

/// Whether `re.match` finds anything.
pub fn matches_start(regex: &Regex, text: &str) -> Result<bool, String> {
    Ok(regex.find(text).map_err(gave_up)?.is_some_and(|found| found.start() == 0))
}

/// `re.finditer`, for at most `count` matches, or all if that is 0.
///
/// Unlike in Rust, an empty match may touch the match before it, and a longer one may start where an empty one did.
pub fn find_all<'t>(regex: &Regex, text: &'t str, count: usize) -> Result<Vec<Captures<'t, str>>, String> {
    let may_prefer_empty = ["|", "*?", "??", "}?"].iter().any(|sign| regex.as_str().contains(sign));
    let mut never_empty = None;
    let mut found = Vec::new();
    let (mut position, mut after_empty) = (0, false);
    while count == 0 || found.len() < count {
        let mut next = None;
        if after_empty {
            let Some(following) = text[position..].chars().next() else { break };
            if may_prefer_empty
                && let Ok(longer) =
                    never_empty.get_or_insert_with(|| builder(regex.as_str()).find_not_empty(true).build())
            {
                next = longer.captures_from_pos(text, position).map_err(gave_up)?;
                next = next.filter(|captures| span(captures).start == position);
            }
            position += following.len_utf8();
        }
        if next.is_none() {
            next = regex.captures_from_pos(text, position).map_err(gave_up)?;
        }
        let Some(captures) = next else { break };
        (position, after_empty) = (span(&captures).end, span(&captures).is_empty());
        found.push(captures);
    }
    Ok(found)
}

/// Where the whole match lies.
pub fn span(captures: &Captures<str>) -> std::ops::Range<usize> {
    captures.get(0).map_or(0..0, |whole| whole.range())
}

/// `re.subn`: the new text, and how many matches were replaced. A `count` of 0 replaces all.
pub fn substitute(regex: &Regex, replacement: &str, text: &str, count: usize) -> Result<(String, usize), String> {
    let replacement = Replacement::parse(replacement, regex)?;
    let matches = find_all(regex, text, count)?;
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for captures in &matches {
        result.push_str(&text[copied..span(captures).start]);
        result.push_str(&replacement.expand(captures));
        copied = span(captures).end;
    }
    result.push_str(&text[copied..]);
    Ok((result, matches.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sub(pattern: &str, replacement: &str, text: &str) -> Result<String, String> {
        Ok(substitute(&compile(pattern, Flags::default())?, replacement, text, 0)?.0)
    }

    #[test]
    fn substitutes_as_python_does() {
        for (pattern, replacement, text, expected) in [
            (r"a$", "X", "a\na\n", "a\nX\n"),
            (r"(?m)a$", "X", "a\na\n", "X\nX\n"),
            (r"a\Z", "X", "a\n", "a\n"),
            (r"x*", "-", "abxd", "-a-b--d-"),
            (r"(.*)", r"<\1>", "é", "<é><>"),
            (r"|a", "-", "a", "---"),
            (r"a{,2}", "-", "aaa", "---"),
            (r"{{ x }}", "-", "{{ x }}", "-"),
            (r"[[:a]]", "-", ":] a", "- a"),
            (r"[]a&&~~-]+", "-", "]a&~-b", "-b"),
            (r"[\w-]+", "-", "a-é b", "- -"),
            (r"(?a)\w+\b", "-", "aé", "-é"),
            (r"\<\/\ \_", "-", "</ _", "-"),
            (r"(?P<n>a)(b)?(?P=n)\1", r"\g<n>\2\g<1>0$1\.\n\101", "aaa", "aa0$1\\.\nA"),
            ("(?x) a [ ] b # note\n c", "-", "a bc", "-"),
            (r"(?i:a)a(?#note)\101\x42", "-", "AaAB AAAB", "- AAAB"),
            (r"(?<!a)b(?=c)", "-", "abc bc", "abc -c"),
            (r"(<)?a(?(1)>|!)", "-", "<a> a!", "- -"),
            (r"(?s)a.b", "-", "a\nb", "-"),
        ] {
            assert_eq!(sub(pattern, replacement, text).as_deref(), Ok(expected), "{pattern}");
        }
    }

    #[test]
    fn refuses_what_python_refuses() {
        for pattern in ["(", ")", "[a", "*a", r"\h", "a\\", "[z-a]", r"[\w-z]", "(?<n>a)", r"\x4"] {
            assert!(sub(pattern, "", "").is_err(), "{pattern}");
        }
        for replacement in [r"\2", r"\g<x>", r"\g", r"\d", "\\"] {
            assert!(sub("(a)", replacement, "").is_err(), "{replacement}");
        }
    }

    #[test]
    fn escaped_text_matches_itself() {
        let text: String = (1..128u8).map(char::from).collect();
        assert_eq!(sub(&escape(&text), "-", &text).as_deref(), Ok("-"));
    }
}
