//! Paths and folders, as several modules need them.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::attributes::Attributes;
use super::diff::Changes;
use crate::module::{Context, Failure, Result};

/// The kernel's own limit.
const MOST_LINKS: u32 = 40;

/// The absolute path with every link followed. Unlike `canonicalize`, it need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    fn walk(mut resolved: PathBuf, rest: &Path, links: &mut u32) -> PathBuf {
        for part in rest.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                _ => match resolved.join(part).read_link() {
                    Ok(target) if *links < MOST_LINKS => {
                        *links += 1;
                        resolved = walk(resolved, &target, links);
                    }
                    _ => resolved.push(part),
                },
            }
        }
        resolved
    }
    walk(std::env::current_dir().unwrap_or_else(|_| "/".into()), path, &mut 0)
}

/// What a link points to in the end, if that is wanted. Any other path stays as it was written.
pub fn followed(path: &Path, follow: bool) -> PathBuf {
    if follow && path.is_symlink() { resolve(path) } else { path.into() }
}

/// What a folder holds, in order.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable();
    Ok(entries)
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
    let missing: Vec<_> = path.ancestors().take_while(|folder| *folder != Path::new("") && !folder.is_dir()).collect();
    if !missing.is_empty() {
        attributes.check_accounts(context, path)?;
    }
    let to_make = if context.check_mode { &[] } else { &missing[..] };
    for folder in to_make.iter().rev() {
        match std::fs::create_dir(folder) {
            Ok(()) => drop(attributes.apply_noting(context, folder, changes)?),
            // Another job may have made it meanwhile.
            Err(_) if folder.is_dir() => {}
            Err(error) => return Err(Failure::new(format!("Error creating {}: {error}", folder.display()))),
        }
    }
    Ok(!missing.is_empty())
}
