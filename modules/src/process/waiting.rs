//! What a process waits on, in words that follow "waiting on". Only /proc is read, never the thing itself.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::sockets;
use super::tree::{all_pids, descriptor, descriptors, name_and_pid, numbered};

const MOST_THREADS: usize = 64;
/// File systems that are served from elsewhere, and so can stop answering.
const REMOTE: [&str; 10] = ["fuse", "nfs", "cifs", "smb", "ceph", "9p", "glusterfs", "lustre", "afs", "autofs"];

/// The system call that a thread is in.
struct Call {
    number: libc::c_long,
    args: Vec<u64>,
    /// The kernel function in which it sleeps.
    place: String,
}

pub fn describe(pid: i32) -> Option<String> {
    let threads = numbered(&format!("/proc/{pid}/task")).take(MOST_THREADS);
    let calls: Vec<Call> = threads.filter_map(|thread| Call::of(pid, thread)).collect();
    let first = |find: fn(&Call, i32) -> Option<String>| calls.iter().find_map(|call| find(call, pid));
    lock(pid, &calls)
        .or_else(|| first(Call::mount))
        .or_else(|| first(Call::channel))
        // A program with an event loop waits on all its connections at once.
        .or_else(|| calls.iter().all(|call| !call.is_timer()).then(|| sockets::peers(pid)).flatten())
}

impl Call {
    fn of(pid: i32, thread: i32) -> Option<Self> {
        let read = |name| fs::read_to_string(format!("/proc/{pid}/task/{thread}/{name}")).ok();
        let line = read("syscall")?;
        let mut words = line.split_whitespace();
        let number = words.next()?.parse().ok()?;
        let args = words.take(6).filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
        Some(Self { number, args, place: read("wchan").unwrap_or_default() })
    }

    fn is_timer(&self) -> bool {
        on_linux!([libc::SYS_nanosleep, libc::SYS_clock_nanosleep].contains(&self.number))
    }

    fn is_locking(&self) -> bool {
        let is_wait = |command: &u64| [libc::F_SETLKW, libc::F_OFD_SETLKW].contains(&(*command as libc::c_int));
        let (flock, fcntl): (libc::c_long, libc::c_long) = on_linux!((libc::SYS_flock, libc::SYS_fcntl));
        self.number == flock || (self.number == fcntl && self.args.get(1).is_some_and(is_wait))
    }

    /// What the first argument leads to, if it is a descriptor.
    fn file(&self, pid: i32) -> Option<String> {
        descriptor(pid, i32::try_from(*self.args.first()?).ok()?)
    }

    /// The path that is the first or the second argument.
    fn path(&self, pid: i32) -> Option<String> {
        let memory = File::open(format!("/proc/{pid}/mem")).ok()?;
        let text = self.args.iter().take(2).find_map(|address| {
            let mut bytes = [0; 1024];
            let length = memory.read_at(&mut bytes, *address).ok()?;
            let text = std::ffi::CStr::from_bytes_until_nul(&bytes[..length]).ok()?.to_str().ok()?;
            (!text.is_empty() && !text.contains(char::is_control)).then(|| text.to_owned())
        })?;
        let folder = self.file(pid).map(Into::into).or_else(|| fs::read_link(format!("/proc/{pid}/cwd")).ok())?;
        Some(folder.join(text).to_string_lossy().into())
    }

    fn is_transfer(&self) -> bool {
        on_linux!({
            use libc::*;
            let files = [SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_splice, SYS_ioctl];
            let sockets = [SYS_connect, SYS_accept, SYS_accept4, SYS_recvfrom, SYS_recvmsg, SYS_sendto, SYS_sendmsg];
            files.contains(&self.number) || sockets.contains(&self.number)
        })
    }

