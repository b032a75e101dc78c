//! Which host is in which group, and the variables that the sources gave them.

use std::path::Path;
use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_value::{Error, Map, Result, Text, Value, map};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

pub const LOCAL_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
pub const ALL: GroupId = GroupId(0);
pub const UNGROUPED: GroupId = GroupId(1);
pub const PRIORITY: &str = "ansible_group_priority";

const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct HostId(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupId(usize);

pub type Set<T> = IndexSet<T, RandomState>;

pub struct Host {
    pub name: Text,
    pub vars: Arc<Map>,
    /// Earlier definitions in the sources, oldest first.
    pub overridden: Vec<(Value, Value)>,
    /// `inventory_file` and `inventory_dir` of the source that named it first. `None` for the implicit localhost.
    pub source: Option<Arc<Map>>,
    groups: Set<GroupId>,
}

pub struct Group {
    pub name: Text,
    pub vars: Arc<Map>,
    pub overridden: Vec<(Value, Value)>,
    pub priority: i64,
    pub children: Set<GroupId>,
    parents: Vec<GroupId>,
    /// Everyone who ever joined. A host leaves `ungrouped` by forgetting it, so its own list decides.
    joined: Vec<HostId>,
    /// The longest way up to `all`.
    depth: usize,
}

pub struct Graph {
    pub context: RunContext,
    hosts: IndexMap<Text, Host, RandomState>,
    groups: IndexMap<Text, Group, RandomState>,
    /// The first listed host with a local name. It answers to the other two as well.
    localhost: Option<HostId>,
    source: Arc<Map>,
    settled_groups: usize,
    changes: u64,
}

impl Graph {
    pub fn new(context: &RunContext) -> Result<Self> {
        let mut graph = Self {
            context: context.clone(),
            hosts: IndexMap::default(),
            groups: IndexMap::default(),
            localhost: None,
            source: Arc::default(),
            settled_groups: 1,
            changes: 0,
        };
        graph.add_group("all")?;
        graph.add_group("ungrouped")?;
        graph.add_child(ALL, UNGROUPED)?;
        graph.set_source(None);
        Ok(graph)
    }

    /// Says where the hosts that follow come from: a file's path or a host list.
    pub fn set_source(&mut self, source: Option<&Path>) {
        let folder = source.filter(|path| path.is_file()).and_then(Path::parent);
        self.source = Arc::new(map! { "inventory_file" => source, "inventory_dir" => folder });
    }

    /// Grows whenever something changes.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn host(&self, id: HostId) -> &Host {
        &self.hosts[id.0]
    }

    pub fn group(&self, id: GroupId) -> &Group {
        &self.groups[id.0]
    }

    pub fn names(&self, hosts: impl IntoIterator<Item = HostId>) -> Vec<Text> {
        hosts.into_iter().map(|host| self.host(host).name.clone()).collect()
    }

    pub fn listed_hosts(&self) -> impl Iterator<Item = HostId> {
        (0..self.hosts.len()).map(HostId).filter(|id| self.host(*id).source.is_some())
    }

    pub fn group_ids(&self) -> impl Iterator<Item = GroupId> + use<> {
        (0..self.groups.len()).map(GroupId)
    }

    pub fn listed_host(&self, name: &str) -> Option<HostId> {
        self.hosts.get_index_of(name).map(HostId).filter(|id| self.host(*id).source.is_some())
    }

    /// A listed host, or what stands for localhost.
    pub fn find_host(&self, name: &str) -> Option<HostId> {
        match self.hosts.get_index_of(name) {
            Some(index) => Some(HostId(index)),
            None if LOCAL_NAMES.contains(&name) => self.localhost,
            None => None,
        }
    }

    pub fn find_group(&self, name: &str) -> Option<GroupId> {
        self.groups.get_index_of(name).map(GroupId)
    }

    /// The port counts only when the host is new.
    pub fn add_host(&mut self, name: &str, port: Option<i64>) -> Result<HostId> {
        if name.is_empty() {
            return Err(Error::new("a host's name cannot be empty"));
        }
        if let Some(known) = self.listed_host(name) {
            return Ok(known);
        }
        let id = self.entry(name);
        self.hosts[id.0].source = Some(self.source.clone());
        self.hosts[id.0].vars = Arc::new(port.map(|port| ("ansible_port", port)).into_iter().collect());
        self.changes += 1;
        if LOCAL_NAMES.contains(&name) {
            self.localhost.get_or_insert(id);
        }
        Ok(id)
    }

    fn entry(&mut self, name: &str) -> HostId {
        let name = Text::from(name);
        let entry = self.hosts.entry(name.clone());
        let id = HostId(entry.index());
        entry.or_insert_with(|| Host {
            name,
            vars: Arc::default(),
            overridden: Vec::new(),
            source: None,
            groups: Set::default(),
        });
        id
    }

    /// The name that a group gets.
    pub fn group_name(&self, name: &str) -> Result<Text> {
        if name.is_empty() {
            return Err(Error::new("a group's name cannot be empty"));
        }
        if self.groups.contains_key(name) {
            return Ok(name.into());
        }
        let safe = safe_name(name);
        let warn =
            |outcome| self.context.warn(Error::new(format!("Invalid characters were found in group names {outcome}")));
        let accepted = match self.context.config().text("TRANSFORM_INVALID_GROUP_CHARS") {
            _ if safe == name => safe,
            Some("silently") => safe,
            Some("ignore") => name.to_owned(),
            Some("always") => {
                warn("and automatically replaced");
                safe
            }
            _ => {
                warn("but not replaced");
                name.to_owned()
            }
        };
        Ok(accepted.into())
    }

    /// The names of the groups that the host was put in itself.
    pub fn own_groups(&self, host: HostId) -> impl Iterator<Item = Text> {
        self.hosts[host.0].groups.iter().map(|group| self.group(*group).name.clone())
    }

    pub fn add_group(&mut self, name: &str) -> Result<GroupId> {
        if let Some(known) = self.find_group(name) {
            return Ok(known);
        }
        let name = self.group_name(name)?;
        let entry = self.groups.entry(name.clone());
        let id = GroupId(entry.index());
        entry.or_insert_with(|| {
            self.changes += 1;
            let (vars, overridden, children, parents, joined) = Default::default();
            Group { name, vars, overridden, priority: 1, children, parents, joined, depth: 0 }
        });
        Ok(id)
    }

    pub fn add_member(&mut self, group: GroupId, host: HostId) {
        if self.hosts[host.0].groups.insert(group) {
            self.groups[group.0].joined.push(host);
            self.changes += 1;
        }
    }

    pub fn add_child(&mut self, parent: GroupId, child: GroupId) -> Result<()> {
        if self.group(parent).children.contains(&child) {
            return Ok(());
        }
        if child == ALL || self.with_ancestors([parent].into_iter().collect()).contains(&child) {
            let (parent, child) = (&self.group(parent).name, &self.group(child).name);
            return Err(Error::new(format!("the group '{child}' cannot be a child of '{parent}': that makes a loop")));
        }
        self.groups[parent.0].children.insert(child);
        self.groups[child.0].parents.push(parent);
        self.changes += 1;
        let mut deepened = vec![(child, self.group(parent).depth + 1)];
        while let Some((id, depth)) = deepened.pop() {
            if depth > MAX_DEPTH {
                return Err(Error::new(format!("groups are nested deeper than the limit of {MAX_DEPTH} levels")));
            }
            let group = &mut self.groups[id.0];
            if group.depth < depth {
                group.depth = depth;
                deepened.extend(group.children.iter().map(|child| (*child, depth + 1)));
            }
        }
        Ok(())
    }

    pub fn set_host_vars(&mut self, host: HostId, vars: &Map) {
        for (name, value) in vars {
            self.context.note_variable(name, value);
            self.context.note_vaults(value);
        }
        let Host { vars: own, overridden, .. } = &mut self.hosts[host.0];
        let known = overridden.len();
        overridden.extend(placed_among(own, vars));
        if overridden.len() > known || vars.iter().any(|(name, value)| own.get_by(name) != Some(value)) {
            let before = own.clone();
            Arc::make_mut(own).merge(vars, self.context.settings.hash_behaviour);
            self.changes += u64::from(before != *own);
        }
    }

    pub fn set_group_vars(&mut self, group: GroupId, vars: &Map) -> Result<()> {
        for (name, value) in vars {
            self.context.note_variable(name, value);
            self.context.note_vaults(value);
        }
        let group = &mut self.groups[group.0];
        if let Some((name, priority)) = vars.get_entry(PRIORITY) {
            let wrong = || Error::new(format!("{PRIORITY} must be a whole number, not '{priority}'")).at(name.origin());
            group.priority = priority.to_int().ok_or_else(wrong)?;
        }
        group.overridden.extend(placed_among(&group.vars, vars));
        let own = Arc::make_mut(&mut group.vars);
        own.merge(vars, self.context.settings.hash_behaviour);
        own.remove(PRIORITY);
        Ok(())
    }

    /// Puts groups without a parent under `all`, and `hosts` in or out of `ungrouped`.
    pub fn settle(&mut self, hosts: impl IntoIterator<Item = HostId>) -> Result<()> {
        for id in self.group_ids().skip(self.settled_groups) {
            if self.group(id).parents.is_empty() {
                self.add_child(ALL, id)?;
            }
        }
        self.settled_groups = self.groups.len();
        for id in hosts {
            let host = &mut self.hosts[id.0];
            if host.groups.iter().any(|group| ![ALL, UNGROUPED].contains(group)) {
                host.groups.shift_remove(&UNGROUPED);
            } else if host.source.is_some() {
                self.add_member(UNGROUPED, id);
            }
        }
        Ok(())
    }

    /// The last step of reading the sources.
    pub fn finish(&mut self) -> Result<()> {
        self.set_source(None);
        self.settle(self.listed_hosts().collect::<Vec<_>>())?;
        for name in self.groups.keys().filter(|name| self.hosts.contains_key(*name)) {
            self.context.warn(Error::new(format!("Found both group and host with same name: {name}")));
        }
        if self.localhost.is_none() {
            for name in LOCAL_NAMES {
                _ = self.entry(name);
            }
        }
        Ok(())
    }

    /// The hosts that are in the group itself.
    pub fn members(&self, group: GroupId) -> impl Iterator<Item = HostId> {
        self.group(group).joined.iter().copied().filter(move |host| self.host(*host).groups.contains(&group))
    }

    /// The group's own hosts, then those of its children, then of theirs.
    pub fn hosts_below(&self, top: GroupId) -> Set<HostId> {
        let groups = self.spread([top].into_iter().collect(), |group| &group.children);
        let hosts = groups.into_iter().flat_map(|group| self.members(group));
        hosts.filter(|host| top != ALL || self.host(*host).source.is_some()).collect()
    }

    /// Every group of a host but `all`, in the order in which their variables apply.
    pub fn groups_of(&self, host: HostId) -> Vec<GroupId> {
        let groups = self.with_ancestors(self.host(host).groups.clone());
        let mut groups: Vec<_> = groups.into_iter().filter(|group| *group != ALL).collect();
        groups.sort_by_key(|id| {
            let group = self.group(*id);
            (group.depth, group.priority, group.name.as_str())
        });
        groups
    }

    pub fn is_under_all(&self, host: HostId) -> bool {
        self.with_ancestors(self.host(host).groups.clone()).contains(&ALL)
    }

    pub fn group_names(&self, groups: &[GroupId]) -> Value {
        let mut names: Vec<_> = groups.iter().map(|group| &self.group(*group).name).collect();
        names.sort_by_key(|name| name.as_str());
        names.into_iter().collect()
    }

    fn with_ancestors(&self, groups: Set<GroupId>) -> Set<GroupId> {
        self.spread(groups, |group| &group.parents)
    }

    /// Breadth first.
    fn spread<'a, Next>(&'a self, mut found: Set<GroupId>, next: impl Fn(&'a Group) -> Next) -> Set<GroupId>
    where
        Next: IntoIterator<Item = &'a GroupId>,
    {
        let mut visited = 0;
        while let Some(group) = found.get_index(visited) {
            found.extend(next(self.group(*group)).into_iter().copied());
            visited += 1;
        }
        found
    }
}

/// The entries of `old` that `new` defines again at another place.
fn placed_among<'a>(old: &'a Map, new: &'a Map) -> impl Iterator<Item = (Value, Value)> {
    new.keys().filter_map(|name| {
        let (key, value) = old.get_entry(name.as_str()?)?;
        (key.origin() != name.origin()).then(|| (key.clone(), value.clone()))
    })
}

/// The name with `_` for each character that a variable's name could not have there.
pub fn safe_name(name: &str) -> String {
    let fits = |at, letter: char| if at == 0 { letter.is_alphabetic() } else { letter.is_alphanumeric() };
    name.char_indices().map(|(at, letter)| if fits(at, letter) { letter } else { '_' }).collect()
}
