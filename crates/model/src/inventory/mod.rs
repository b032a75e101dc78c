//! Hosts, groups and their variables. Reads sources and files; knows nothing of plays or connections.

mod address;
mod constructed;
mod graph;
mod ini;
mod layers;

mod pattern;
mod script;
mod sources;
#[cfg(test)]
mod tests;
mod tree;
mod view;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use fleetplay_value::{Error, Map, Result, Text, Value, path};
use parking_lot::{Mutex, RwLock};

use crate::definitions::Definition;
use crate::project::Project;
use graph::{ALL, Graph, HostId};
use layers::VarsFiles;
use pattern::Mismatch;

pub use address::split_port;

pub use pattern::join as join_patterns;

pub use view::Shape;

type Selection = Arc<[HostId]>;

pub struct Inventory {
    project: Arc<Project>,
    state: RwLock<State>,
    /// The terms of `--limit`; none if there is no limit.
    limit: Vec<String>,
}

struct State {
    graph: Graph,
    files: VarsFiles,
    playbook_folder: PathBuf,
    /// What tasks added, to add again after a refresh.
    additions: Vec<Addition>,
    cache: Cache,
    changed: Instant,
}

/// Dropped whenever the graph changes.
#[derive(Default)]
struct Cache {
    layers: RwLock<HashMap<HostId, Arc<[Arc<Map>]>>>,
    selections: Mutex<HashMap<(String, Mismatch), Selection>>,
    within_limit: OnceLock<HashSet<HostId>>,
    groups: OnceLock<Value>,
}

/// What `add_host` asks for.
#[derive(Clone, Debug)]
pub struct NewHost {
    pub name: String,
    pub groups: Vec<String>,
    pub vars: Map,
}

enum Addition {
    Host(NewHost),
    Member { host: String, group: String, parents: Vec<String> },
}

impl Inventory {
    pub fn load(project: &Arc<Project>) -> Result<Self> {
        let settings = &project.context.settings;
        let limit = pattern::limit_terms(&project.context, settings.limit.as_deref().unwrap_or_default())?;
        let files = VarsFiles::beside(project, &settings.inventory);
        let state = State {
            graph: sources::read(project, &settings.inventory, &files)?,
            files,
            playbook_folder: path::absolute(settings.playbook_dir.as_deref().unwrap_or(Path::new(""))),
            additions: Vec::new(),
            cache: Cache::default(),
            changed: Instant::now(),
        };
        Ok(Self { project: project.clone(), state: RwLock::new(state), limit })
    }

    /// Reads the sources again. Hosts and groups that tasks added are kept.
    pub fn refresh(&self) -> Result<()> {
        let sources = &self.project.context.settings.inventory;
        let files = VarsFiles::beside(&self.project, sources);
        let mut graph = sources::read(&self.project, sources, &files)?;
        let mut state = self.state.write();
        for addition in &state.additions {
            addition.apply(&mut graph)?;
        }
        (state.graph, state.files, state.cache) = (graph, files, Cache::default());
        state.changed = Instant::now();
        Ok(())
    }

    /// Says whose `group_vars` and `host_vars` count from now on.
    pub fn set_playbook_folder(&self, folder: &Path) {
        let folder = path::absolute(folder);
        let mut state = self.state.write();
        if state.playbook_folder != folder {
            state.playbook_folder = folder;
            state.cache.layers.get_mut().clear();
            state.changed = Instant::now();
        }
    }

    /// The hosts that match, within `--limit`.
    pub fn select(&self, pattern: &str) -> Result<Vec<Text>> {
        self.within_limit(pattern, Mismatch::Report)
    }

    /// The same, with no word about a name that matches nothing.
    pub fn select_quietly(&self, pattern: &str) -> Result<Vec<Text>> {
        self.within_limit(pattern, Mismatch::Ignore)
    }

