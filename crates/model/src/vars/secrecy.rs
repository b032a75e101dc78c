//! Shows a variable that nobody asked a task to print. It hides what is a secret, looks like one, or is made from one.

use std::collections::HashSet;

use fleetplay_context::secrets::{MASK, looks_secret};
use fleetplay_template::{Read, Scope};
use fleetplay_value::{Map, Text, Value, source};

use super::World;

/// The reads that have been looked into, each with its host if it is one of `hostvars`.
type Seen = HashSet<(Option<Text>, Read)>;

/// By which a template may read what it does not name.
const DETOURS: [&str; 5] = ["hostvars", "lookup", "q", "query", "vars"];

impl World {
    /// `value` is what `read` gave in this scope.
    pub fn shown(&self, scope: &Scope, read: &Read, value: &Value) -> Value {
        if self.hides(scope, read) { MASK.into() } else { self.shown_by_name(read, value) }
    }

    /// Whether nothing of what the read gives may be shown.
    pub fn hides(&self, scope: &Scope, read: &Read) -> bool {
        !self.settings().display.show_secrets && self.is_secret(scope, None, read, &mut Seen::new())
    }

    /// The read's path. A key in it may be the value of one of the template's `other` reads.
    pub fn path_of(&self, scope: &Scope, read: &Read, others: &[Read]) -> String {
        let gives = |other: &Read, key: &Value| {
            scope
                .look_at(other)
                .and_then(Result::ok)
                .is_some_and(|value| value == *key && self.shown(scope, other, key) != *key)
        };
        let shown =
            |key: &Value| match others.iter().any(|other| other != read && !other.is_everything() && gives(other, key))
            {
                true => MASK.into(),
                false => key.clone(),
            };
        Read { variable: read.variable.clone(), keys: read.keys.iter().map(shown).collect() }.to_string()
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
    fn is_secret(&self, scope: &Scope, host: Option<&Text>, read: &Read, seen: &mut Seen) -> bool {
        if !seen.insert((host.cloned(), read.clone())) {
            return false;
        }
        let inner = |at: usize| {
            Some(Read { variable: read.keys.get(at)?.as_text()?.clone(), keys: read.keys[at + 1..].to_vec() })
        };
        match read.variable.as_str() {
            "vars" => return inner(0).is_none_or(|read| self.is_secret(scope, host, &read, seen)),
            "hostvars" => {
                let Some((name, read)) = read.keys.first().and_then(Value::as_text).zip(inner(1)) else { return true };
                let host = scope.variables().of_host(name);
                return host.is_some_and(|host| self.is_secret(&Scope::new(host), Some(name), &read, seen));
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
        let mut named = scope.reads_of_value(written).into_iter().filter(|read| !read.is_everything());
        written.origin().is_some_and(|origin| source::is_vault(&origin.file))
            || named.any(|read| self.has_secret(scope, host, &read, seen))
            || takes_detour(written) && self.comes_upon_secret(scope, host, written, seen)
    }

    /// Whether any of what the read gives must be hidden.
    fn has_secret(&self, scope: &Scope, host: Option<&Text>, read: &Read, seen: &mut Seen) -> bool {
        let has_hidden_part = |value: Value| self.shown_by_name(read, &value) != value;
        self.is_secret(scope, host, read, seen) || scope.look_at(read).and_then(Result::ok).is_some_and(has_hidden_part)
    }

    /// Which part of a variable it takes is not known, so any secret in that variable counts.
    fn comes_upon_secret(&self, scope: &Scope, own: Option<&Text>, written: &Value, seen: &mut Seen) -> bool {
        let trace = scope.trace(written);
        // The name of a group says nothing of its hosts' names.
        let mut variables = trace.variables.into_iter().filter(|(_, name)| !matches!(name.as_str(), "groups" | "vars"));
        trace.found.iter().any(|found| self.context().secrets.occur_in_value(found))
            || variables.any(|(host, variable)| {
                let other = host.as_ref().and_then(|host| scope.variables().of_host(host)).map(Scope::new);
                let read = Read { variable, keys: Vec::new() };
                self.has_secret(other.as_ref().unwrap_or(scope), host.as_ref().or(own), &read, seen)
            })
    }

    fn shown_by_name(&self, read: &Read, value: &Value) -> Value {
        let name = read.keys.iter().rfind(|key| key.as_str().is_some());
        self.without_secrets(name.unwrap_or(&(&read.variable).into()), value)
    }
}

fn takes_detour(written: &Value) -> bool {
    let has_word =
        |text: &Text| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| DETOURS.contains(&word));
    written.any_part(&mut |part| part.as_text().is_some_and(|text| text.is_template() && has_word(text)))
}

/// A bare `key` is what `dict2items` calls a name.
fn has_secret_name(name: &Value) -> bool {
    name.as_str() != Some("key") && looks_secret(name, &"text".into())
}
