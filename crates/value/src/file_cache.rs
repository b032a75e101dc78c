//! What was made of a file, kept for as long as the file stays the same. A playbook may rewrite any of them.

use std::collections::HashMap;
use std::fs::Metadata;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

/// Changes with a file's content. It has the time of the inode's change, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileVersion {
    inode: (u64, u64),
    size: u64,
    changed: Duration,
}

impl FileVersion {
    pub fn of(found: &Metadata) -> Self {
        let changed = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
        Self { inode: (found.dev(), found.ino()), size: found.len(), changed }
    }

    /// A file system's clock moves in ticks, so a second write in the tick of the first would not show.
    fn is_settled(&self, now: SystemTime) -> bool {
        let tick = if self.changed.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        now.duration_since(UNIX_EPOCH).is_ok_and(|now| now.abs_diff(self.changed) > tick)
    }
}

type Slot<T> = Arc<Mutex<Option<(FileVersion, T)>>>;

/// `Variant` tells apart the ways in which one file is read.
pub struct FileCache<T, Variant = ()>(Mutex<HashMap<(PathBuf, Variant), Slot<T>>>);

impl<T, Variant> Default for FileCache<T, Variant> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone, Variant: Hash + Eq> FileCache<T, Variant> {
    /// `found` is the file's status now. Of many who ask at once, one reads. A failure is not kept, nor is a pipe's data.
    pub fn get<E>(
        &self,
        path: &Path,
        variant: Variant,
        found: &Metadata,
        read: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let version = FileVersion::of(found);
        if !found.is_file() || !version.is_settled(SystemTime::now()) {
            return read();
        }
        let slot = self.0.lock().entry((path.to_owned(), variant)).or_default().clone();
        let mut slot = slot.lock();
        match &*slot {
            Some((known, made)) if *known == version => Ok(made.clone()),
            _ => Ok(slot.insert((version, read()?)).1.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn reads_a_file_once_and_again_when_it_is_rewritten_with_its_old_size_and_time() {
        let (file, cache, mut reads) = (tempfile::NamedTempFile::new().unwrap(), FileCache::default(), 0);
        let mut read = || {
            let content = || {
                reads += 1;
                fs::read_to_string(&file)
            };
            cache.get(file.path(), (), &fs::metadata(&file).unwrap(), content).unwrap()
        };
        for content in ["old", "new"] {
            fs::write(&file, content).unwrap();
            file.as_file().set_modified(UNIX_EPOCH).unwrap();
            while !FileVersion::of(&fs::metadata(&file).unwrap()).is_settled(SystemTime::now()) {
                std::thread::sleep(Duration::from_millis(10));
            }
            assert_eq!([read(), read()], [content; 2]);
        }
        assert_eq!(reads, 2);
    }

    #[test]
    fn does_not_trust_a_version_from_this_tick_of_the_clock() {
        let changed = Duration::new(1_000, 5);
        let version = FileVersion { inode: (0, 0), size: 0, changed };
        assert!(!version.is_settled(UNIX_EPOCH + changed + Duration::from_millis(4)));
        assert!(version.is_settled(UNIX_EPOCH + changed + Duration::from_secs(1)));
    }
}
