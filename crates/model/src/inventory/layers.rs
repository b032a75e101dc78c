//! A host's variables in Ansible's order of precedence, with those from `group_vars` and `host_vars`.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_value::{Map, Merge, Result, Text, Value, map, path};
use parking_lot::Mutex;

use super::graph::{ALL, Graph, GroupId, HostId};
use super::sources;
use crate::definitions::{Definition, Level};
use crate::project::{Owner, Project};

/// The files of variables, each read once and shared by the hosts that it is for.
pub struct VarsFiles {
    pub project: Arc<Project>,
    inventory_folders: Vec<PathBuf>,
    precedence: Vec<String>,
    /// `host_group_vars` is among the enabled vars plugins.
    reads_files: bool,
    folders: Mutex<HashMap<(PathBuf, Owner), Folder>>,
}

struct Folder {
    /// `group_vars` or `host_vars`, if it is there.
    path: Option<PathBuf>,
    read: HashMap<Text, Slot>,
}

/// A lock for each host and group, so that a slow file or plugin holds up only those who need its answer.
type Slot = Arc<Mutex<Option<Option<Arc<Map>>>>>;

impl VarsFiles {
    pub fn beside(project: &Arc<Project>, sources: &[String]) -> Self {
        let paths = sources.iter().filter(|source| !sources::is_host_list(source)).map(Path::new);
        let folders = paths.filter_map(|path| if path.is_dir() { Some(path) } else { path.parent() });
        Self {
            project: project.clone(),
            inventory_folders: folders.map(path::absolute).collect(),
            precedence: project.context.config().list("VARIABLE_PRECEDENCE"),
            reads_files: project
                .context
                .config()
                .list("VARIABLE_PLUGINS_ENABLED")
                .iter()
                .any(|name| name.ends_with("host_group_vars")),
            folders: Mutex::default(),
        }
    }

    fn of(&self, beside: &Path, owner: Owner, name: &Text) -> Result<Option<Arc<Map>>> {
        let Project { context, plugins, .. } = &*self.project;
        let key = (beside.to_owned(), owner);
        if !self.folders.lock().contains_key(&key) {
            let path = folder_of(beside, owner);
            let folder = Folder { path: (self.reads_files && path.is_dir()).then_some(path), read: HashMap::new() };
            self.folders.lock().entry(key.clone()).or_insert(folder);
        }
        let (folder, slot) = {
            let mut folders = self.folders.lock();
            let folder = folders.get_mut(&key).expect("none is ever removed");
            (folder.path.clone(), folder.read.entry(name.clone()).or_default().clone())
        };
        let mut slot = slot.lock();
        if let Some(vars) = &*slot {
            return Ok(vars.clone());
        }
        // The name of a chroot is a path, and no file's name.
        let mut vars = match folder {
            Some(folder) if !name.starts_with('/') => context.load_vars(&folder.join(name.as_str()), true)?,
            _ => None,
        };
        if plugins.has_vars_plugins() {
            let more = plugins.vars(beside, owner, name, &self.project.extra_scope())?;
            vars.get_or_insert_default().merge(&more, context.settings.hash_behaviour);
        }
        Ok(slot.insert(vars.map(Arc::new)).clone())
    }
}

/// Layers of variables being piled up, lowest first.
pub struct Stack<'a> {
    graph: &'a Graph,
    files: &'a VarsFiles,
    playbook_folder: Option<&'a PathBuf>,
    layers: Vec<Arc<Map>>,
    /// A variable whose definitions are wanted, and those so far.
    traced: Option<(&'a str, &'a mut Vec<Definition>)>,
}

impl<'a> Stack<'a> {
    pub fn new(graph: &'a Graph, files: &'a VarsFiles, playbook_folder: Option<&'a PathBuf>) -> Self {
        Self { graph, files, playbook_folder, layers: Vec::new(), traced: None }
    }

    pub fn tracing(self, name: &'a str, found: &'a mut Vec<Definition>) -> Self {
        Self { traced: Some((name, found)), ..self }
    }

    pub fn of_host(self, id: HostId) -> Result<Vec<Arc<Map>>> {
        self.of_member(id, &[ALL])
    }

    /// While the sources are being read, `all` counts only for a host that one of them put under it.
    pub fn of_host_so_far(self, id: HostId) -> Result<Vec<Arc<Map>>> {
        let top = self.graph.is_under_all(id).then_some(ALL);
        self.of_member(id, top.as_slice())
    }

    fn of_member(mut self, id: HostId, top: &[GroupId]) -> Result<Vec<Arc<Map>>> {
        let (host, groups) = (self.graph.host(id), self.graph.groups_of(id));
        self.push_groups(top, &groups)?;
        if host.source.is_none() {
            let python = self.files.project.context.config().python();
            let local = Arc::new(map! { "ansible_connection" => "local", "ansible_python_interpreter" => python });
            self.trace(&local, Level::InventoryHost, None);
            self.push(&local);
        }
        self.trace_source(&host.overridden, &host.vars, Level::InventoryHost, None);
        self.push_own(&host.vars, Owner::Host, &host.name)?;
        let mut identity = identity(&host.name, self.graph.group_names(&groups));
        identity.extend(host.source.as_deref().into_iter().flatten());
        self.trace(&identity, Level::Magic, None);
        self.layers.push(Arc::new(identity));
        Ok(self.layers)
    }

