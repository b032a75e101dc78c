//! Shows a variable that nobody asked a task to print. It hides what is a secret, looks like one, or is made from one.

use std::collections::HashSet;

use fleetplay_context::secrets::{MASK, looks_secret};
use fleetplay_template::{Read, Scope};
use fleetplay_value::{Map, Value, source};

use super::World;

impl World {
    /// `value` is what `read` gave in this scope.
    pub fn shown(&self, scope: &Scope, read: &Read, value: &Value) -> Value {
        if self.settings().display.show_secrets {
            return value.clone();
        }
        if self.is_secret(scope, read, &mut HashSet::new()) { MASK.into() } else { self.shown_by_name(read, value) }
    }

    /// For a value as it was written, or one that is made from no secret.
    pub fn without_secrets(&self, name: &Value, value: &Value) -> Value {
        // `"{{ vault_password }}"` gives nothing away, and tells where to look next.
        let is_reference = |text: &str| {
            let inside = text.trim().strip_prefix("{{").and_then(|text| text.strip_suffix("}}"));
            inside
                .is_some_and(|name| name.trim().chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter)))
        };
        match value {
            _ if self.settings().display.show_secrets => value.clone(),
            Value::Vaulted(_) => MASK.into(),
            Value::Str(text) if text.is_template() && is_reference(text) => value.clone(),
            Value::List(items) => items.iter().map(|item| self.without_secrets(name, item)).collect(),
            _ if has_secret_name(name) && looks_secret(name, value) => MASK.into(),
            Value::Map(map) => {
                map.iter().map(|(key, item)| (key, self.without_secrets(key, item))).collect::<Map>().into()
            }
            Value::Str(text) if text.ciphertext().is_some() => MASK.into(),
            _ if looks_secret(&Value::Null, value) || self.context().secrets.occur_in_value(value) => MASK.into(),
            _ => value.clone(),
        }
    }

    /// Whether all that the read gives must be hidden.
    fn is_secret(&self, scope: &Scope, read: &Read, seen: &mut HashSet<Read>) -> bool {
        if !seen.insert(read.clone()) {
            return false;
        }
        let inner = |at: usize| {
            Some(Read { variable: read.keys.get(at)?.as_text()?.clone(), keys: read.keys[at + 1..].to_vec() })
        };
        match read.variable.as_str() {
            "vars" => return inner(0).is_none_or(|read| self.is_secret(scope, &read, seen)),
            "hostvars" => {
                let host = read.keys.first().and_then(|host| scope.variables().of_host(host.as_str()?));
                return host.zip(inner(1)).is_some_and(|(host, read)| self.is_secret(&Scope::new(host), &read, seen));
            }
            "ansible_facts" if inner(0).is_some_and(|read| self.hosts.is_unlogged(&read.variable)) => return true,
            name if self.hosts.is_unlogged(name) => return true,
            _ => {}
        }
        let Ok(Some(whole)) = scope.variables().get(&read.variable) else { return false };
        let (mut written, mut name) = (&whole, Value::from(&read.variable));
        for key in &read.keys {
            let element = || written.as_list()?.get(usize::try_from(key.to_int()?).ok()?);
            let Some(part) = written.as_map().and_then(|map| map.get_by(key)).or_else(element) else { break };
            if has_secret_name(&name) {
                return true;
            }
            (written, name) = (part, key.clone());
        }
        let mut is_made_from_one = |read: Read| {
            let has_hidden_part = |value: Value| self.shown_by_name(&read, &value) != value;
            self.is_secret(scope, &read, seen) || scope.look_at(&read).and_then(Result::ok).is_some_and(has_hidden_part)
        };
        written.origin().is_some_and(|origin| source::is_vault(&origin.file))
            || scope.reads_of_value(written).into_iter().any(&mut is_made_from_one)
    }

    fn shown_by_name(&self, read: &Read, value: &Value) -> Value {
        let name = read.keys.iter().rfind(|key| key.as_str().is_some());
        self.without_secrets(name.unwrap_or(&(&read.variable).into()), value)
    }
}

/// A bare `key` is what `dict2items` calls a name.
fn has_secret_name(name: &Value) -> bool {
    name.as_str() != Some("key") && looks_secret(name, &"text".into())
}