    fn mount(&self, pid: i32) -> Option<String> {
        let in_file_system = ["fuse", "request_wait", "rpc_", "nfs", "cifs", "smb", "ceph", "p9_", "autofs"];
        if !in_file_system.iter().any(|part| self.place.contains(part)) && !self.place.contains("wait_on") {
            return None;
        }
        // The second argument of a transfer is its data, which must not be shown.
        let named = if self.is_transfer() { None } else { self.path(pid) };
        let mounts = fs::read_to_string(format!("/proc/{pid}/mounts")).ok()?;
        [named, self.file(pid)].into_iter().flatten().find_map(|path| {
            let mounts = mounts.lines().filter_map(|line| {
                let [source, point, kind] = line.split(' ').take(3).collect::<Vec<_>>().try_into().ok()?;
                Some((source, point.replace("\\040", " "), kind))
            });
            let (source, point, kind) =
                mounts.filter(|mount| Path::new(&path).starts_with(&mount.1)).max_by_key(|mount| mount.1.len())?;
            REMOTE
                .iter()
                .any(|remote| kind.starts_with(remote))
                .then(|| format!("the mount {point} ({kind}, {source})"))
        })
    }

    /// A pipe, socket, terminal or device.
    fn channel(&self, pid: i32) -> Option<String> {
        if ["wait_for_partner", "fifo_open"].contains(&self.place.as_str()) {
            return Some(format!("the other end of the named pipe {}", self.path(pid)?));
        }
        if !self.is_transfer() {
            return None;
        }
        let file = self.file(pid)?;
        if file.starts_with("socket:") {
            sockets::describe(pid, &file)
        } else if file.starts_with("pipe:") {
            let holder = all_pids().find(|other| *other != pid && descriptors(*other).any(|(_, open)| open == file));
            Some(
                holder.map_or_else(|| "a pipe".into(), |holder| format!("a pipe shared with {}", name_and_pid(holder))),
            )
        } else if ["/dev/tty", "/dev/pts/", "/dev/ptmx", "/dev/console"].iter().any(|name| file.starts_with(name)) {
            Some(format!("the terminal {file}"))
        } else {
            file.starts_with('/').then_some(file)
        }
    }
}

fn lock(pid: i32, calls: &[Call]) -> Option<String> {
    let path = calls.iter().find(|call| call.is_locking()).and_then(|call| call.file(pid));
    let listed = listed_holder(pid);
    if path.is_none() && listed.is_none() {
        return None;
    }
    // After `flock 9`, the process that took the lock is gone, and the shell that has the descriptor holds it.
    // In a container, /proc/locks then leaves the lock out.
    let taker = listed.filter(|taker| Path::new(&format!("/proc/{taker}")).exists());
    let holder =
        taker.or_else(|| all_pids().filter(|other| *other != pid).find(|other| holds(*other, path.as_deref())));
    let lock = path.map_or_else(|| "a file lock".into(), |path| format!("the lock on {path}"));
    Some(holder.map_or_else(|| lock.clone(), |holder| format!("{lock}, held by {}", name_and_pid(holder))))
}

/// In /proc/locks, a waiter's line follows its holder's, has the same number, and begins with an arrow.
fn listed_holder(pid: i32) -> Option<i32> {
    let locks = fs::read_to_string("/proc/locks").ok()?;
    let rows: Vec<Vec<&str>> = locks.lines().map(|line| line.split_whitespace().collect()).collect();
    let own = pid.to_string();
    let waiter = rows.iter().find(|row| row.get(1) == Some(&"->") && row.get(5) == Some(&own.as_str()))?;
    rows.iter().find(|row| row[0] == waiter[0] && row.get(1) != Some(&"->"))?.get(4)?.parse().ok()
}

fn holds(pid: i32, path: Option<&str>) -> bool {
    descriptors(pid).any(|(fd, open)| {
        Some(open.as_str()) == path
            && fs::read_to_string(format!("/proc/{pid}/fdinfo/{fd}")).is_ok_and(|info| info.contains("lock:"))
    })
}
