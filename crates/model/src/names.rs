//! The names of variables and modules.

use fleetplay_value::{Error, Result, Value};

pub fn check_name(name: &Value) -> Result<()> {
    const RESERVED: &[&str] = &["True", "False", "None", "true", "false", "none", "not"];
    let is_valid = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && !RESERVED.contains(&name)
    };
    if name.as_str().is_some_and(is_valid) {
        return Ok(());
    }
    let shown = match name {
        Value::Str(_) => name.repr().to_string(),
        other => format!("'{other}' of type '{}'", other.type_name()),
    };
    Err(Error::new(format!("Invalid variable name {shown}."))
        .at(name.origin())
        .with_hint("a name has only ASCII letters, digits and underscores, and does not start with a digit"))
}

/// The name without the prefix that Ansible's own modules may have.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}
