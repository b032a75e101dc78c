//! What a supervisor leaves when it has lost its line and has nothing running: the results that nobody has
//! fetched, and which jobs it ever started. So it can go at once, and a controller that returns loses nothing.
//!
//! The file is encrypted with a key that only the controller keeps, since results may hold secrets.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use fleetplay_wire::{Decoder, Frame};

const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const NONCE: usize = 12;

/// Not `$TMPDIR`, which may differ from one login to the next.
fn folders() -> impl Iterator<Item = PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    ["/tmp", "/dev/shm"].into_iter().map(move |base| format!("{base}/.fleetplay-results-{user}").into())
}

fn is_private(folder: &PathBuf) -> bool {
    let user = rustix::process::geteuid().as_raw();
    fs::symlink_metadata(folder).is_ok_and(|found| found.is_dir() && found.uid() == user && found.mode() & 0o77 == 0)
}

/// Says whether it could.
pub fn save(session: &str, key: &[u8; 32], frames: &[Frame]) -> bool {
    let mut content = Vec::new();
    for frame in frames {
        frame.encode(&mut content);
    }
    // A session leaves one file at a time, so the clock never gives its key the same nonce twice.
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().to_le_bytes();
    let nonce: [u8; NONCE] = std::array::from_fn(|index| now[index]);
    ChaCha20::new(key.into(), &nonce.into()).apply_keystream(&mut content);
    let write = |folder: &PathBuf| -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&[&nonce, &content[..]].concat())?;
        Ok(file.persist(folder.join(session)).map(drop)?)
    };
    folders().any(|folder| {
        let _ = DirBuilder::new().mode(0o700).create(&folder);
        is_private(&folder) && write(&folder).is_ok()
    })
}

/// The file is removed first: left in place, it would one day deny a job that was started after it.
pub fn take(session: &str, key: &[u8; 32]) -> Option<Vec<Frame>> {
    let mut content = folders().filter(is_private).find_map(|folder| {
        let content = fs::read(folder.join(session)).ok()?;
        fs::remove_file(folder.join(session)).ok()?;
        let _ = fs::remove_dir(folder);
        Some(content)
    })?;
    let (nonce, content) = content.split_first_chunk_mut::<NONCE>()?;
    ChaCha20::new(key.into(), &(*nonce).into()).apply_keystream(content);
    let mut frames = Vec::new();
    Decoder::default().feed(content, &mut frames).ok().map(|()| frames)
}

/// Removes what no controller came back for.
pub fn sweep() {
    for folder in folders().filter(is_private) {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                let _ = fs::remove_file(entry.path());
                let _ = fs::remove_dir(&folder);
            }
        }
    }
}
