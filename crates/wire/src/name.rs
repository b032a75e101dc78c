//! A module's name, in the one spelling that may be compared.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const BUILTIN: &str = "ansible.builtin.";

/// Always in full. It equals no string, since a playbook may spell one module in three ways.
///
/// The default is empty and names no module. It is there so that a `Job` can be filled in by parts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleName(Arc<str>);

impl ModuleName {
    /// `user`, `ansible.legacy.user` and `ansible.builtin.user` give the same name.
    pub fn new(name: &str) -> Self {
        match name.strip_prefix("ansible.legacy.") {
            Some(short) => Self(format!("{BUILTIN}{short}").into()),
            None if name.is_empty() || name.contains('.') => Self(name.into()),
            None => Self(format!("{BUILTIN}{name}").into()),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last part, for messages. Two collections may each have a module of this name.
    pub fn short(&self) -> &str {
        last_part(&self.0)
    }

    /// Whether a spec's entry in `names` means this name. It spares `find` an allocation for each entry.
    pub(crate) fn is_spelled(&self, spelling: &str) -> bool {
        *self.0 == *spelling || self.0.strip_prefix(BUILTIN) == Some(spelling)
    }
}

pub(crate) fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}

impl fmt::Display for ModuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Serialize for ModuleName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for ModuleName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&String::deserialize(deserializer)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_full_name() {
        for spelling in ["user", "ansible.legacy.user", "ansible.builtin.user"] {
            let name = ModuleName::new(spelling);
            assert_eq!((name.as_str(), name.short()), ("ansible.builtin.user", "user"));
            assert_eq!(serde_json::from_value::<ModuleName>(spelling.into()).unwrap(), name);
        }
        assert_ne!(ModuleName::new("acme.tools.user"), ModuleName::new("user"));
    }
}
