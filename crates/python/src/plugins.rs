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
    files: [Memo<Result<Option<String>>>; 3],
}

impl Plugins for PythonPlugins {
    fn outranks(&self, kind: PluginKind, name: &str) -> bool {
        self.has_own(kind, name)
    }

    fn exists(&self, kind: PluginKind, name: &str) -> Result<bool> {
        Ok(self.source_of(kind, name)?.is_some())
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
        let (own, files) = Default::default();
        Self { routing: routing.clone(), side: side.clone(), own, files }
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
        let found = self.side.at.core().and_then(|_| self.source_of(kind, name));
        // The end of the run cuts off a question of the early start, through no fault of the plugin.
        if self.side.is_closed() {
            return false;
        }
        let file = found.unwrap_or_else(|error| {
            let doubt = format!("{} cannot be loaded, so it replaces no built-in {}", first.display(), kind.name());
            self.side.at.context.warn(error.during(doubt));
            None
        });
        file.is_some_and(|file| self.is_own(&file))
    }

    fn is_own(&self, file: &str) -> bool {
        let real = |path: &std::path::Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.side.at.core().is_ok_and(|core| !file.is_empty() && !real(file.as_ref()).starts_with(real(&core.folder)))
    }

    /// The file that defines it, which is empty if that is not known.
    fn source_of(&self, kind: PluginKind, name: &str) -> Result<Option<String>> {
        self.files[kind as usize].get(&self.side.at, name, || {
            if !self.could_exist(kind, name) {
                return Ok(None);
            }
            let job = map! { "job" => "locate", "kind" => kind.name(), "name" => name };
            Ok(self.side.consult(&describe(kind, name), job, None, None)?.as_str().map(str::to_owned))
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

#[cfg(test)]
mod tests {
    use fleetplay_context::settings::Settings;
    use fleetplay_context::{Event, RunContext};
    use fleetplay_model::SearchPath;

    use super::*;
    use crate::Python;

    #[test]
    fn a_question_after_the_end_starts_no_python_and_blames_no_plugin() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("mine.py"), "").unwrap();
        let mut settings = Settings::default();
        settings.plugin_paths.filter = vec![folder.path().into()];
        let (context, events) = RunContext::unattended(settings);
        let python = Python::new(&context, &SearchPath::new(&context));
        python.close();

        assert_eq!(python.plugins.own_files(PluginKind::Filter).len(), 1);
        assert!(!python.plugins.outranks(PluginKind::Filter, "upper"));
        assert!(!events.lock().iter().any(|event| matches!(event, Event::Warning(_))));
        assert_eq!(python.plugins.side.own_worker(&mut Map::new()).unwrap_err().to_string(), "the run is over");
    }
}
