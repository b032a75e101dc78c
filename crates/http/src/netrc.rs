//! Logins from ~/.netrc.

use fleetplay_pycompat::path::{HomeLookup, expanduser};

use super::auth::Login;

pub fn login_for(host: &str, home_of: HomeLookup) -> Option<Login> {
    let path = std::env::var("NETRC").unwrap_or_else(|_| expanduser("~/.netrc", home_of));
    let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).replace('\r', "");
    let (mut entries, mut rest) = (Vec::<(Option<String>, Login)>::new(), &text[..]);
    while let Some(keyword) = word(&mut rest) {
        match (keyword.as_str(), entries.last_mut()) {
            ("machine", _) => entries.push((Some(word(&mut rest)?), Login::default())),
            ("default", _) => entries.push((None, Login::default())),
            ("login" | "user", Some((_, login))) => login.0 = word(&mut rest)?,
            ("password", Some((_, login))) => login.1 = word(&mut rest)?,
            ("account", _) => _ = word(&mut rest),
            ("macdef", _) => rest = rest.split_once("\n\n").unwrap_or_default().1,
            (comment, _) if comment.starts_with('#') => rest = rest.split_once('\n').unwrap_or_default().1,
            _ => {}
        }
    }
    // As in Python, the last entry for a name counts, and `default` only if there is none.
    let last = |name: Option<&str>| entries.iter().rfind(|entry| entry.0.as_deref() == name);
    let (_, login) = last(Some(&host.to_lowercase())).or_else(|| last(None))?;
    (!login.0.is_empty() && !login.1.is_empty()).then(|| login.clone())
}

/// Takes the next word, which may be in double quotes, and in which a backslash escapes.
fn word(rest: &mut &str) -> Option<String> {
    let start = Some(rest.trim_ascii_start()).filter(|start| !start.is_empty())?;
    let is_quoted = start.starts_with('"');
    let (mut word, mut chars) = (String::new(), start[usize::from(is_quoted)..].chars());
    while !chars.as_str().starts_with(|c: char| c.is_ascii_whitespace() && !is_quoted) {
        match chars.next() {
            Some('\\') => word.extend(chars.next()),
            Some(c) if c != '"' || !is_quoted => word.push(c),
            _ => break,
        }
    }
    *rest = chars.as_str();
    Some(word)
}
