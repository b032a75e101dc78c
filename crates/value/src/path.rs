//! Paths on the controller, as users type them.

use std::path::{Component, Path, PathBuf};

use fleetplay_pycompat::path::{expanduser, expandvars};
use nix::unistd::{User, geteuid};

use crate::error::Result;
use crate::source;

/// A path from the root, without `.` and `..`. Links are not followed, as users expect to see the path they gave.
pub fn absolute(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    let whole = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
    for part in whole.components() {
        match part {
            Component::ParentDir => drop(clean.pop()),
            part => clean.push(part),
        }
    }
    clean
}

/// Absolute, without `.` and, where that leads to the same file, without `..`. Links are not followed.
pub fn normalise(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut clean = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            if clean.is_symlink() {
                clean = clean.canonicalize().unwrap_or(clean);
            }
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    clean
}

/// With `~`, `~name` and `$NAME` filled in.
pub fn expand(path: &str) -> PathBuf {
    expand_home(&expandvars(path))
}

/// With `~` and `~name` filled in.
pub fn expand_home(path: &str) -> PathBuf {
    expanduser(path, home_of).into()
}

/// From the accounts, whatever `$HOME` says. `None` is the user who runs the controller.
pub fn home_of(name: Option<&str>) -> Option<String> {
    let user = name.map_or_else(|| User::from_uid(geteuid()), User::from_name).ok()??;
    Some(user.dir.to_string_lossy().into_owned())
}

/// The entries of a folder, in the order of their names.
pub fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| source::unreadable(folder, &error))?;
    paths.sort();
    Ok(paths)
}
