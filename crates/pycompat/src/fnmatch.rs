//! Python's `fnmatch`: shell patterns in which `/` and a leading dot are nothing special. No pattern is invalid.

/// `fnmatch.fnmatchcase`, with the pattern first.
pub fn matches(mut pattern: &str, mut text: &str) -> bool {
    // Only the latest `*` ever has to take more, so no pattern costs more than its length times the text's.
    let mut after_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            after_star = Some((pattern, text));
            continue;
        }
        let Some((letter, following)) = split_first(text) else { return pattern.is_empty() };
        if let Some(rest) = accept(pattern, letter) {
            (pattern, text) = (rest, following);
            continue;
        }
        let Some((rest, tried)) = after_star else { return false };
        (pattern, text) = (rest, split_first(tried).map_or("", |(_, following)| following));
        after_star = Some((pattern, text));
    }
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut letters = text.chars();
    Some((letters.next()?, letters.as_str()))
}

/// The rest of the pattern, if its first element takes this letter.
fn accept(pattern: &str, letter: char) -> Option<&str> {
    let (first, rest) = split_first(pattern)?;
    if first == '[' {
        let (is_negated, class) = rest.strip_prefix('!').map_or((false, rest), |class| (true, class));
        // A `]` in first place is a member, and a `[` that is never closed stands for itself.
        if let Some((end, _)) = class.char_indices().skip(1).find(|(_, member)| *member == ']') {
            return (is_member(&class[..end], letter) != is_negated).then_some(&class[end + 1..]);
        }
    }
    (first == '?' || first == letter).then_some(rest)
}

fn is_member(mut class: &str, letter: char) -> bool {
    while let Some((low, rest)) = split_first(class) {
        let high;
        (high, class) = rest.strip_prefix('-').and_then(split_first).unwrap_or((low, rest));
        if (low..=high).contains(&letter) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn names_match_as_they_do_in_python() {
        for (pattern, text, expected) in [
            ("*.conf", ".d/a.conf", true),
            ("a**b", "a/\n/b", true),
            ("*ab", "aaab", true),
            ("*a", "ab", false),
            ("?", "é", true),
            ("?", "", false),
            ("[!a-c]x", "dx", true),
            ("[^a]", "b", false),
            ("[]a]", "]", true),
            ("[a-]", "-", true),
            ("[z-a]", "z", false),
            ("a[*", "a[b", true),
            (r"\*", r"\x", true),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn many_stars_take_no_time() {
        assert!(!matches(&("*a".repeat(50) + "b"), &"a".repeat(2000)));
    }
}
