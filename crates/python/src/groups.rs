//! The `action_groups` of ansible-core and of collections, which `module_defaults` name as `group/NAME`.

use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_model::collections;
use fleetplay_value::{Error, Result, Value};

use crate::routing::{BUILTIN, Routing};

/// The full names of a group's modules, before redirects. A short name, such as `aws`, is a group of ansible-core.
pub fn members(routing: &Routing, name: &str) -> Result<Arc<[String]>> {
    routing.groups.get(&routing.at, name, || {
        let (mut pending, mut seen, mut members) = (vec![qualified(BUILTIN, name)], Vec::new(), Vec::new());
        while let Some(group) = pending.pop() {
            if seen.contains(&group) {
                continue;
            }
            let (collection, short) = collections::split(&group).unwrap_or_default();
            let runtime = routing.runtime(collection).map_err(|error| error.during(format!("`group/{name}`")))?;
            match runtime.get("action_groups").and_then(|groups| groups.get(short).or(groups.get(&group))) {
                Some(entries) => {
                    let (modules, metadata): (Vec<_>, _) =
                        entries.as_items().iter().partition(|entry| entry.as_str().is_some());
                    members.extend(modules.iter().map(|module| qualified(collection, &module.to_string())));
                    pending.extend(
                        extended(&routing.at.context, &group, &metadata).map(|other| qualified(collection, other)),
                    );
                }
                None if seen.is_empty() => {
                    return Err(Error::parse(format!("could not resolve the module_defaults group {name}")));
                }
                // A group may extend one of a collection that is not installed.
                None => {}
            }
            seen.push(group);
        }
        Ok(members.into())
    })
}

/// The groups whose modules this one takes in.
fn extended<'a, 'b>(
    context: &RunContext,
    group: &str,
    entries: &'b [&'a Value],
) -> impl Iterator<Item = &'a str> + use<'a, 'b> {
    let others = |entry: &'a Value| entry.get("metadata")?.get("extend_group");
    let has_only =
        |value: &Value, key: &str| value.as_map().is_some_and(|map| map.keys().all(|own| own.as_str() == Some(key)));
    let is_sound = |entry: &&'a Value| {
        has_only(entry, "metadata")
            && entry.get("metadata").is_some_and(|metadata| has_only(metadata, "extend_group"))
            && others(entry).is_none_or(|names| names.as_items().iter().all(|name| name.as_str().is_some()))
    };
    if entries.len() > 1 || !entries.iter().all(is_sound) {
        let hint = "besides names, a group may have one entry `metadata: {extend_group: [GROUP]}`";
        context.warn(Error::new(format!("the action group {group} has malformed metadata")).with_hint(hint));
    }
    entries.iter().copied().filter_map(others).flat_map(Value::as_items).filter_map(Value::as_str)
}

fn qualified(collection: &str, name: &str) -> String {
    if collections::split(name).is_some() { name.to_owned() } else { format!("{collection}.{name}") }
}
