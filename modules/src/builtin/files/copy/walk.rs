//! Lists a tree that is to be copied, on the controller or on the host.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Source;
use crate::builtin::files::paths;
use crate::forecast::Seen;

#[derive(Debug, Serialize, Deserialize)]
pub struct Walked {
    /// Relative to the destination.
    pub name: PathBuf,
    pub item: Item,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Item {
    Folder { mode: u32 },
    File(Source),
    Link(PathBuf),
}

/// What is under `root`, files first and each folder before its content, with names that start with `prefix`.
///
/// A link that dangles, or leads back to a folder on the way to it, stays a link even with `follow`.
pub fn walk(root: &Path, prefix: &Path, follow: bool) -> io::Result<Vec<Walked>> {
    let mut walk = Walk { follow, above: Vec::new(), entries: Vec::new() };
    walk.folder(root, prefix)?;
    Ok(walk.entries)
}

struct Walk {
    follow: bool,
    above: Vec<(u64, u64)>,
    entries: Vec<Walked>,
}

impl Walk {
    fn folder(&mut self, folder: &Path, prefix: &Path) -> io::Result<()> {
        let found = folder.seen_metadata().map_err(naming(folder))?;
        self.above.push((found.dev(), found.ino()));
        let mut entries = paths::entries(folder).map_err(naming(folder))?;
        entries.sort_by_cached_key(|path| path.seen_is_dir());
        for path in entries {
            let name = prefix.join(path.file_name().unwrap_or_default());
            let target = path.seen_metadata().ok().filter(|target| !self.above.contains(&(target.dev(), target.ino())));
            let target = if self.follow || !path.seen_is_symlink() { target } else { None };
            match target {
                None => {
                    self.entries.push(Walked { name, item: Item::Link(path.seen_read_link().map_err(naming(&path))?) })
                }
                Some(found) if found.is_dir() => {
                    self.entries
                        .push(Walked { name: name.clone(), item: Item::Folder { mode: found.mode() & 0o7777 } });
                    self.folder(&path, &name)?;
                }
                Some(found) if found.is_file() => {
                    self.entries.push(Walked { name, item: Item::File(Source::of_file(&path, found.mode())) });
                }
                Some(_) => return Err(naming(&path)(io::Error::other("not a file, a folder or a link"))),
            }
        }
        self.above.pop();
        Ok(())
    }
}

fn naming(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
