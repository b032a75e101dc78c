//! The names of collections, and of what is in them.

/// Splits `namespace.name.rest` into the collection and the rest.
pub fn split(name: &str) -> Option<(&str, &str)> {
    if name.contains('/') {
        return None;
    }
    let (end, _) = name.match_indices('.').nth(1)?;
    Some((&name[..end], &name[end + 1..]))
}
