//! Paths and folders, as several modules need them.

use std::io;
use std::path::{Path, PathBuf};

use super::attributes::{Attributes, mode};
use super::diff::Changes;
use crate::forecast::{self, Seen};
use crate::module::{Context, Failure, Result};

/// The absolute path with every link followed. Unlike `canonicalize`, it need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    path.seen_resolved()
}

/// What a link points to in the end, if that is wanted. Any other path stays as it was written.
pub fn followed(path: &Path, follow: bool) -> PathBuf {
    if follow && path.seen_is_symlink() { resolve(path) } else { path.into() }
}

/// What a folder holds, in order.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    folder.seen_entries()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Like `mkdir -p`; each new folder gets the attributes. Says whether any was missing.
pub(crate) fn make_folders(
    context: &Context,
    path: &Path,
    attributes: &Attributes,
    changes: &mut Changes,
) -> Result<bool> {
    let missing: Vec<_> =
        path.ancestors().take_while(|folder| *folder != Path::new("") && !folder.seen_is_dir()).collect();
    if !missing.is_empty() {
        attributes.check_accounts(context, path)?;
    }
    for folder in missing.iter().rev() {
        if context.check_mode {
            let made = forecast::files::new_node(folder, fleetplay_wire::Body::Folder, 0o777 & !mode::umask());
            forecast::files::put(folder, attributes.foresee(made, true));
            continue;
        }
        match std::fs::create_dir(folder) {
            Ok(()) => drop(attributes.apply_noting(context, folder, changes)?),
            // Another job may have made it meanwhile.
            Err(_) if folder.seen_is_dir() => {}
            Err(error) => return Err(Failure::new(format!("Error creating {}: {error}", folder.display()))),
        }
    }
    Ok(!missing.is_empty())
}
