//! Filters, tests and lookups that are written in Python.

use std::path::PathBuf;
use std::sync::Arc;

use fleetplay_model::{collections, short_name};
use fleetplay_template::{PluginKind, Plugins, Scope};
use fleetplay_value::{Map, Origin, Result, Value, map};

use crate::installation::{Memo, python_files};
use crate::routing::{BUILTIN, Routing};
use crate::side::Side;

pub struct PythonPlugins {
    routing: Arc<Routing>,
    side: Arc<Side>,
    /// These two have one for each kind.
    own: [Memo<bool>; 3],
    places: [Memo<Result<Place>>; 3],
}

#[derive(Clone)]
enum Place {
    /// Empty if it is not known which.
    File(String),
    Nowhere,
    /// Perhaps in a file that could not be imported.
    Unknown,
}

impl Plugins for PythonPlugins {
    fn outranks(&self, kind: PluginKind, name: &str) -> bool {
        self.has_own(kind, name)
    }

    fn exists(&self, kind: PluginKind, name: &str) -> Result<bool> {
        // A task may since have installed what that file needs.
        if let Place::Unknown = self.locate(kind, name)? {
            self.side.pool.retire_workers();
            self.places[kind as usize].forget(name);
        }
        Ok(matches!(self.locate(kind, name)?, Place::File(_)))
    }

    fn call(&self, kind: PluginKind, name: &str, args: &[Value], options: &Map, scope: &Scope) -> Result<Value> {
        let job = map! { "job" => kind.name(), "name" => name, "args" => args.to_vec(), "options" => options.clone() };
        let what = describe(kind, name);
        self.side.consult(&what, job, Some(scope), Some(Origin::named(&format!("<{what}>"))))
    }
}

fn describe(kind: PluginKind, name: &str) -> String {
    format!("the {} plugin '{name}'", kind.name())
}

impl PythonPlugins {
    pub fn new(routing: &Arc<Routing>, side: &Arc<Side>) -> Self {
        let (own, places) = Default::default();
        Self { routing: routing.clone(), side: side.clone(), own, places }
    }

    fn own_files(&self, kind: PluginKind) -> Vec<PathBuf> {
        let paths = &self.side.at.context.settings.plugin_paths;
        let configured = [&paths.filter, &paths.test, &paths.lookup][kind as usize];
        python_files(&self.side.at.folders(&format!("{}_plugins", kind.name()), configured))
    }

    /// Whether the project has a plugin of its own under the name of a native one.
    fn has_own(&self, kind: PluginKind, name: &str) -> bool {
        self.own[kind as usize].get(&self.side.at, name, || {
            let name = name.strip_prefix("ansible.legacy.").unwrap_or(name);
            match kind {
                PluginKind::Lookup => {
                    self.own_files(kind).iter().any(|file| file.file_stem().is_some_and(|stem| stem == name))
                }
                _ => self.defines(kind, name),
            }
        })
    }

    /// Only Python can tell which names a file of filters or tests defines.
    fn defines(&self, kind: PluginKind, name: &str) -> bool {
        let files = if name.contains('.') { Vec::new() } else { self.own_files(kind) };
        let Some(first) = files.first() else { return false };
        let context = &self.side.at.context;
        match self.side.at.core().and_then(|_| self.locate(kind, name)) {
            Ok(Place::File(file)) => return self.is_own(&file),
            Err(error) if !context.is_stopping() => {
                let doubt = format!("{} cannot be loaded, so it replaces no built-in {}", first.display(), kind.name());
                context.warn(error.during(doubt));
            }
            _ => {}
        }
        false
    }

    /// Whether only Python can tell that a native filter or test of this name is the one to use.
    pub fn may_replace(&self, kind: PluginKind, name: &str) -> bool {
        !name.trim_start_matches("ansible.legacy.").contains('.') && !self.own_files(kind).is_empty()
    }

    fn is_own(&self, file: &str) -> bool {
        let real = |path: &std::path::Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.side.at.core().is_ok_and(|core| !file.is_empty() && !real(file.as_ref()).starts_with(real(&core.folder)))
    }

    fn locate(&self, kind: PluginKind, name: &str) -> Result<Place> {
        self.places[kind as usize].get(&self.side.at, name, || {
            if !self.could_exist(kind, name) {
                return Ok(Place::Nowhere);
            }
            let job = map! { "job" => "locate", "kind" => kind.name(), "name" => name };
            let found = self.side.consult(&describe(kind, name), job, None, None)?;
            Ok(match found.get("file").and_then(Value::as_str) {
                Some(file) => Place::File(file.into()),
                None if found.get("may_have_skipped").is_some_and(Value::is_truthy) => Place::Unknown,
                None => Place::Nowhere,
            })
        })
    }

    /// Spares a run that has a typing error, or asks `is filter`, the start of Python.
    pub fn could_exist(&self, kind: PluginKind, name: &str) -> bool {
        // The name may be a host's text, and becomes part of an expression.
        if !name.split('.').all(|part| {
            !part.is_empty()
                && part.chars().all(|c| c.is_alphanumeric() || c == '_' || (c == '-' && kind == PluginKind::Lookup))
        }) {
            return false;
        }
        let short = short_name(name);
        match collections::split(short) {
            Some((collection, _)) => self.side.at.search_path.collection(collection).is_some(),
            None if !self.own_files(kind).is_empty() => true,
            None => {
                let moved = self.routing.routes(BUILTIN, kind.name()).is_ok_and(|routes| routes.get(short).is_some());
                moved
                    || self
                        .side
                        .at
                        .core()
                        .is_ok_and(|core| core.folder.join(format!("plugins/{}/{short}.py", kind.name())).is_file())
            }
        }
    }
}
