//! The inventory in the shapes that `fleetplay inventory` prints.

use std::collections::HashSet;
use std::sync::Arc;

use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Text, Value, map};
use parking_lot::RwLockReadGuard;

use super::State;
use super::graph::{ALL, Graph, GroupId, HostId, PRIORITY, Set};
use super::layers::{self, Stack};
use crate::project::Owner;

pub struct View<'a> {
    pub(super) state: RwLockReadGuard<'a, State>,
    /// Variables stay with the host or group that they were given to.
    pub(super) export: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// As an inventory script prints it.
    Script,
    /// As a YAML inventory.
    Nested,
    /// As a TOML inventory.
    Flat,
}

/// A walk down the groups, which describes each host and group only the first time.
struct Walk<'a> {
    view: &'a View<'a>,
    graph: &'a Graph,
    wanted: Set<HostId>,
    seen_hosts: HashSet<HostId>,
    seen_groups: HashSet<GroupId>,
}

impl View<'_> {
    pub fn host(&self, name: &Text) -> Result<Map> {
        let state = &self.state;
        let Some(id) = state.graph.find_host(name) else { return Ok(Map::new()) };
        if self.export {
            let host = state.graph.host(id);
            return self.own_vars(&host.vars, Owner::Host, &host.name);
        }
        let layers = Stack::new(&state.graph, &state.files, Some(&state.playbook_folder)).of_host(id)?;
        let settings = &state.graph.context.settings;
        let without_identity = &layers[..layers.len() - 1];
        Ok(layers::flatten(without_identity.iter().chain([&settings.extra_vars]), settings.hash_behaviour))
    }

    fn own_vars(&self, vars: &Arc<Map>, owner: Owner, name: &Text) -> Result<Map> {
        let state = &self.state;
        let settings = &state.graph.context.settings;
        let stack = Stack::new(&state.graph, &state.files, settings.playbook_dir.as_ref());
        Ok(layers::flatten(&stack.of_itself(vars, owner, name)?, settings.hash_behaviour))
    }

    fn group_vars(&self, graph: &Graph, id: GroupId) -> Result<Map> {
        let group = graph.group(id);
        let mut vars = self.own_vars(&group.vars, Owner::Group, &group.name)?;
        if group.priority != 1 {
            vars.insert(PRIORITY, group.priority);
        }
        Ok(vars)
    }

    pub fn listing(&self, shape: Shape, hosts: &[Text]) -> Result<Map> {
        let graph = &self.state.graph;
        let wanted = hosts.iter().filter_map(|name| graph.find_host(name)).collect();
        let mut walk = Walk { view: self, graph, wanted, seen_hosts: HashSet::new(), seen_groups: HashSet::new() };
        if shape == Shape::Nested {
            return Ok(map! { "all" => walk.nested(ALL)? });
        }
        let mut listing = Map::new();
        for id in graph.group_ids() {
            let body = walk.flat(id, shape)?;
            if !body.is_empty() {
                listing.insert(&graph.group(id).name, body);
            }
        }
        if shape == Shape::Script {
            let all_vars = hosts.iter().map(|name| Ok((name, self.host(name)?))).collect::<Result<Map>>()?;
            let meta = map! { "hostvars" => without_empty(all_vars), "profile" => plain("inventory_legacy") };
            listing.insert("_meta", meta);
        }
        Ok(listing)
    }

    pub fn drawing(&self, top: &str, with_vars: bool) -> Result<String> {
        let graph = &self.state.graph;
        let top = graph.find_group(top).ok_or_else(|| {
            Error::of(ErrorKind::Options, "Pattern must be valid group name when using --graph")
                .suggesting(top, graph.group_ids().map(|id| graph.group(id).name.as_str()))
        })?;
        let mut drawing = String::new();
        self.draw(graph, top, 0, with_vars, &mut drawing)?;
        Ok(drawing)
    }

    fn draw(&self, graph: &Graph, id: GroupId, depth: usize, with_vars: bool, drawing: &mut String) -> Result<()> {
        let line = |depth, text: &str| format!("{}{}{text}\n", "  |".repeat(depth), if depth > 0 { "--" } else { "" });
        let var_lines = |depth, vars: Map| {
            let mut pairs: Vec<_> = vars.iter().map(|(name, value)| (name.to_string(), value)).collect();
            pairs.sort_by(|a, b| a.0.cmp(&b.0));
            pairs.iter().map(|(name, value)| line(depth, &format!("{{{name} = {value}}}"))).collect::<String>()
        };
        *drawing += &line(depth, &format!("@{}:", graph.group(id).name));
        for child in &graph.group(id).children {
            self.draw(graph, *child, depth + 1, with_vars, drawing)?;
        }
        let members = if id == ALL { Vec::new() } else { graph.members(id).collect() };
        for host in graph.names(members) {
            *drawing += &line(depth + 1, &host);
            if with_vars {
                *drawing += &var_lines(depth + 2, self.host(&host)?);
            }
        }
        if with_vars {
            *drawing += &var_lines(depth + 1, self.group_vars(graph, id)?);
        }
        Ok(())
    }
}

impl Walk<'_> {
    fn nested(&mut self, id: GroupId) -> Result<Map> {
        let mut children = Map::new();
        for child in &self.graph.group(id).children {
            let is_first = self.seen_groups.insert(*child);
            let body = if is_first { self.nested(*child)? } else { Map::new() };
            if !is_first || !body.is_empty() {
                children.insert(&self.graph.group(*child).name, body);
            }
        }
        let hosts = self.hosts_with_vars(id)?;
        self.body(id, children.into(), hosts.into())
    }

    fn flat(&mut self, id: GroupId, shape: Shape) -> Result<Map> {
        let children = self.graph.group(id).children.iter().map(|child| plain(&self.graph.group(*child).name));
        if shape == Shape::Script {
            let hosts = self.members(id).into_iter().map(|host| plain(&self.graph.host(host).name));
            return self.body(id, children.collect(), hosts.collect());
        }
        let hosts = self.hosts_with_vars(id)?;
        self.body(id, if id == ALL { Default::default() } else { children.collect() }, hosts.into())
    }

    fn members(&self, id: GroupId) -> Vec<HostId> {
        self.graph.members(id).filter(|host| id != ALL && self.wanted.contains(host)).collect()
    }

    fn hosts_with_vars(&mut self, id: GroupId) -> Result<Map> {
        let members = self.members(id).into_iter();
        let described = members.map(|host| {
            let name = &self.graph.host(host).name;
            Ok((name, if self.seen_hosts.insert(host) { self.view.host(name)? } else { Map::new() }))
        });
        described.collect()
    }

    fn body(&self, id: GroupId, children: Value, hosts: Value) -> Result<Map> {
        let vars = if self.view.export { self.view.group_vars(self.graph, id)? } else { Map::new() };
        Ok(without_empty(map! { "children" => children, "hosts" => hosts, "vars" => vars }))
    }
}

fn without_empty(mut map: Map) -> Map {
    map.retain(|_, value| value.is_truthy());
    map
}

/// A name that is printed as it is, and not marked as unsafe.
fn plain(name: &str) -> Text {
    Text::authored(name, Origin::named("<inventory>"))
}
