//! Python's `os.path`. What is not known stays as it was written.

/// Gives the home folder of a user, or with `None` of the one that we run as. The caller supplies it, since a static
/// program must not ask NSS.
pub type HomeLookup = fn(Option<&str>) -> Option<String>;

/// `$NAME` and `${NAME}`.
pub fn expandvars(text: &str) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let word =
            || after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()));
        let (name, following) = after.strip_prefix('{').and_then(|inside| inside.split_once('}')).unwrap_or_else(word);
        let value = std::env::var(name).ok();
        expanded += before;
        expanded += value.as_deref().unwrap_or(&rest[before.len()..rest.len() - following.len()]);
        rest = following;
    }
    expanded + rest
}

/// `~` and `~user`.
pub fn expanduser(path: &str, home_of: HomeLookup) -> String {
    let Some(after) = path.strip_prefix('~') else { return path.into() };
    let (name, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
    let home = match name {
        "" => std::env::var("HOME").ok().or_else(|| home_of(None)),
        _ => home_of(Some(name)),
    };
    match home {
        Some(home) if rest.is_empty() && home == "/" => home,
        Some(home) => format!("{}{rest}", home.trim_end_matches('/')),
        None => path.into(),
    }
}
