//! Files that every connection reads.

use std::fs::Metadata;
use std::path::Path;
use std::sync::Arc;

use fleetplay_value::FileCache;

/// `None` unless it is a regular file that can be read.
pub fn get<T>(files: &FileCache<Arc<T>>, path: &Path, parse: impl FnOnce(&str, &Metadata) -> T) -> Option<Arc<T>> {
    let found = path.metadata().ok().filter(Metadata::is_file)?;
    let read = || std::fs::read(path).map(|data| Arc::new(parse(&String::from_utf8_lossy(&data), &found)));
    files.get(path, (), &found, read).ok()
}
