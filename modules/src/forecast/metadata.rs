//! `std::fs::Metadata`, for a file that may be only foreseen. Reading what cannot be known puts the result in doubt.

use std::os::unix::fs::MetadataExt;

use fleetplay_wire::{Body, Id, Node};

#[derive(Clone)]
pub struct Metadata {
    /// `None` unless it is the host's own inode.
    pub(super) real: Option<std::fs::Metadata>,
    pub(super) foreseen: Option<Box<Foreseen>>,
}

#[derive(Clone)]
pub(super) struct Foreseen {
    pub node: Node,
    /// Why a part of it is not known.
    pub doubt: String,
    pub inode: u64,
}

impl From<std::fs::Metadata> for Metadata {
    fn from(real: std::fs::Metadata) -> Self {
        Self { real: Some(real), foreseen: None }
    }
}

/// Fields that only a real inode has, with what stands in for them.
macro_rules! of_inode {
    ($($name:ident: $type:ty = $otherwise:expr;)*) => {
        $(pub fn $name(&self) -> $type {
            self.real.as_ref().map_or_else(|| $otherwise, MetadataExt::$name)
        })*
    };
}

impl Metadata {
    of_inode! {
        dev: u64 = 0;
        rdev: u64 = 0;
        nlink: u64 = 1;
        blocks: u64 = 0;
        blksize: u64 = 4096;
        atime: i64 = jiff::Timestamp::now().as_second();
        mtime: i64 = jiff::Timestamp::now().as_second();
        ctime: i64 = jiff::Timestamp::now().as_second();
        atime_nsec: i64 = 0;
        mtime_nsec: i64 = 0;
        ctime_nsec: i64 = 0;
    }

    pub fn ino(&self) -> u64 {
        self.real.as_ref().map(MetadataExt::ino).or(self.foreseen.as_ref().map(|it| it.inode)).unwrap_or_default()
    }

    /// The bits of the mode that tell a file from a folder and so on.
    pub fn kind(&self) -> rustix::fs::FileType {
        use rustix::fs::FileType;
        match (&self.real, self.foreseen.as_ref().map(|it| &it.node.body)) {
            (Some(real), _) => FileType::from_raw_mode(real.mode() as _),
            (_, Some(Body::Folder)) => FileType::Directory,
            (_, Some(Body::Link(_))) => FileType::Symlink,
            _ => FileType::RegularFile,
        }
    }

    pub fn is_dir(&self) -> bool {
        self.kind().is_dir()
    }

    pub fn is_file(&self) -> bool {
        self.kind().is_file()
    }

    pub fn is_symlink(&self) -> bool {
        self.kind().is_symlink()
    }

    /// In the words of the `file` module.
    pub fn state(&self) -> &'static str {
        match () {
            () if self.is_symlink() => "link",
            () if self.is_dir() => "directory",
            () if self.nlink() > 1 => "hard",
            () => "file",
        }
    }

    /// Whether it is on the host as it is, but for its attributes.
    pub fn is_real(&self) -> bool {
        self.real.is_some()
    }

    /// Without the kind.
    pub fn mode(&self) -> u32 {
        self.part(|node| node.mode, |real| real.mode() & 0o7777)
    }

    pub fn uid(&self) -> u32 {
        self.part(|node| number(&node.owner), MetadataExt::uid)
    }

    pub fn gid(&self) -> u32 {
        self.part(|node| number(&node.group), MetadataExt::gid)
    }

    pub fn size(&self) -> u64 {
        let foreseen = |node: &Node| match &node.body {
            Body::File { size, .. } => Some(*size),
            Body::Link(target) => Some(target.len() as u64),
            Body::Folder => Some(4096),
            Body::AsItIs => self.real.as_ref().map(MetadataExt::size),
            Body::UnknownFile => None,
        };
        self.part(foreseen, MetadataExt::size)
    }

    fn part<T: Default>(&self, foreseen: impl Fn(&Node) -> Option<T>, real: impl Fn(&std::fs::Metadata) -> T) -> T {
        let known = self.foreseen.as_ref().and_then(|it| {
            let known = foreseen(&it.node);
            if known.is_none() {
                super::doubt(&it.doubt);
            }
            known
        });
        known.or_else(|| self.real.as_ref().map(real)).unwrap_or_default()
    }

    pub(super) fn node(&self) -> Node {
        self.foreseen.as_ref().map(|it| it.node.clone()).unwrap_or_else(|| Node {
            body: Body::AsItIs,
            mode: Some(self.mode()),
            owner: Id::Number(self.uid()),
            group: Id::Number(self.gid()),
        })
    }
}

fn number(id: &Id) -> Option<u32> {
    if let Id::Number(number) = id { Some(*number) } else { None }
}
