//! Inventory, vars and cache plugins that are written in Python.

use std::path::Path;
use std::sync::Arc;

use fleetplay_model::{CacheRequest, InventoryPlugins, Owner, short_name};
use fleetplay_template::Scope;
use fleetplay_value::{Map, Origin, Result, map};

use crate::installation::{Memo, python_files};
use crate::side::Side;

pub struct PythonInventories {
    side: Arc<Side>,
    has_vars_plugins: Memo<bool>,
}

impl PythonInventories {
    pub fn new(side: &Arc<Side>) -> Self {
        Self { side: side.clone(), has_vars_plugins: Memo::default() }
    }

    fn ask(&self, what: &str, job: Map, scope: &Scope, author: Origin) -> Result<Map> {
        Ok(self.side.consult(what, job, Some(scope), Some(author))?.as_map().cloned().unwrap_or_default())
    }
}

impl InventoryPlugins for PythonInventories {
    fn list(&self, plugin: &str, source: &Path, scope: &Scope) -> Result<Map> {
        let uses_cache = !scope.context().settings.flush_cache;
        let job = map! { "job" => "inventory", "name" => plugin, "source" => source, "cache" => uses_cache };
        self.ask(&format!("the inventory plugin '{plugin}'"), job, scope, Origin::named(&source.to_string_lossy()))
    }

    fn has_vars_plugins(&self) -> bool {
        let at = &self.side.at;
        self.has_vars_plugins.get(at, "", || {
            let enabled = at.context.config().list("VARIABLE_PLUGINS_ENABLED");
            enabled.iter().any(|name| short_name(name) != "host_group_vars")
                || !python_files(&at.folders("vars_plugins", &at.context.settings.plugin_paths.vars)).is_empty()
        })
    }

    fn vars(&self, folder: &Path, owner: Owner, name: &str, scope: &Scope) -> Result<Map> {
        let kind = if owner == Owner::Host { "host" } else { "group" };
        let job = map! { "job" => "vars", "folder" => folder, kind => name };
        self.ask(&format!("a vars plugin, for the {kind} {name},"), job, scope, Origin::named("<vars plugin>"))
    }

    fn cached_facts(&self, plugin: &str, host: &str, request: CacheRequest) -> Result<Option<Map>> {
        let (verb, facts) = match request {
            CacheRequest::Read => ("read", None),
            CacheRequest::Write(facts) => ("write", Some(facts.to_json().into_iter().collect::<Map>())),
            CacheRequest::Remove => ("remove", None),
        };
        let job = map! { "job" => "cache", "name" => plugin, "host" => host, "verb" => verb, "facts" => facts };
        Ok(self.side.consult(&format!("the cache plugin '{plugin}'"), job, None, None)?.as_map().cloned())
    }
}
