//! Which file a module's or an action plugin's name stands for, through the redirects of `meta/runtime.yml`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_engine::actions::Located;
use fleetplay_model::collections;
use fleetplay_value::{Error, FileCache, Result, Value};

use crate::installation::{Installation, Memo, entries, python_files};

pub const BUILTIN: &str = "ansible.builtin";
const NOT_MODULES: &[&str] = &["pyc", "pyo", "swp", "bak", "rpm", "md", "txt", "rst", "yaml", "yml", "ini"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routed {
    Module,
    Action,
}

impl Routed {
    fn folder(self) -> &'static str {
        if self == Self::Module { "modules" } else { "action" }
    }
}

/// Where two have one name, the better comes first.
fn modules_in(folder: &Path) -> Vec<PathBuf> {
    let extension = |file: &PathBuf| file.extension().unwrap_or_default().display().to_string();
    let mut files = entries(folder);
    files.retain(|file| {
        let is_backup = file.to_string_lossy().ends_with('~');
        file.is_file() && !is_backup && !file.ends_with("__init__.py") && !NOT_MODULES.contains(&&*extension(file))
    });
    files.sort_by_key(|file| (extension(file) == "ps1", extension(file) != "py"));
    files
}

fn farewell(name: &str, what: &str, notice: &Value) -> String {
    let advice = notice.get("warning_text").map(|text| format!(" {text}")).unwrap_or_default();
    let when = ["version", "date"]
        .into_iter()
        .find_map(|unit| Some(format!(" (Removal {unit}: {}.)", notice.get(&format!("removal_{unit}"))?)));
    format!("{name} {what}.{advice}{}", when.unwrap_or_default())
}

fn file_of(plugins: &Path, kind: Routed, name: &str) -> Option<PathBuf> {
    let stem = plugins.join(name.replace('.', "/"));
    let python = Some(stem.with_extension("py")).filter(|file| file.is_file());
    let other = || modules_in(stem.parent()?).into_iter().find(|file| file.file_stem() == stem.file_name());
    python.or_else(|| (kind == Routed::Module).then(other)?)
}

pub struct Routing {
    pub at: Arc<Installation>,
    indexes: Memo<Arc<HashMap<String, PathBuf>>>,
    runtimes: FileCache<Value>,
    /// The members of each action group.
    pub groups: Memo<Result<Arc<[String]>>>,
}

impl Routing {
    pub fn new(at: &Arc<Installation>) -> Self {
        Self { at: at.clone(), indexes: Memo::default(), runtimes: FileCache::default(), groups: Memo::default() }
    }

    /// In `library/`, `action_plugins/` and the configured folders.
    pub fn in_project(&self, kind: Routed, name: &str) -> Option<Located> {
        let index = self.indexes.get(&self.at, kind.folder(), || {
            let files = match kind {
                Routed::Module => self
                    .at
                    .folders("library", &self.at.context.settings.module_path)
                    .iter()
                    .flat_map(|folder| modules_in(folder))
                    .collect(),
                Routed::Action => {
                    python_files(&self.at.folders("action_plugins", &self.at.context.settings.plugin_paths.action))
                }
            };
            let names = |file: &PathBuf| {
                [file.file_stem(), file.file_name()].map(|name| name.unwrap_or_default().display().to_string())
            };
            Arc::new(files.iter().rev().flat_map(|file| names(file).map(|name| (name, file.clone()))).collect())
        });
        let path = index.get(name).or_else(|| index.get(&format!("_{name}")))?.clone();
        Some(Located {
            full_name: format!("ansible.legacy.{name}"),
            path,
            action_plugin: None,
            deprecations: Vec::new(),
        })
    }

    /// Takes `namespace.collection.name`.
    pub fn in_collection(&self, kind: Routed, full_name: &str) -> Result<Option<Located>> {
        let (mut trail, mut deprecations) = (Vec::<String>::new(), Vec::new());
        let mut current = full_name.to_owned();
        loop {
            if trail.contains(&current) {
                return Err(Error::parse(format!("the redirects of {full_name} go in a circle: {}", trail.join(", "))));
            }
            let Some((collection, name)) = collections::split(&current) else { return Ok(None) };
            let Some(plugins) = self.plugins_folder(collection, kind)? else { return Ok(None) };
            let file = file_of(&plugins, kind, name);
            // The table of ansible-core is long, and is about what it no longer has.
            let routes = if collection == BUILTIN && file.is_some() {
                Value::Null
            } else {
                self.routes(collection, kind.folder())?
            };
            let route = |field| routes.get(name)?.get(field);
            if let Some(tombstone) = route("tombstone") {
                return Err(Error::parse(farewell(&current, "has been removed", tombstone)));
            }
            deprecations.extend(route("deprecation").map(|notice| farewell(&current, "has been deprecated", notice)));
            let Some(target) = route("redirect").map(Value::to_string) else {
                let action_plugin = route("action_plugin").map(Value::to_string);
                return Ok(file.map(|path| Located { full_name: current.clone(), path, action_plugin, deprecations }));
            };
            if collections::split(&target).is_none() {
                return Err(Error::parse(format!("{current} redirects to {target}, which is not a full name")));
            }
            trail.push(std::mem::replace(&mut current, target));
        }
    }

    fn plugins_folder(&self, collection: &str, kind: Routed) -> Result<Option<PathBuf>> {
        Ok(match (collection, kind) {
            (BUILTIN, Routed::Module) => Some(self.at.core()?.folder.join("modules")),
            (BUILTIN, Routed::Action) => Some(self.at.core()?.folder.join("plugins/action")),
            _ => self.at.search_path.collection(collection).map(|folder| folder.join("plugins").join(kind.folder())),
        })
    }

    /// A collection's `plugin_routing` for one kind of plugin; null if it has none.
    pub fn routes(&self, collection: &str, kind: &str) -> Result<Value> {
        Ok(self
            .runtime(collection)?
            .get("plugin_routing")
            .and_then(|routing| routing.get(kind))
            .cloned()
            .unwrap_or_default())
    }

    /// A collection's `meta/runtime.yml`; null if it has none.
    pub fn runtime(&self, collection: &str) -> Result<Value> {
        let file = match collection {
            BUILTIN => Some(self.at.core()?.folder.join("config/ansible_builtin_runtime.yml")),
            _ => self.at.search_path.collection(collection).map(|folder| folder.join("meta/runtime.yml")),
        };
        let Some((file, Ok(found))) = file.as_ref().map(|file| (file, file.metadata())) else { return Ok(Value::Null) };
        let read = || {
            fleetplay_value::yaml::parse_inert(&self.at.context.read_text(file)?)
                .map_err(|error| error.during(file.display()))
        };
        self.runtimes.get(file, (), &found, read)
    }
}
