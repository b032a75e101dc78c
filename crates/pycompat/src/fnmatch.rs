//! Python's `fnmatch`: shell patterns in which `/` and a leading dot are nothing special.

/// Shell-style matching, as Python's `fnmatch`.
pub fn matches(pattern: &str, text: &str) -> bool {
    let mut pattern = pattern.to_owned();
    // The crate gives `**` a meaning for paths.
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    glob::Pattern::new(&pattern).map_or(pattern == text, |pattern| pattern.matches(text))
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}