    /// For a delegate that the inventory does not have.
    pub fn of_stranger(mut self, name: &str) -> Result<Vec<Arc<Map>>> {
        let name = Text::from(name);
        self.push_groups(&[ALL], &[])?;
        self.push_own(&Arc::default(), Owner::Host, &name)?;
        self.layers.push(Arc::new(identity(&name, Vec::new().into())));
        Ok(self.layers)
    }

    /// Only what was said of this very host or group.
    pub fn of_itself(mut self, vars: &Arc<Map>, owner: Owner, name: &Text) -> Result<Vec<Arc<Map>>> {
        self.push_own(vars, owner, name)?;
        Ok(self.layers)
    }

    fn push_own(&mut self, vars: &Arc<Map>, owner: Owner, name: &Text) -> Result<()> {
        self.push(vars);
        self.push_files(&self.files.inventory_folders, owner, &[name], Level::InventoryHostFiles)?;
        self.push_files(self.playbook_folder, owner, &[name], Level::PlaybookHostFiles)
    }

    fn push_groups(&mut self, top: &[GroupId], groups: &[GroupId]) -> Result<()> {
        let (graph, files) = (self.graph, self.files);
        for step in &files.precedence {
            let (groups, place, [of_inventory, of_playbook]) = match step.split_once('_') {
                Some(("all", place)) => (top, place, [Level::InventoryAllFiles, Level::PlaybookAllFiles]),
                Some(("groups", place)) => (groups, place, [Level::InventoryGroupFiles, Level::PlaybookGroupFiles]),
                _ => continue,
            };
            let names: Vec<_> = groups.iter().map(|group| &graph.group(*group).name).collect();
            match place {
                "inventory" => {
                    for group in groups.iter().map(|group| graph.group(*group)) {
                        self.trace_source(&group.overridden, &group.vars, Level::InventoryGroup, Some(&group.name));
                        self.push(&group.vars);
                    }
                }
                "plugins_inventory" => self.push_files(&files.inventory_folders, Owner::Group, &names, of_inventory)?,
                "plugins_play" => self.push_files(self.playbook_folder, Owner::Group, &names, of_playbook)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn push_files(
        &mut self,
        folders: impl IntoIterator<Item = &'a PathBuf>,
        of: Owner,
        names: &[&Text],
        level: Level,
    ) -> Result<()> {
        for folder in folders {
            for name in names {
                if let Some(vars) = self.files.of(folder, of, name)? {
                    self.trace_files(folder, of, name, level)?;
                    self.trace(&vars, level, Some(*name).filter(|_| of == Owner::Group));
                    self.push(&vars);
                }
            }
        }
        Ok(())
    }

    /// A definition that is met again counts at its higher place.
    fn trace(&mut self, vars: &Map, level: Level, group: Option<&Text>) {
        let Some((name, found)) = &mut self.traced else { return };
        let Some(new) = Definition::among(vars, name, level) else { return };
        found.retain(|known| known.origin.is_none() || known.origin != new.origin);
        found.push(Definition { group: group.map(Text::to_string), ..new });
    }

    fn trace_source(&mut self, overridden: &[(Value, Value)], vars: &Map, level: Level, group: Option<&Text>) {
        if self.traced.is_some() {
            for entry in overridden {
                self.trace(&Map::from_iter([entry.clone()]), level, group);
            }
            self.trace(vars, level, group);
        }
    }

    /// The files of a folder make one layer, which has forgotten those that lost.
    fn trace_files(&mut self, beside: &Path, of: Owner, name: &Text, level: Level) -> Result<()> {
        if self.traced.is_some() && self.files.reads_files {
            let context = &self.files.project.context;
            for file in context.vars_files(&folder_of(beside, of).join(name.as_str()), true)?.unwrap_or_default() {
                self.trace(&context.load_mapping(&file)?, level, Some(name).filter(|_| of == Owner::Group));
            }
        }
        Ok(())
    }

    /// A folder that is both the inventory's and the playbook's gives its layers twice; the higher place counts.
    fn push(&mut self, vars: &Arc<Map>) {
        if !vars.is_empty() {
            self.layers.retain(|layer| !Arc::ptr_eq(layer, vars));
            self.layers.push(vars.clone());
        }
    }
}

fn folder_of(beside: &Path, owner: Owner) -> PathBuf {
    beside.join(if owner == Owner::Group { "group_vars" } else { "host_vars" })
}

fn identity(name: &Text, group_names: Value) -> Map {
    let short = if name.parse::<IpAddr>().is_ok() { None } else { name.split_once('.') };
    map! {
        "inventory_hostname" => name,
        "inventory_hostname_short" => short.map_or_else(|| name.clone(), |(short, _)| short.into()),
        "group_names" => group_names,
    }
}

pub fn flatten<'a>(layers: impl IntoIterator<Item = &'a Arc<Map>>, merge: Merge) -> Map {
    let mut vars = Map::new();
    for layer in layers {
        vars.merge(layer, merge);
    }
    vars
}
