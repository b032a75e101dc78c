//! What the kernel has mounted.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use crate::builtin::system::read;

pub struct Mounted {
    pub source: String,
    kind: String,
    device: u64,
    /// It shows a folder of the file system that it lies on.
    pub is_of_parent: bool,
}

impl Mounted {
    /// The mount point itself is touched only if the kernel's table lacks it, since the mount may be dead.
    pub fn at(path: &str) -> Option<Self> {
        let table = read::text("/proc/self/mountinfo")?;
        Self::find(&table, Path::new(path)).or_else(|| Self::find(&table, &std::fs::canonicalize(path).ok()?))
    }

    /// See proc_pid_mountinfo(5).
    fn find(table: &str, point: &Path) -> Option<Self> {
        let rows: Vec<Vec<_>> = table.lines().map(|line| line.split(' ').collect()).collect();
        let row = rows
            .iter()
            .rfind(|row| row.get(4).is_some_and(|known| Path::new(&read::unescape_octal(known)) == point))?;
        let [_, kind, source, ..] = row[row.iter().position(|field| *field == "-")?..] else { return None };
        let (major, minor) = row[2].split_once(':')?;
        let parent = rows.iter().find(|other| other[0] == row[1] && other[0] != row[0]);
        Some(Self {
            source: read::unescape_octal(source),
            kind: kind.into(),
            device: rustix::fs::makedev(major.parse().ok()?, minor.parse().ok()?) as u64,
            // Each subvolume of btrfs is a file system of its own, though the table gives all one number.
            is_of_parent: kind != "btrfs" && parent.is_some_and(|parent| parent.get(2) == row.get(2)),
        })
    }

    /// Whether `wanted` is known to be another device. One device has many names, of which `/dev/root` has no node.
    pub fn is_other_device(&self, wanted: &str) -> bool {
        let node = match wanted.split_once('=') {
            Some((tag, value)) => format!("/dev/disk/by-{}/{}", tag.to_lowercase(), value.trim_matches('"')),
            None => wanted.into(),
        };
        let number = |path: &str| {
            let node = path.starts_with("/dev/").then(|| std::fs::metadata(path).ok()).flatten();
            node.filter(|node| node.file_type().is_block_device()).map(|node| node.rdev())
        };
        // The table names only one of the devices of a btrfs.
        self.kind != "btrfs"
            && number(&node).is_some_and(|wanted| wanted != self.device && Some(wanted) != number(&self.source))
    }
}
