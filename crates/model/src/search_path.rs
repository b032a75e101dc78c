//! Where other people's roles, modules and plugins lie: beside the playbooks and roles loaded so far, and in collections.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fleetplay_context::RunContext;
use indexmap::IndexSet;
use parking_lot::RwLock;

use crate::collections;

pub struct SearchPath {
    context: RunContext,
    folders: RwLock<Folders>,
    installed_by_pip: OnceLock<Vec<PathBuf>>,
}

#[derive(Default)]
struct Folders {
    playbooks: IndexSet<PathBuf>,
    roles: IndexSet<PathBuf>,
}

impl SearchPath {
    pub fn new(context: &RunContext) -> Arc<Self> {
        Arc::new(Self { context: context.clone(), folders: RwLock::default(), installed_by_pip: OnceLock::new() })
    }

    pub fn add_playbook_folder(&self, folder: &Path) {
        self.folders.write().playbooks.insert(folder.to_owned());
    }

    pub(crate) fn add_role_folder(&self, folder: &Path) {
        self.folders.write().roles.insert(folder.to_owned());
    }

    pub fn playbook_folders(&self) -> Vec<PathBuf> {
        self.folders.read().playbooks.iter().cloned().collect()
    }

    pub fn all_folders(&self) -> Vec<PathBuf> {
        let folders = self.folders.read();
        folders.playbooks.iter().chain(&folders.roles).cloned().collect()
    }

    /// Changes whenever a folder is added.
    pub fn folder_count(&self) -> usize {
        let folders = self.folders.read();
        folders.playbooks.len() + folders.roles.len()
    }

    /// Each existing folder of this name, such as `library`.
    pub fn plugin_folders(&self, kind: &str) -> Vec<PathBuf> {
        self.all_folders().into_iter().map(|folder| folder.join(kind)).filter(|folder| folder.is_dir()).collect()
    }

    /// The folder of the collection `namespace.name`.
    pub fn collection(&self, name: &str) -> Option<PathBuf> {
        let (namespace, name) = name.split_once('.')?;
        let within = |root: &Path| {
            let top =
                if root.ends_with("ansible_collections") { root.to_owned() } else { root.join("ansible_collections") };
            Some(top.join(namespace).join(name)).filter(|folder| folder.is_dir())
        };
        let beside_playbooks = self.playbook_folders().into_iter().map(|folder| folder.join("collections"));
        let mut stated = beside_playbooks.chain(self.context.settings.collections_path.iter().cloned());
        let by_pip = || self.installed_by_pip.get_or_init(|| site_packages(self.context.config().python()));
        stated.find_map(|root| within(&root)).or_else(|| by_pip().iter().find_map(|root| within(root)))
    }

    /// The collection of a playbook given as `namespace.name.playbook`, and its file.
    pub fn collection_playbook<'a>(&self, name: &'a str) -> Option<(&'a str, PathBuf)> {
        let (collection, rest) = collections::split(name)?;
        let stem = rest.strip_suffix(".yml").or(rest.strip_suffix(".yaml")).unwrap_or(rest);
        let base = self.collection(collection)?.join("playbooks").join(stem.replace('.', "/"));
        let file =
            ["yml", "yaml"].map(|extension| base.with_extension(extension)).into_iter().find(|file| file.is_file())?;
        Some((collection, file))
    }

    /// The collection that holds this file, if one does.
    pub fn collection_containing(&self, file: &Path) -> Option<String> {
        let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy()).collect();
        let top = parts.iter().rposition(|part| part == "ansible_collections")?;
        Some(format!("{}.{}", parts.get(top + 1)?, parts.get(top + 2)?)).filter(|name| self.collection(name).is_some())
    }
}

/// Where pip puts the collections of the `ansible` package, found without starting Python.
fn site_packages(python: &Path) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter_map(|folder| folder.join("ansible").canonicalize().ok());
    let programs = [python.to_owned()].into_iter().chain(on_path);
    let prefixes = programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned()));
    let pythons = prefixes.filter_map(|prefix| prefix.join("lib").read_dir().ok()).flatten().flatten();
    pythons
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("python"))
        .flat_map(|entry| ["site-packages", "dist-packages"].map(|name| entry.path().join(name)))
        .filter(|folder| folder.join("ansible_collections").is_dir())
        .collect()
}
