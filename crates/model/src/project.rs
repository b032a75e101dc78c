//! All that loading needs of a run, and what it asks of the layers above.

use std::path::Path;
use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_template::{Environment, NoPlugins, Scope};
use fleetplay_value::{Error, Map, Result};

use crate::faults::Faults;
use crate::search_path::SearchPath;

pub struct Project {
    pub context: RunContext,
    pub templates: Arc<Environment>,
    pub search_path: Arc<SearchPath>,
    pub modules: Arc<dyn ModuleResolver>,
    pub plugins: Arc<dyn InventoryPlugins>,
    pub faults: Faults,
}

/// How the one-line form of a module's arguments is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentForm {
    /// Only `name=value`.
    Pairs,
    /// A bare word or two beside those.
    BareWords,
    /// A command line, in which only a few `name=value` words are arguments.
    CommandLine,
}

pub trait ModuleResolver: Send + Sync {
    /// Fails if no module has this name. `collections` are those in which a short one is looked for.
    fn argument_form(&self, name: &str, collections: &[String]) -> Result<ArgumentForm>;
}

/// Whom variables are given to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Group,
    Host,
}

/// Other people's inventory and vars plugins. They see the extra variables in `scope`.
pub trait InventoryPlugins: Send + Sync {
    /// Runs the plugin that the file `source` names. Gives what a script's `--list` would print.
    fn list(&self, plugin: &str, source: &Path, scope: &Scope) -> Result<Map>;

    /// Apart from `host_group_vars`, which is native.
    fn has_vars_plugins(&self) -> bool;

    /// What the vars plugins have, given the folder of an inventory or a playbook.
    fn vars(&self, folder: &Path, owner: Owner, name: &str, scope: &Scope) -> Result<Map>;

    /// Goes to the cache plugin that `fact_caching` names. Only a read gives anything.
    fn cached_facts(&self, plugin: &str, _host: &str, _request: CacheRequest) -> Result<Option<Map>> {
        Err(Error::new(format!("there is no cache plugin named '{plugin}'")))
    }
}

pub enum CacheRequest {
    Read,
    Write(Map),
    Remove,
}

impl InventoryPlugins for NoPlugins {
    fn list(&self, plugin: &str, _: &Path, _: &Scope) -> Result<Map> {
        Err(Error::new(format!("there is no inventory plugin named '{plugin}'")))
    }

    fn has_vars_plugins(&self) -> bool {
        false
    }

    fn vars(&self, _: &Path, _: Owner, _: &str, _: &Scope) -> Result<Map> {
        Ok(Map::new())
    }
}

impl Project {
    /// The variables that exist before any inventory does.
    pub fn extra_scope(&self) -> Scope {
        Scope::of_map(&self.templates, Map::clone(&self.context.settings.extra_vars))
    }

    pub fn empty_scope(&self) -> Scope {
        Scope::of_map(&self.templates, Map::new())
    }
}
