//! The job's temporary files, for the ends that drop nothing: the loss of the agent, and a panic.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

static NOTED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The name must be a random one, since it stays noted when the file is renamed or removed.
pub fn note(path: &Path) {
    if let Ok(mut noted) = NOTED.lock() {
        noted.push(path.into());
    }
}

pub fn forget_all() {
    if let Ok(mut noted) = NOTED.lock() {
        noted.clear();
    }
}

pub fn remove_all() {
    let Ok(noted) = NOTED.lock() else { return };
    for path in noted.iter() {
        // Most are gone already, and nobody is left to be told of the others.
        let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
    }
}