    fn within_limit(&self, pattern: &str, mismatch: Mismatch) -> Result<Vec<Text>> {
        let state = self.state.read();
        let selected = state.matching(pattern, mismatch)?;
        if self.limit.is_empty() {
            return Ok(state.graph.names(selected.iter().copied()));
        }
        let allowed = match state.cache.within_limit.get() {
            Some(allowed) => allowed,
            None => {
                let allowed = pattern::evaluate(&state.graph, &self.limit, Mismatch::Report)?;
                state.cache.within_limit.get_or_init(|| allowed.into_iter().collect())
            }
        };
        Ok(state.graph.names(selected.iter().copied().filter(|host| allowed.contains(host))))
    }

    pub fn select_unlimited(&self, pattern: &str) -> Result<Vec<Text>> {
        let state = self.state.read();
        Ok(state.graph.names(state.matching(pattern, Mismatch::Ignore)?.iter().copied()))
    }

    /// What Ansible checks before it starts. An empty inventory is only worth a warning, since localhost is left.
    pub fn check_targets(&self, pattern: &str) -> Result<Vec<Text>> {
        let is_empty = self.select_unlimited("all")?.is_empty();
        if is_empty && self.project.context.config().flag("LOCALHOST_WARNING") && !graph::LOCAL_NAMES.contains(&pattern)
        {
            self.project.context.warn(Error::new(
                "provided hosts list is empty, only localhost is available, which the pattern 'all' does not match",
            ));
        }
        let hosts = self.select(pattern)?;
        if hosts.is_empty() && !is_empty && !self.limit.is_empty() {
            return Err(Error::new("the inventory, the host pattern and --limit leave no hosts to target"));
        }
        Ok(hosts)
    }

