//! The names of collections, and of what is in them.

/// Splits `namespace.name.rest` into the collection and the rest.
pub fn split(name: &str) -> Option<(&str, &str)> {
    let (end, _) = name.match_indices('.').nth(1).filter(|_| !name.contains('/'))?;
    Some((&name[..end], &name[end + 1..]))
}
