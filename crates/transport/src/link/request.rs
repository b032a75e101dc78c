//! A job, with the files that go to and from the host with it.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_value::{FileCache, FileVersion};
use fleetplay_wire::{Attachment, Frame, FrameKind, Job, LARGE_FILE, MAX_BODY, Traits, Want};
use parking_lot::Mutex;
use sha1::{Digest, Sha1};

use super::Ticket;

/// An attachment up to this size travels with its job. That saves a round trip if the host needs it,
/// and costs less than one if it does not.
const LARGEST_INLINE: u64 = 64 << 10;
const MOST_INLINE: u64 = 256 << 10;
/// An agent asks for far less at a time.
const LARGEST_PIECE: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The link fills `attachments` from `payloads`.
    pub job: Job,
    pub payloads: Vec<Payload>,
    /// If the host keeps the payloads: the SHA-1 of each. Those that a link has carried are only offered from then on.
    pub kept_as: Vec<String>,
    /// A job that must end before this one starts. The pool fills `job.after` from it.
    pub after: Option<Ticket>,
    /// Those of the job's module.
    pub traits: Traits,
    /// Where to write what the module sends. The file is created with the first piece, and its folder must exist.
    pub download: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum Payload {
    Bytes(Arc<[u8]>),
    File(PathBuf),
    /// What a large `File` becomes when the job starts. No checksum guards it, so it must stay this version.
    Pinned(PathBuf, FileVersion),
}

/// See `Request::kept_as`.
pub(super) type Carried = Arc<Mutex<HashSet<String>>>;

impl Request {
    /// The frame that starts the job, as yet without an id. Reads files, so it may take long.
    pub(super) fn start(&mut self, checksums: &Checksums, carried: &Carried) -> io::Result<Frame> {
        let mut inline = Vec::new();
        for (index, payload) in self.payloads.iter_mut().enumerate() {
            let room = LARGEST_INLINE.min(MOST_INLINE - inline.len() as u64);
            self.job.attachments.push(match (&*payload, self.kept_as.get(index)) {
                (Payload::Bytes(bytes), Some(sha1)) => {
                    let fits = carried.lock().insert(sha1.clone()) && bytes.len() as u64 <= room;
                    inline.extend_from_slice(if fits { bytes } else { &[] });
                    Attachment { size: bytes.len() as u64, sha1: Some(sha1.clone()), inline: fits }
                }
                _ => payload.attach(room, &mut inline, checksums)?,
            });
        }
        let mut start = Frame::new(FrameKind::Start, 0).with_json(&self.job);
        start.number = start.body.len() as u64;
        start.body.extend(inline);
        if start.body.len() > MAX_BODY {
            return Err(io::Error::other(format!("the task's arguments have more than {MAX_BODY} bytes")));
        }
        Ok(start)
    }

    /// Whether `start` has to read more than a moment's worth.
    pub(super) fn is_heavy(&self) -> bool {
        let is_heavy = |payload: &Payload| match payload {
            Payload::Bytes(bytes) => bytes.len() > LARGEST_PIECE && self.kept_as.is_empty(),
            Payload::File(path) => !path.metadata().is_ok_and(|found| found.len() <= LARGEST_INLINE),
            Payload::Pinned(..) => false,
        };
        self.payloads.len() > 16 || self.payloads.iter().any(is_heavy)
    }
}

impl Payload {
    fn attach(&mut self, room: u64, inline: &mut Vec<u8>, checksums: &Checksums) -> io::Result<Attachment> {
        let mut of_content = |content: &[u8]| {
            let fits = content.len() as u64 <= room;
            inline.extend_from_slice(if fits { content } else { &[] });
            Attachment { size: content.len() as u64, sha1: Some(hex::encode(Sha1::digest(content))), inline: fits }
        };
        let path = match self {
            Self::Bytes(bytes) => return Ok(of_content(bytes)),
            Self::File(path) | Self::Pinned(path, _) => path.clone(),
        };
        let attached = path.metadata().and_then(|found| match found.len() {
            // Opening a pipe or reading a device might never end.
            _ if !found.is_file() => Err(io::Error::other("not a regular file")),
            size if size <= room => std::fs::read(&path).map(|content| of_content(&content)),
            size if size < LARGE_FILE => Ok(Attachment { size, sha1: Some(checksums.of(&path)?), inline: false }),
            size => {
                *self = Self::Pinned(path.clone(), FileVersion::of(&found));
                Ok(Attachment { size, sha1: None, inline: false })
            }
        });
        attached.map_err(|error| about(&path, &error))
    }

    pub(super) async fn answer(&self, want: Want, checksums: &Checksums) -> io::Result<Vec<u8>> {
        let length = want.length.min(LARGEST_PIECE);
        let path = match self {
            Self::Bytes(bytes) => {
                let piece = bytes.get(want.offset as usize..).and_then(|rest| rest.get(..length));
                return piece.map(<[u8]>::to_vec).ok_or_else(|| io::ErrorKind::UnexpectedEof.into());
            }
            Self::File(path) | Self::Pinned(path, _) => path,
        };
        let answer = if want.checksum {
            let (path, checksums) = (path.clone(), checksums.clone());
            tokio::task::spawn_blocking(move || checksums.of(&path)).await?.map(String::into_bytes)
        } else {
            let mut piece = vec![0; length];
            File::open(path).and_then(|file| file.read_exact_at(&mut piece, want.offset)).map(|()| piece)
        };
        // Asked last, so that it covers the reading too.
        if let Self::Pinned(_, version) = self
            && !path.metadata().is_ok_and(|found| FileVersion::of(&found) == *version)
        {
            return Err(about(path, &io::Error::other("the file changed while it was being sent")));
        }
        answer.map_err(|error| about(path, &error))
    }
}

pub(super) fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("{} on the controller: {error}", path.display()))
}

/// A file is read once, however many hosts it goes to, and again when it has changed. Clones share what is known.
#[derive(Clone, Default)]
pub struct Checksums(Arc<FileCache<String>>);

impl Checksums {
    fn of(&self, path: &Path) -> io::Result<String> {
        self.0.get(path, (), &path.metadata()?, || fleetplay_pycompat::checksum::of_file("sha1", path))
    }
}