    /// The same for playbooks. Those that stay on this machine need no inventory.
    pub fn check_plays<'a>(&self, mut written_hosts: impl Iterator<Item = &'a Value>) -> Result<()> {
        let is_local = |hosts: &Value| hosts.as_str().is_some_and(|name| graph::LOCAL_NAMES.contains(&name));
        if self.host_names().is_empty() && written_hosts.all(is_local) {
            return Ok(());
        }
        self.check_targets("all").map(drop)
    }

    pub fn changed_since(&self, then: Instant) -> bool {
        self.state.read().changed >= then
    }

    /// The implicit localhost counts.
    pub fn has_host(&self, name: &str) -> bool {
        self.state.read().graph.find_host(name).is_some()
    }

    /// Where the inventory source itself says that the host is, as it is written there.
    pub fn written_address(&self, host: &str) -> Option<String> {
        let graph = &self.state.read().graph;
        let vars = &graph.host(graph.listed_host(host)?).vars;
        let of = |names: [&str; 2]| names.iter().find_map(|name| vars.get(name)).map(Value::to_string);
        match (of(["ansible_host", "ansible_ssh_host"]), of(["ansible_port", "ansible_ssh_port"])) {
            (address, Some(port)) => Some(format!("{}:{port}", address.as_deref().unwrap_or(host))),
            (address, None) => address,
        }
    }

    pub fn host_names(&self) -> Vec<Text> {
        let graph = &self.state.read().graph;
        graph.names(graph.listed_hosts())
    }

    /// The layers of a host's variables, lowest first. A host that is not in the inventory has those of `all`.
    pub fn variables(&self, host: &str) -> Result<Arc<[Arc<Map>]>> {
        let state = self.state.read();
        let stack = || layers::Stack::new(&state.graph, &state.files, Some(&state.playbook_folder));
        let Some(id) = state.graph.find_host(host) else { return Ok(stack().of_stranger(host)?.into()) };
        if let Some(layers) = state.cache.layers.read().get(&id) {
            return Ok(layers.clone());
        }
        let layers: Arc<[_]> = stack().of_host(id)?.into();
        state.cache.layers.write().insert(id, layers.clone());
        Ok(layers)
    }

    /// Those of one variable for a host, lowest first.
    pub fn definitions(&self, host: &str, name: &str) -> Result<Vec<Definition>> {
        let (state, mut found) = (self.state.read(), Vec::new());
        if let Some(id) = state.graph.find_host(host) {
            let stack = layers::Stack::new(&state.graph, &state.files, Some(&state.playbook_folder));
            stack.tracing(name, &mut found).of_host(id)?;
        }
        Ok(found)
    }

    pub fn view(&self, export: bool) -> view::View<'_> {
        view::View { state: self.state.read(), export }
    }

    /// The `groups` variable.
    pub fn groups(&self) -> Value {
        let State { graph, cache, .. } = &*self.state.read();
        let members = |group| Value::from_iter(graph.names(graph.hosts_below(group)));
        let build = || graph.group_ids().map(|id| (&graph.group(id).name, members(id))).collect::<Map>().into();
        cache.groups.get_or_init(build).clone()
    }

    /// Whether adding `new` would change anything, after the `earlier` additions of that same host. Adds nothing.
    pub fn would_change(&self, new: &NewHost, earlier: &[NewHost]) -> Result<bool> {
        let graph = &self.state.read().graph;
        let groups =
            |added: &NewHost| added.groups.iter().map(|name| graph.group_name(name)).collect::<Result<Vec<_>>>();
        let listed = graph.listed_host(&new.name);
        let mut vars = listed.map(|host| Map::clone(&graph.host(host).vars)).unwrap_or_default();
        let mut joined: Vec<_> = listed.into_iter().flat_map(|host| graph.own_groups(host)).collect();
        let merge = self.project.context.settings.hash_behaviour;
        for added in earlier {
            vars.merge(&added.vars, merge);
            joined.extend(groups(added)?);
        }
        let before = vars.clone();
        vars.merge(&new.vars, merge);
        let joins_more = groups(new)?.iter().any(|group| !joined.contains(group));
        Ok(listed.is_none() && earlier.is_empty() || joins_more || vars != before)
    }

    pub fn add_host(&self, new: NewHost) -> Result<bool> {
        self.add(Addition::Host(new))
    }

    pub fn add_to_group(&self, host: &str, group: &str, parents: &[String]) -> Result<bool> {
        self.add(Addition::Member { host: host.to_owned(), group: group.to_owned(), parents: parents.to_vec() })
    }

    fn add(&self, addition: Addition) -> Result<bool> {
        let mut state = self.state.write();
        let changed = addition.apply(&mut state.graph);
        if !matches!(changed, Ok(false)) {
            (state.cache, state.changed) = (Cache::default(), Instant::now());
        }
        if changed.is_ok() {
            state.additions.push(addition);
        }
        changed
    }
}

impl State {
    fn matching(&self, pattern: &str, mismatch: Mismatch) -> Result<Arc<[HostId]>> {
        let key = (pattern.to_owned(), mismatch);
        if let Some(hosts) = self.cache.selections.lock().get(&key) {
            return Ok(hosts.clone());
        }
        let hosts: Arc<[_]> = pattern::evaluate(&self.graph, &pattern::split(pattern), mismatch)?.into();
        self.cache.selections.lock().insert(key, hosts.clone());
        Ok(hosts)
    }
}

impl Addition {
    fn apply(&self, graph: &mut Graph) -> Result<bool> {
        let before = graph.changes();
        let host = match self {
            Self::Host(NewHost { name, groups, vars }) => {
                let is_new = graph.listed_host(name).is_none();
                let host = graph.add_host(name, None)?;
                if is_new {
                    graph.add_member(ALL, host);
                }
                graph.set_host_vars(host, vars);
                for group in groups {
                    let group = graph.add_group(group)?;
                    graph.add_member(group, host);
                }
                host
            }
            Self::Member { host, group, parents } => {
                // A refresh may have dropped the host.
                let Some(host) = graph.find_host(host) else { return Ok(false) };
                let group = graph.add_group(group)?;
                for parent in parents {
                    let parent = graph.add_group(parent)?;
                    graph.add_child(parent, group)?;
                }
                graph.add_member(group, host);
                host
            }
        };
        graph.settle([host])?;
        Ok(graph.changes() != before)
    }
}
