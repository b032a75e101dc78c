//! The layers that one task sees on one host, in Ansible's order of precedence.

use std::sync::Arc;
use std::time::Instant;

use fleetplay_template::{Environment, Scope, Variables};
use fleetplay_value::{ErrorKind, Map, Merge, Result, Text, Value};
use indexmap::IndexSet;

use super::hosts::Learned;
use super::play::VarsFiles;
use super::{Definition, Level, PlayVars, World, connection, is_injected, magic};
use crate::keywords::Keywords;

/// The layers that are the same for all hosts of a task.
pub struct TaskVars {
    pub(super) world: Arc<World>,
    pub(super) play: PlayVars,
    pub(super) keywords: Keywords,
    /// `ansible_play_hosts` and its kin.
    pub(super) batch: Option<Arc<Map>>,
    /// `vars_files` are looked at again for each task, since the one before may have rewritten them.
    files: VarsFiles,
}

#[derive(Clone)]
struct Host {
    name: Text,
    inventory: Arc<[Arc<Map>]>,
    learned: Arc<Learned>,
}

#[derive(Clone)]
struct Stack {
    task: Arc<TaskVars>,
    host: Option<Host>,
    files: Vec<Arc<Map>>,
    /// An entry of `hostvars` has the host's own variables, and none of the play's.
    in_play: bool,
}

impl TaskVars {
    pub fn new(world: &Arc<World>, play: &PlayVars, keywords: &Keywords, batch: Option<Arc<Map>>) -> Arc<Self> {
        Arc::new(Self {
            world: world.clone(),
            play: play.clone(),
            keywords: keywords.clone(),
            batch,
            files: VarsFiles::default(),
        })
    }

    /// A vars file that cannot be read is left out here, and reported when a host needs it.
    pub fn without_host(self: &Arc<Self>) -> Scope {
        let mut stack = Stack { task: self.clone(), host: None, files: Vec::new(), in_play: true };
        for entry in self.play.files.iter() {
            stack.add_file(entry).ok();
        }
        Scope::new(Arc::new(stack))
    }

    pub fn for_host(self: &Arc<Self>, name: &Text) -> Result<Scope> {
        let host = self.host(name)?;
        let mut stack = Stack { task: self.clone(), host: Some(host), files: Vec::new(), in_play: true };
        for entry in self.play.files.iter() {
            match stack.add_file(entry) {
                // The name may need facts that are still to come.
                Err(error) if error.kind() == ErrorKind::Undefined && !self.world.hosts.has_gathered(name) => {}
                other => other?,
            }
        }
        Ok(Scope::new(Arc::new(stack)))
    }

    /// What can be said before a run: a vars file that cannot be named yet is left out.
    pub fn foresee(self: &Arc<Self>, host: &Text) -> Result<Foreseen> {
        let mut stack = Stack { task: self.clone(), host: Some(self.host(host)?), files: Vec::new(), in_play: true };
        let mut unread_files = Vec::new();
        for entry in self.play.files.iter() {
            match stack.add_file(entry) {
                Err(error) if matches!(error.kind(), ErrorKind::Undefined | ErrorKind::Interrupted) => {
                    unread_files.push(entry.clone());
                }
                other => other?,
            }
        }
        Ok(Foreseen { stack: Arc::new(stack), unread_files })
    }

    fn host(&self, name: &Text) -> Result<Host> {
        let World { inventory, hosts, .. } = &*self.world;
        Ok(Host { name: name.clone(), inventory: inventory.variables(name)?, learned: hosts.get(name) })
    }
}

/// The variables of a host at one place of a playbook, before anything has run.
#[derive(Clone)]
pub struct Foreseen {
    stack: Arc<Stack>,
    pub unread_files: Vec<Value>,
}

impl Foreseen {
    pub fn scope(&self) -> Scope {
        Scope::new(self.stack.clone())
    }

    /// The winner first.
    pub fn definitions(&self, name: &str) -> Result<Vec<Definition>> {
        let Stack { task, host, .. } = &*self.stack;
        let unplaced = |level, value| Definition { level, group: None, origin: None, value };
        let mut found = Vec::from_iter(magic::get(name, task, true).map(|value| unplaced(Level::Magic, value)));
        let mut inventory = host.as_ref().map(|host| &host.name);
        for (layer, level) in self.stack.layers() {
            let Some(value) = self.stack.in_layer(layer, level, name) else { continue };
            if level != Level::InventoryHost {
                found.push(Definition::among(layer, name, level).unwrap_or(unplaced(level, value)));
            } else if let Some(host) = inventory.take() {
                found.extend(task.world.inventory.definitions(host, name)?.into_iter().rev());
            }
        }
        if found.is_empty() {
            found.extend(self.stack.get(name)?.map(|value| unplaced(Level::Implied, value)));
        }
        Ok(found)
    }
}

