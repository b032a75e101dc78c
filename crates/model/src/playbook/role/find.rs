//! Where a role and its files are.

use std::path::{Path, PathBuf};

use fleetplay_value::{Error, Result, path};

use crate::collections;
use crate::playbook::loader::Loader;

pub struct Found {
    pub name: String,
    pub collection: Option<String>,
    pub path: PathBuf,
}

/// `beside` holds the role that asks for this one.
pub fn role(name: &str, listed: &[String], loader: &Loader, beside: Option<&Path>) -> Result<Found> {
    let (playbook_folder, project) = (loader.folder.as_path(), &loader.world.project);
    let qualified = collections::split(name).into_iter();
    for (collection, short) in qualified.chain(listed.iter().map(|collection| (collection.as_str(), name))) {
        let path =
            project.search_path.collection(collection).map(|folder| folder.join("roles").join(short.replace('.', "/")));
        if let Some(path) = path.filter(|path| path.is_dir() && !name.contains('/')) {
            return Ok(Found { name: short.to_owned(), collection: Some(collection.to_owned()), path });
        }
    }

    let mut folders = vec![playbook_folder.join("roles")];
    folders.extend(project.context.settings.roles_path.iter().cloned());
    folders.extend(beside.into_iter().chain([playbook_folder]).map(Path::to_owned));
    let relative = path::expand_home(name);
    let mut candidates = folders.iter().map(|folder| folder.join(&relative)).chain([relative.clone()]);
    if let Some(path) = candidates.find(|path| path.is_dir() && !name.is_empty()) {
        return Ok(Found { name: name.to_owned(), collection: None, path: path::normalise(&path) });
    }

    let places: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
    let present = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let present: Vec<_> = present
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    Err(Error::new(format!("the role '{name}' was not found in {}", places.join(":")))
        .with_hint("install it with ansible-galaxy, or add its folder to roles_path")
        .suggesting(name, present.iter().map(String::as_str)))
}

/// `main` of a section such as `tasks`, which may be missing, or a stated file, which may not.
pub fn file(role: &Path, section: &str, stated: Option<&str>) -> Result<Option<PathBuf>> {
    let folder = role.join(section);
    let endings = if stated.is_some() { ["", ".yml", ".yaml", ".json"] } else { [".yml", ".yaml", ".json", ""] };
    let stem = stated.unwrap_or("main");
    let found = endings.iter().map(|ending| folder.join(format!("{stem}{ending}"))).find(|file| file.is_file());
    match (found, stated) {
        (None, Some(_)) => Err(Error::parse(format!("Could not find specified file in role: {section}/{stem}"))
            .with_hint(format!("looked in {}", folder.display()))),
        (Some(file), Some(_)) if !path::normalise(&file).starts_with(role) => {
            Err(Error::parse(format!("{section}/{stem} is not inside the role at {}", role.display())))
        }
        (found, _) => Ok(found),
    }
}
