//! Finding and reading the files that a playbook names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_value::{Error, Map, Result, Value, path};

/// A file of variables; an empty one has none.
pub fn load_vars(context: &RunContext, path: &Path) -> Result<Arc<Map>> {
    match context.load_yaml(path)? {
        Value::Null => Ok(Default::default()),
        Value::Map(vars) => Ok(vars),
        other => Err(Error::parse(format!(
            "{} must hold a mapping of variables, not a {}",
            path.display(),
            other.type_name()
        ))
        .at(other.origin())),
    }
}

/// The first of `folders` that has a file of this name.
pub fn find(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Result<PathBuf> {
    let name = path::expand_home(name);
    let mut tried = Vec::new();
    for path in folders.into_iter().map(|folder| path::normalise(&folder.join(&name))) {
        if path.is_file() {
            return Ok(path);
        }
        if !tried.contains(&path) {
            tried.push(path);
        }
    }
    let tried: Vec<_> = tried.iter().map(|path| path.display().to_string()).collect();
    Err(Error::new(format!("Could not find or access '{}' on the controller", name.display()))
        .with_hint(format!("looked for {}", tried.join(", "))))
}
