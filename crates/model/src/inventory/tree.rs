//! Inventories in YAML, JSON and TOML: groups with `hosts`, `vars` and `children`.

use std::path::Path;

use fleetplay_value::{Error, Map, Origin, Result, Text, Value, source};

use super::address;
use super::graph::{Graph, GroupId};

pub fn read(graph: &mut Graph, groups: &Map) -> Result<()> {
    groups.iter().try_for_each(|(name, body)| group(graph, name, body).map(drop))
}

fn group(graph: &mut Graph, name: &Value, body: &Value) -> Result<Option<GroupId>> {
    if !matches!(body, Value::Map(_) | Value::Null) {
        let skipped = format!("Skipping '{name}' as this is not a valid group definition");
        graph
            .context
            .warn(Error::new(skipped).at(name.origin()).with_hint("a group has `hosts`, `vars` and `children`"));
        return Ok(None);
    }
    let id = graph.add_group(&name_of(graph, "Group name", name)?).map_err(|error| error.at(name.origin()))?;
    for (key, section) in body.as_map().into_iter().flatten() {
        read_section(graph, id, key, section).map_err(|error| error.at(key.origin()))?;
    }
    Ok(Some(id))
}

fn read_section(graph: &mut Graph, id: GroupId, key: &Value, section: &Value) -> Result<()> {
    let group_name = graph.group(id).name.clone();
    let Some(kind @ ("hosts" | "vars" | "children")) = key.as_str() else {
        let skipped = Error::new(format!("Skipping unexpected key ({key}) in group ({group_name})")).at(key.origin());
        graph.context.warn(skipped.with_hint("a group has only `hosts`, `vars` and `children`"));
        return Ok(());
    };
    let entries = match section {
        Value::Null => return Ok(()),
        Value::Map(entries) => &**entries,
        // Names on several lines that all lack their colon run together into one text.
        Value::Str(only) if !only.contains(' ') => &Map::from_iter([(only, Value::Null)]),
        _ => {
            let found = section.type_name();
            return Err(Error::parse(format!("`{kind}` of the group '{group_name}' must be a mapping, not a {found}"))
                .at(section.origin())
                .with_hint("end each name with a colon, and put no dash before it"));
        }
    };
    if kind == "vars" {
        return graph.set_group_vars(id, entries);
    }
    for (name, body) in entries {
        let added = match kind {
            "hosts" => hosts(graph, id, name, body),
            _ => group(graph, name, body)?.map_or(Ok(()), |child| graph.add_child(id, child)),
        };
        added.map_err(|error| error.at(name.origin()))?;
    }
    Ok(())
}

fn hosts(graph: &mut Graph, group: GroupId, pattern: &Value, vars: &Value) -> Result<()> {
    if vars.is_truthy() && vars.as_map().is_none() {
        let found = vars.type_name();
        return Err(Error::parse(format!("the variables of the host '{pattern}' must be a mapping, not a {found}"))
            .with_hint("write each as `name: value`, on a line of its own"));
    }
    let (names, port) = address::expand(&name_of(graph, "Host pattern", pattern)?)?;
    for name in names {
        let host = graph.add_host(&name, port)?;
        graph.add_member(group, host);
        if let Some(vars) = vars.as_map() {
            graph.set_host_vars(host, vars);
        }
    }
    Ok(())
}

fn name_of(graph: &Graph, what: &str, name: &Value) -> Result<String> {
    let complaint = || Error::parse(format!("{what} {name} must be a string")).with_hint("put it in quotes");
    match name {
        Value::Str(_) => {}
        Value::Int(_) => {
            graph.context.warn(complaint().with_hint(format!("it is taken as '{name}'; put it in quotes")))
        }
        _ => return Err(complaint()),
    }
    Ok(name.to_string())
}

/// TOML has the same shape, but that `children` is a list of names.
pub fn read_toml(graph: &mut Graph, text: &str, path: &Path) -> Result<()> {
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        Error::parse(format!("TOML parsing failed: {}", error.message())).at(&source::origin_after(before, path))
    })?;
    let origin = Origin::named(&path.to_string_lossy());
    for (name, mut body) in table {
        if let Some(children) = body.get_mut("children")
            && let Some(names) = children.as_array()
        {
            let named = |name: &toml::Value| name.as_str().map_or_else(|| name.to_string(), str::to_owned);
            *children = toml::Value::Table(names.iter().map(|name| (named(name), toml::Table::new().into())).collect());
        }
        group(graph, &Text::authored(name, origin.clone()).into(), &from_toml(body, &origin))?;
    }
    Ok(())
}

fn from_toml(value: toml::Value, origin: &Origin) -> Value {
    let text = |text: String| Text::authored(text, origin.clone());
    match value {
        toml::Value::String(string) => text(string).into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(|item| from_toml(item, origin)).collect(),
        toml::Value::Table(entries) => {
            entries.into_iter().map(|(key, item)| (text(key), from_toml(item, origin))).collect::<Map>().into()
        }
    }
}
