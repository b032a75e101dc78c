//! `add_host` and `group_by`. They only ask: the inventory changes once the task is judged, in the order of its hosts.

use fleetplay_context::compat::Behaviour;
use fleetplay_model::inventory::NewHost;
use fleetplay_value::{Error, Result, Value, map};

use super::arguments::Arguments;
use crate::actions::Call;
use crate::result::{Answer, Effect};

const HOST_NAMES: [&str; 3] = ["name", "hostname", "host"];
const GROUP_NAMES: [&str; 3] = ["groupname", "groups", "group"];

pub fn add_host(call: &Call) -> Result<Answer> {
    let args = Arguments(&call.args);
    if let Some(words) = args.get("_raw_params") {
        return Err(Error::new(format!("add_host takes name=value pairs, but was given: {words}")).at(words.origin()));
    }
    let name = HOST_NAMES.iter().find_map(|name| args.get(name)).map(Value::to_string).filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| Error::new("name, host or hostname needs to be provided"))?;
    let groups: Vec<String> = match GROUP_NAMES.iter().find_map(|name| args.get(name)) {
        None => Vec::new(),
        Some(Value::List(names)) => names.iter().map(|name| name.to_string().trim().to_owned()).collect(),
        Some(Value::Str(names)) => {
            names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
        }
        Some(other) => return Err(Error::new(format!("Groups must be specified as a list, not {}", other.repr()))),
    };
    let mut variables = call.args.clone();
    variables.retain(|key, _| !matches!(key.as_str(), Some("name" | "hostname" | "groupname" | "groups")));
    let (name, port) = fleetplay_model::inventory::split_port(&name);
    variables.extend(port.map(|port| ("ansible_ssh_port", port)));
    let new = NewHost { name: name.to_owned(), groups, vars: variables };
    let earlier = call.added_hosts.as_ref().and_then(|added| added.lock().get(name).cloned()).unwrap_or_default();
    let changed = call.services.world.inventory.would_change(&new, &earlier)?;
    let added = map! { "host_name" => name, "groups" => new.groups.iter().cloned().collect::<Value>(), "host_vars" => new.vars.clone() };
    Ok(Answer { effects: vec![Effect::AddHost(new)], ..map! { "changed" => changed, "add_host" => added }.into() })
}

pub fn group_by(call: &Call) -> Result<Answer> {
    let args = Arguments::of(call)?;
    let dashed = |name: &Value| Value::from(name.to_string().replace(' ', "-"));
    let keeps_spaces = call.settings().compat.has(Behaviour::SpacesInGroups);
    let name = args.get("key").map(|key| if keeps_spaces { key.to_string().into() } else { dashed(key) });
    let name = name.ok_or_else(|| Error::new("the 'key' param is required when using group_by"))?;
    let parents: Value = args
        .get("parents")
        .map_or(vec!["all".into()], |parents| parents.as_items().iter().map(dashed).collect())
        .into();
    let groups = call.scope.get("group_names")?.unwrap_or_default();
    let is_in = |group: &Value| group.as_str() == Some("all") || groups.as_items().contains(group);
    let changed = !is_in(&name) || !parents.as_items().iter().all(is_in);
    let group =
        Effect::Group { name: name.to_string(), parents: parents.as_items().iter().map(Value::to_string).collect() };
    Ok(Answer {
        effects: vec![group],
        ..map! { "changed" => changed, "add_group" => name, "parent_groups" => parents }.into()
    })
}
