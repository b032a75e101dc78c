//! Executable inventories, and the listing that they print.

use std::path::Path;
use std::process::{Command, Stdio};

use fleetplay_context::{RunContext, Wait, local_program};
use fleetplay_value::{Error, Map, Origin, Result, Value, ansible_json, source};

use super::graph::{Graph, HostId, Set};

pub fn read(graph: &mut Graph, path: &Path) -> Result<()> {
    let listing = ask(&graph.context, path, &["--list"])?;
    let hosts = add_listing(graph, &listing)?;
    if listing.get("_meta").and_then(|meta| meta.get("hostvars")).is_none() {
        for host in hosts {
            let vars = ask(&graph.context, path, &["--host", &graph.host(host).name])?;
            graph.set_host_vars(host, &vars);
        }
    }
    Ok(())
}

fn ask(context: &RunContext, path: &Path, arguments: &[&str]) -> Result<Map> {
    let what = format!("the inventory script `{} {}`", path.display(), arguments.join(" "));
    let output =
        local_program::run(Command::new(path).args(arguments).stderr(Stdio::piped()), Wait::here(context, &what))?;
    if !output.stderr.trim().is_empty() {
        context.warn(Error::new(format!("{what} said: {}", output.stderr.trim())));
    }
    let text = source::decode(&output.stdout, path)?;
    if text.trim().is_empty() && arguments.len() > 1 {
        return Ok(Map::new());
    }
    let json = serde_json::from_str(&text).map_err(|error| Error::parse(format!("{what} printed no JSON: {error}")))?;
    let value = ansible_json::read(json, Some(&Origin::named(&path.to_string_lossy())));
    Ok(mapping(&value, &format!("the output of {what}"))?.clone())
}

/// Adds what a script's `--list` prints, and gives the hosts in it.
pub fn add_listing(graph: &mut Graph, listing: &Map) -> Result<Set<HostId>> {
    let mut hosts = Set::default();
    for (name, body) in listing.iter().filter(|(name, _)| name.as_str() != Some("_meta")) {
        let group = graph.add_group(&name.to_string())?;
        let (members, vars) = match body {
            Value::Map(_) if ["hosts", "vars", "children"].iter().any(|key| body.get(key).is_some()) => {
                (body.get("hosts"), body.get("vars"))
            }
            // The oldest form: a host in a group of its own name, with its variables.
            Value::Map(_) => (Some(&Value::from_iter([name])), Some(body)),
            _ => (Some(body), None),
        };
        for member in names(members, &format!("`hosts` of the group '{name}'"))? {
            let host = graph.add_host(&member, None)?;
            graph.add_member(group, host);
            hosts.insert(host);
        }
        if let Some(vars) = vars {
            graph.set_group_vars(group, mapping(vars, &format!("`vars` of the group '{name}'"))?)?;
        }
        for child in names(body.get("children"), &format!("`children` of the group '{name}'"))? {
            let child = graph.add_group(&child)?;
            graph.add_child(group, child)?;
        }
    }
    if let Some(all_vars) = listing.get("_meta").and_then(|meta| meta.get("hostvars")) {
        let all_vars = mapping(all_vars, "`_meta.hostvars`")?;
        for host in &hosts {
            let name = graph.host(*host).name.clone();
            if let Some(vars) = all_vars.get(&name) {
                graph.set_host_vars(*host, mapping(vars, &format!("the variables of the host '{name}'"))?);
            }
        }
    }
    Ok(hosts)
}

fn mapping<'a>(value: &'a Value, what: &str) -> Result<&'a Map> {
    value.as_map().ok_or_else(|| Error::parse(format!("{what} must be a mapping, not a {}", value.type_name())))
}

fn names(value: Option<&Value>, what: &str) -> Result<Vec<String>> {
    match value {
        None => Ok(Vec::new()),
        Some(Value::List(names)) => Ok(names.iter().map(Value::to_string).collect()),
        Some(other) => Err(Error::parse(format!("{what} must be a list, not a {}", other.type_name()))),
    }
}
