//! The variables of a play: its `vars`, its `vars_files`, and what its roles make public.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_value::{Error, List, Map, Result, Text, Value};
use parking_lot::Mutex;

use crate::files;

#[derive(Clone, Default)]
pub struct PlayVars {
    pub folder: PathBuf,
    pub name: Value,
    pub vars: Arc<Map>,
    pub role_defaults: Arc<Map>,
    pub role_vars: Arc<Map>,
    /// Each entry lists names, of which the first that exists is read.
    pub files: Arc<[Value]>,

    pub(super) role_names: Arc<List>,
    pub(super) dependency_names: Arc<List>,
}

impl PlayVars {
    pub fn new(folder: &Path, vars: Arc<Map>) -> Self {
        Self { folder: folder.to_owned(), vars, ..Self::default() }
    }

    /// Files whose names are plain are read now, so that a fault in one shows before anything runs.
    pub fn set_files(&mut self, context: &RunContext, entries: &[Value]) -> Result<()> {
        self.files = entries.into();
        for name in entries.iter().flat_map(Value::as_items) {
            match name.as_text() {
                Some(text) if text.is_template() => {}
                Some(text) => drop(read(context, &self.folder, text)?),
                None => return Err(Error::parse(format!("`vars_files` must list file names, not {}", name.repr()))),
            }
        }
        Ok(())
    }

    pub fn add_role(&mut self, name: String, dependencies: impl Iterator<Item = String>) {
        Arc::make_mut(&mut self.role_names).push(name.into());
        for name in dependencies.map(Value::from) {
            if !self.dependency_names.contains(&name) {
                Arc::make_mut(&mut self.dependency_names).push(name);
            }
        }
    }
}

/// The `vars_files` that one task has read, by name. Names can differ from host to host.
#[derive(Default)]
pub(super) struct VarsFiles(Mutex<HashMap<String, Arc<Map>>>);

impl VarsFiles {
    /// The first file of an entry that exists.
    pub fn first(
        &self,
        context: &RunContext,
        folder: &Path,
        entry: &Value,
        render: impl Fn(&Value) -> Result<Value>,
    ) -> Result<Option<Arc<Map>>> {
        let mut tried = Vec::new();
        for written in entry.as_items() {
            let is_template = written.as_text().is_some_and(Text::is_template);
            let names = if is_template { render(written)? } else { written.clone() };
            for name in names.as_items().iter().map(Value::to_string) {
                match self.file(context, folder, &name).map_err(|error| error.at(written.origin()))? {
                    Some(vars) => return Ok(Some(vars)),
                    None => tried.push(name),
                }
            }
        }
        context.warn(
            Error::new(format!("skipping the vars file {}, which was not found", tried.join(" or ")))
                .at(entry.origin()),
        );
        Ok(None)
    }

    fn file(&self, context: &RunContext, folder: &Path, name: &str) -> Result<Option<Arc<Map>>> {
        if let Some(known) = self.0.lock().get(name) {
            return Ok(Some(known.clone()));
        }
        let found = read(context, folder, name)?;
        self.0.lock().extend(found.clone().map(|vars| (name.to_owned(), vars)));
        Ok(found)
    }
}

fn read(context: &RunContext, folder: &Path, name: &str) -> Result<Option<Arc<Map>>> {
    let Ok(path) = files::find(name, [folder.join("vars"), folder.to_owned()]) else { return Ok(None) };
    let content = context.load_yaml(&path)?;
    if let Value::Map(vars) = content {
        return Ok(Some(vars));
    }
    let mut vars = Arc::default();
    for part in content.as_items() {
        let wrong = || Error::parse(format!("{} must hold a mapping of variables", path.display())).at(part.origin());
        context.settings.hash_behaviour.lay_over(&mut vars, part.as_map().ok_or_else(wrong)?);
    }
    Ok(Some(vars))
}
