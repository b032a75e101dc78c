//! `module_defaults`.

use fleetplay_model::{Keywords, short_name};
use fleetplay_template::Scope;
use fleetplay_value::{Error, Map, Result, Value};

use super::resolve::Modules;

/// The default arguments for a module, rendered. Those of its groups come first, and its own win.
pub fn module_defaults(full_name: &str, keywords: &Keywords, scope: &Scope, modules: &Modules) -> Result<Map> {
    let after_redirects =
        |name: &str| modules.resolve(name, &[]).map_or_else(|_| name.to_owned(), |found| qualified(found.full_name()));
    let wanted = after_redirects(&qualified(full_name));
    let is_it = |name: &str| after_redirects(name) == wanted;
    // Where the project has a module of its own under that name, a short name stands for Ansible's too.
    let is_named = |key: &str| is_it(key) || qualified(short_name(key)) == wanted;
    // An inner entry replaces an outer one whole.
    let (mut of_groups, mut own) = (Map::new(), None);
    for (key, args) in keywords.entries("module_defaults").filter_map(Value::as_map).flatten() {
        let name = key.to_string();
        match name.strip_prefix("group/") {
            None if is_named(&name) => own = Some(args),
            None => {}
            Some(group) => {
                let members = modules.foreign.action_group(group).map_err(|error| error.at(key.origin()))?;
                if members.iter().any(|member| is_it(member)) {
                    of_groups.insert(key, args);
                }
            }
        }
    }
    let mut defaults = Map::new();
    for written in of_groups.values().chain(own) {
        match scope.render(written)?.unwrap_or_default() {
            Value::Null => {}
            Value::Map(args) => defaults.extend(&*args),
            other => {
                let why = format!("the module_defaults of {full_name} must be a mapping, not a {}", other.type_name());
                return Err(Error::new(why).at(written.origin()));
            }
        }
    }
    Ok(defaults)
}

pub fn qualified(name: &str) -> String {
    if name.contains('.') { name.to_owned() } else { format!("ansible.builtin.{name}") }
}
