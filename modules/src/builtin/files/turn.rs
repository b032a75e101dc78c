//! Jobs that change the same thing on one host take turns, whichever user, agent or run they belong to.
//!
//! A turn is a name in the kernel's abstract socket namespace. Unlike a lock file it needs no permission, leaves
//! nothing on a disk, and ends with its holder, however that dies. A waiter connects to it, which tells who holds
//! it, and is hung up on when it is free.

use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use sha1::{Digest, Sha1};

use super::atomic::folder_of;
use super::paths;
use crate::module::{Context, Result};
use crate::process::os;

/// How long a holder that takes no connections is waited for. One of ours does so only while its queue is full.
const UNKNOWN_HOLDER: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(100);

/// The names that this job holds, so that it never waits for itself.
static HELD: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Lasts until it is dropped. Check mode changes nothing, so it never waits.
#[must_use]
pub struct Turn(Option<(OwnedFd, String)>);

enum Attempt {
    Taken(OwnedFd),
    /// With a connection that ends when the turn does.
    Held {
        queue: OwnedFd,
        pid: i32,
        uid: u32,
    },
    Unknown,
}

impl Turn {
    /// Take it before reading what is to be changed. The path need not exist, and links lead to the same turn.
    pub fn at(context: &Context, path: &Path) -> Result<Self> {
        loop {
            let file = paths::resolve(path);
            let turn = Self::take(context, &file)?;
            // The job before this one may have replaced a link on the way.
            if turn.0.is_none() || paths::resolve(path) == file {
                return Ok(turn);
            }
        }
    }

    /// For a job that replaces or removes a link itself. Its target, which may lie on a dead mount, is not looked at.
    pub fn at_name(context: &Context, path: &Path) -> Result<Self> {
        match path.file_name() {
            Some(name) => Self::take(context, &paths::resolve(folder_of(path)).join(name)),
            None => Self::at(context, path),
        }
    }

    fn take(context: &Context, file: &Path) -> Result<Self> {
        let name = name_for(file);
        if context.check_mode || held().contains(&name) {
            return Ok(Self(None));
        }
        let go_without = |why: String| {
            context.warn(format!("other jobs may change {} at the same time: {why}", file.display()));
            Self(None)
        };
        let mut last_known = None;
        let turn = loop {
            match attempt(&name) {
                Ok(Attempt::Taken(socket)) => {
                    held().push(name.clone());
                    break Self(Some((socket, name)));
                }
                // Any user can take any name, and must not hold up the others with it.
                Ok(Attempt::Held { queue, pid, uid }) if may_write(uid, file) => {
                    context.doing(format!("its turn at {}, which another job (pid {pid}) is changing", file.display()));
                    while os::ready([Some(PollFd::new(&queue, PollFlags::IN))], TICK) == [false] {
                        context.go_on()?;
                    }
                    last_known = Some(Instant::now());
                }
                Ok(Attempt::Held { pid, uid, .. }) => {
                    break go_without(format!("pid {pid} holds the turn, but its user ({uid}) cannot write there"));
                }
                Ok(Attempt::Unknown) if last_known.get_or_insert_with(Instant::now).elapsed() < UNKNOWN_HOLDER => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Ok(Attempt::Unknown) => break go_without("what holds the turn does not answer".into()),
                Err(error) => break go_without(format!("no turn can be taken: {error}")),
            }
            context.go_on()?;
        };
        if last_known.is_some() {
            context.doing("");
        }
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some((_, name)) = &self.0 {
            held().retain(|other| other != name);
        }
    }
}

fn held() -> MutexGuard<'static, Vec<String>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Agents of different versions meet here, so this must not change.
fn name_for(file: &Path) -> String {
    // Containers may share one network namespace, and with it these names.
    let (device, inode) = Path::new("/").metadata().map_or((0, 0), |root| (root.dev(), root.ino()));
    let digest = Sha1::new().chain_update(format!("{device}:{inode}:")).chain_update(file.as_os_str().as_bytes());
    format!("fleetplay-turn-{}", hex::encode(digest.finalize()))
}

fn attempt(name: &str) -> rustix::io::Result<Attempt> {
    let address: SocketAddrUnix = on_linux!(SocketAddrUnix::new_abstract_name(name.as_bytes())?);
    let flags = on_linux!(SocketFlags::CLOEXEC | SocketFlags::NONBLOCK);
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    match rustix::net::bind(&socket, &address) {
        Ok(()) => rustix::net::listen(&socket, i32::MAX).map(|()| Attempt::Taken(socket)),
        Err(Errno::ADDRINUSE) if rustix::net::connect(&socket, &address).is_ok() => {
            let (pid, uid) = on_linux!({
                let holder = nix::sys::socket::getsockopt(&socket, nix::sys::socket::sockopt::PeerCredentials);
                holder.map(|holder| (holder.pid(), holder.uid())).map_err(|_| Errno::NOTCONN)?
            });
            Ok(Attempt::Held { queue: socket, pid, uid })
        }
        Err(Errno::ADDRINUSE) => Ok(Attempt::Unknown),
        Err(error) => Err(error),
    }
}

/// Errs towards yes: the group's bits stand for an ACL too, and nobody's groups are looked up.
fn may_write(uid: u32, file: &Path) -> bool {
    let folder = file.ancestors().skip(1).find_map(|folder| folder.metadata().ok());
    let mut found = folder.into_iter().chain(file.metadata());
    uid == 0 || uid == nix::unistd::geteuid().as_raw() || found.any(|it| it.uid() == uid || it.mode() & 0o022 != 0)
}
