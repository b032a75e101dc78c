//! Where the project keeps its own modules and plugins, and where ansible-core is.

mod core;

pub use core::HOW_TO_GET;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fleetplay_context::RunContext;
use fleetplay_context::compat::Release;
use fleetplay_model::SearchPath;
use fleetplay_value::{Result, path};
use parking_lot::RwLock;

use core::Core;

pub struct Installation {
    pub context: RunContext,
    pub search_path: Arc<SearchPath>,
    core: OnceLock<Result<Core>>,
    release_at_hand: OnceLock<Option<Release>>,
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    path::sorted_entries(folder).unwrap_or_default()
}

pub fn python_files(folders: &[PathBuf]) -> Vec<PathBuf> {
    let files = folders.iter().flat_map(|folder| entries(folder));
    files.filter(|file| is_python(file) && !file.ends_with("__init__.py")).collect()
}

pub fn is_python(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "py") && file.is_file()
}

/// Answers by name, kept until a playbook or a role brings new folders.
pub struct Memo<T>(RwLock<Option<(usize, HashMap<String, T>)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RwLock::new(None))
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, at: &Installation, name: &str, work_out: impl FnOnce() -> T) -> T {
        let now = at.search_path.folder_count();
        if let Some(known) = self.0.read().as_ref().filter(|(then, _)| *then == now).and_then(|(_, all)| all.get(name))
        {
            return known.clone();
        }
        let answer = work_out();
        let mut memory = self.0.write();
        memory.take_if(|(then, _)| *then != now);
        memory.get_or_insert_with(|| (now, HashMap::new())).1.insert(name.to_owned(), answer.clone());
        answer
    }

    pub fn forget(&self, name: &str) {
        if let Some((_, all)) = self.0.write().as_mut() {
            all.remove(name);
        }
    }
}

impl Installation {
    pub fn new(context: &RunContext, search_path: &Arc<SearchPath>) -> Self {
        Self {
            context: context.clone(),
            search_path: search_path.clone(),
            core: OnceLock::new(),
            release_at_hand: OnceLock::new(),
        }
    }

    /// Each existing folder of this name beside a playbook or in a role.
    pub fn beside_playbooks(&self, name: &str) -> Vec<PathBuf> {
        let stated =
            self.context.settings.playbook_dir.iter().map(|folder| folder.join(name)).filter(|folder| folder.is_dir());
        let mut folders = self.search_path.plugin_folders(name);
        folders.extend(stated.filter(|folder| !folders.contains(folder)).collect::<Vec<_>>());
        folders
    }

    /// Those folders, then the configured ones with two levels of their subfolders.
    pub fn folders(&self, name: &str, configured: &[PathBuf]) -> Vec<PathBuf> {
        let below = |folder: &PathBuf| entries(folder).into_iter().filter(|entry| entry.is_dir()).collect::<Vec<_>>();
        let mut all = self.beside_playbooks(name);
        for top in configured.iter().filter(|folder| folder.is_dir()) {
            let children = below(top);
            let grandchildren: Vec<_> = children.iter().flat_map(below).collect();
            all.extend([vec![top.clone()], children, grandchildren].concat());
        }
        all
    }
}
