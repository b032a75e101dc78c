//! Filters, tests and lookups that are written in Python.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use fleetplay_context::activity;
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
    /// With the time of the answer.
    found: [Memo<(Result<bool>, Instant)>; 3],
    /// A file could not be imported. Ansible tries again for each task, and a task may install what it needs.
    has_failed: AtomicBool,
}

impl Plugins for PythonPlugins {
    fn outranks(&self, kind: PluginKind, name: &str) -> bool {
        self.own[kind as usize].get(&self.side.at, name, || {
            let replaces =
                |file: PathBuf| kind == PluginKind::Lookup || self.defines(kind, without_legacy(name), &file);
            self.rival(kind, name).is_some_and(replaces)
        })
    }

    fn exists(&self, kind: PluginKind, name: &str) -> Result<bool> {
        let memo = &self.found[kind as usize];
        let answer = || memo.get(&self.side.at, name, || (self.locate(kind, name), Instant::now()));
        let began = activity::task_began();
        let (found, answered) = answer();
        if matches!(found, Ok(true)) || !self.has_failed.load(Relaxed) || Some(answered) >= began {
            return found;
        }
        memo.forget(name);
        answer().0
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

fn without_legacy(name: &str) -> &str {
    name.strip_prefix("ansible.legacy.").unwrap_or(name)
}

impl PythonPlugins {
    pub fn new(routing: &Arc<Routing>, side: &Arc<Side>) -> Self {
        let (own, found, has_failed) = Default::default();
        Self { routing: routing.clone(), side: side.clone(), own, found, has_failed }
    }

    fn own_files(&self, kind: PluginKind) -> Vec<PathBuf> {
        let paths = &self.side.at.context.settings.plugin_paths;
        let configured = [&paths.filter, &paths.test, &paths.lookup][kind as usize];
        python_files(&self.side.at.folders(&format!("{}_plugins", kind.name()), configured))
    }

    /// The first of the project's files that may replace a native plugin of this name.
    pub fn rival(&self, kind: PluginKind, name: &str) -> Option<PathBuf> {
        let name = without_legacy(name);
        match kind {
            PluginKind::Lookup => {
                self.own_files(kind).into_iter().find(|file| file.file_stem().is_some_and(|stem| stem == name))
            }
            _ if name.contains('.') => None,
            _ => self.own_files(kind).into_iter().next(),
        }
    }

    /// Only Python can tell which names a file of filters or tests defines.
    fn defines(&self, kind: PluginKind, name: &str, first: &Path) -> bool {
        let context = &self.side.at.context;
        match self.side.at.core().and_then(|_| self.ask("survey", kind, name)) {
            Ok(found) => return found.get("file").and_then(Value::as_str).is_some_and(|file| self.is_own(file)),
            Err(error) if !context.is_stopping() => {
                let doubt = format!("{} cannot be loaded, so it replaces no built-in {}", first.display(), kind.name());
                context.warn(error.during(doubt));
            }
            _ => {}
        }
        false
    }

    fn is_own(&self, file: &str) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.side.at.core().is_ok_and(|core| !file.is_empty() && !real(file.as_ref()).starts_with(real(&core.folder)))
    }

    fn locate(&self, kind: PluginKind, name: &str) -> Result<bool> {
        if !self.could_exist(kind, name) {
            return Ok(false);
        }
        if self.has_failed.load(Relaxed) {
            self.side.renew_workers();
        }
        let found = self.ask("locate", kind, name);
        let has_skipped = |found: &Value| found.get("has_skipped").is_some_and(Value::is_truthy);
        self.has_failed.fetch_or(found.as_ref().map_or(true, has_skipped), Relaxed);
        Ok(found?.get("file").is_some_and(|file| !file.is_null()))
    }

    /// Gives the `file` that defines it, which is empty if that is not known.
    fn ask(&self, job: &str, kind: PluginKind, name: &str) -> Result<Value> {
        let job = map! { "job" => job, "kind" => kind.name(), "name" => name };
        self.side.consult(&describe(kind, name), job, None, None)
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
