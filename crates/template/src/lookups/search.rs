//! Where a relative file name is looked for: in roles, beside the task's file, and beside the playbook.

use std::path::{Path, PathBuf};

use fleetplay_value::{Error, Result, path};

use crate::jinja::Scope;

/// The folder that relative names are last looked for in, and that commands run in.
pub fn playbook_folder(scope: &Scope) -> Result<PathBuf> {
    Ok(scope.get("playbook_dir")?.map_or_else(|| path::normalise(Path::new(".")), |folder| folder.to_string().into()))
}

pub fn search_path(scope: &Scope) -> Result<Vec<PathBuf>> {
    let listed = scope.get("ansible_search_path")?.unwrap_or_default();
    let mut bases: Vec<PathBuf> = listed.as_items().iter().map(|base| base.to_string().into()).collect();
    let last = playbook_folder(scope)?;
    if !bases.contains(&last) {
        bases.push(last);
    }
    Ok(bases)
}

/// The paths to try, in order. `folder` is a role's folder for this kind of file, such as `files`.
pub fn candidates(scope: &Scope, folder: &str, name: &str) -> Result<Vec<PathBuf>> {
    if name.starts_with(['/', '~']) {
        return Ok(vec![path::normalise(&path::expand(name))]);
    }
    let names_folder = folder.is_empty() || name.split('/').next() == Some(folder);
    let below =
        |base: PathBuf| (!names_folder).then(|| base.join(folder).join(name)).into_iter().chain([base.join(name)]);
    Ok(search_path(scope)?.into_iter().flat_map(below).collect())
}

/// The first file or folder of this name.
pub fn find_file(scope: &Scope, folder: &str, name: &str) -> Result<PathBuf> {
    let candidates = candidates(scope, folder, name)?;
    candidates.iter().find(|path| path.exists()).cloned().ok_or_else(|| {
        let tried: Vec<_> = candidates.iter().map(|path| path.display().to_string()).collect();
        Error::new(format!("Could not find or access '{name}' on the controller: No such file or directory"))
            .with_hint(format!("looked for {}", tried.join(", ")))
    })
}