impl Stack {
    fn add_file(&mut self, entry: &Value) -> Result<()> {
        let render = |name: &Value| Ok(Scope::new(Arc::new(self.clone())).render(name)?.unwrap_or_default());
        let found = self.task.files.first(self.task.world.context(), &self.task.play.folder, entry, render)?;
        self.files.extend(found);
        Ok(())
    }

    /// Highest first. The inventory's all come as one level, since it alone can tell them apart.
    fn layers(&self) -> impl Iterator<Item = (&Map, Level)> {
        let play = self.in_play.then_some(&self.task.play);
        let keywords = self.in_play.then_some(&self.task.keywords);
        let role = keywords.and_then(|keywords| keywords.role.as_deref());
        let learned = self.host.as_ref().map(|host| &*host.learned);
        let above_files = [
            Some((&self.task.world.settings().extra_vars, Level::Extra)),
            keywords.map(|keywords| (&keywords.include_params, Level::IncludeParams)),
            role.map(|role| (&role.params, Level::RoleParams)),
            learned.map(|learned| (&learned.set, Level::Set)),
            learned.map(|learned| (&learned.included, Level::IncludeVars)),
            keywords.map(|keywords| (&keywords.vars, Level::TaskVars)),
            role.map(|role| (&role.vars, Level::RoleVars)),
            play.map(|play| (&play.role_vars, Level::RoleVars)),
        ];
        let inventory = self.host.iter().flat_map(|host| host.inventory.iter().rev());
        let defaults = role.map(|role| &role.defaults).into_iter().chain(play.map(|play| &play.role_defaults));
        (above_files.into_iter().flatten())
            .chain(self.files.iter().rev().map(|file| (file, Level::VarsFiles)))
            .chain(play.map(|play| (&play.vars, Level::PlayVars)))
            .chain(learned.map(|learned| (&learned.facts, Level::Facts)))
            .chain(inventory.map(|layer| (layer, Level::InventoryHost)))
            .chain(defaults.map(|layer| (layer, Level::RoleDefaults)))
            .map(|(layer, level)| (&**layer, level))
    }

    fn in_layer(&self, layer: &Map, level: Level, name: &str) -> Option<Value> {
        match level {
            Level::Facts if name == "ansible_facts" => Some(self.host.as_ref()?.learned.namespaced.clone().into()),
            Level::Facts if !is_injected(name, self.task.world.settings()) => None,
            _ => layer.get(name).cloned(),
        }
    }

    fn written(&self, name: &str) -> Option<Value> {
        let mut found = self.layers().filter_map(|(layer, level)| self.in_layer(layer, level, name));
        let top = found.next()?;
        if self.task.world.settings().hash_behaviour == Merge::Replace || top.as_map().is_none() {
            return Some(top);
        }
        let mappings: Vec<_> = [top].into_iter().chain(found.take_while(|value| value.as_map().is_some())).collect();
        let mut merged = Map::new();
        for over in mappings.iter().rev().filter_map(Value::as_map) {
            merged.merge(over, Merge::Deep);
        }
        Some(merged.into())
    }
}

impl Variables for Stack {
    fn environment(&self) -> &Arc<Environment> {
        &self.task.world.project.templates
    }

    fn get(&self, name: &str) -> Result<Option<Value>> {
        let implied = || {
            let (Some(host), true) = (&self.host, self.in_play) else { return None };
            connection::implied(&self.task.world.settings().connection, name, &host.name, &self.task.keywords, |name| {
                self.written(name)
            })
        };
        Ok(magic::get(name, &self.task, self.in_play).or_else(|| self.written(name)).or_else(implied))
    }

    fn names(&self) -> Vec<Text> {
        let layers: Vec<_> = self.layers().collect();
        let written = layers.iter().rev().flat_map(|(layer, level)| {
            layer
                .keys()
                .filter_map(Value::as_text)
                .filter(move |name| *level != Level::Facts || is_injected(name, self.task.world.settings()))
                .map(Text::inert)
        });
        let facts = self.host.iter().map(|_| "ansible_facts");
        let magic = magic::NAMES.iter().copied().filter(|name| magic::get(name, &self.task, self.in_play).is_some());
        written.chain(facts.chain(magic).map(Text::from)).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn of_host(&self, name: &str) -> Option<Arc<dyn Variables>> {
        let host = self.task.world.inventory.has_host(name).then(|| self.task.host(&name.into()).ok())??;
        Some(Arc::new(Stack { task: self.task.clone(), host: Some(host), files: Vec::new(), in_play: false }))
    }

    fn host_names(&self) -> Vec<Text> {
        self.task.world.inventory.host_names()
    }

    fn changed_since(&self, name: &str, then: Instant) -> bool {
        let World { inventory, hosts, .. } = &*self.task.world;
        inventory.changed_since(then) || hosts.changed_since(name, then)
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<Text>> {
        self.task.world.inventory.select_unlimited(pattern)
    }
}
