//! A job's processes, as /proc shows them at one moment.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use fleetplay_wire::Process;
use rustix::process::{Pid, Signal};

use super::census::{self, Census, ProcessStat, read_entry};
use super::{os, traffic, waiting};

const MOST_NAMED: usize = 5;
const MOST_ANCESTORS: usize = 3;
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ash", "fleetplay"];
const LONGEST_COMMAND: usize = 4096;
/// Whoever has one of these locked may have left a package database half changed. A mere query locks none.
const PACKAGE_LOCKS: [&str; 4] = ["/dpkg/lock", "/dpkg/lock-frontend", "/.rpm.lock", "/apk/db/lock"];
/// Having this one open is what holds it.
const PACMAN_LOCK: &str = "/pacman/db.lck";
/// Taken to be in a transaction when they belong to another user, whose files cannot be seen.
const PACKAGE_TOOLS: [&str; 8] = ["apt", "apt-get", "dpkg", "rpm", "dnf", "yum", "pacman", "apk"];

/// The living processes of the job whose worker is `root`.
#[derive(Clone, Debug)]
pub struct Tree {
    root: Pid,
    guest: Option<i32>,
    members: Vec<ProcessStat>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Changes when a process comes or goes.
    pub processes: u64,
    pub cpu: u64,
    pub io: u64,
}

/// The tops of a job.
#[derive(Clone, Copy)]
pub struct Roots {
    pub worker: Pid,
    /// The keeper of a module that a warm Python has forked. It is to that module what a worker is to its programs.
    pub guest: Option<i32>,
}

impl Tree {
    pub fn of(Roots { worker: root, guest }: Roots, census: &Census) -> Self {
        Self { root, guest, members: Vec::new() }.again(census)
    }

    /// Reads only the job's own part of /proc, where the kernel lists children. It can miss a process whose
    /// parent is just exiting, so it is not for killing.
    pub fn glance(roots: Roots, census: &Census) -> Self {
        let Roots { worker: root, guest } = roots;
        let Some(mut pids) = census::children(root.as_raw_pid()) else { return Self::of(roots, census) };
        pids.extend(guest);
        let mut members = Vec::from_iter(read_entry(root.as_raw_pid()));
        while let Some(pid) = pids.pop() {
            members.extend(read_entry(pid).filter(ProcessStat::is_alive));
            pids.extend(census::children(pid).unwrap_or_default());
        }
        Self { root, guest, members }
    }

    /// The tree as it is now. Its members stay members even if the worker has died.
    pub fn again(&self, census: &Census) -> Self {
        let known = self.members.iter().filter_map(|old| census.get(old.pid).filter(|entry| entry.born == old.born));
        let mut found: Vec<&ProcessStat> = self
            .roots()
            .flat_map(|root| census.get(root).into_iter().chain(census.session(root)))
            .chain(known)
            .collect();
        let (mut members, mut seen) = (Vec::new(), HashSet::new());
        while let Some(entry) = found.pop() {
            if seen.insert(entry.pid) {
                found.extend(census.children(entry.pid));
                members.extend(entry.is_alive().then(|| entry.clone()));
            }
        }
        members.sort_by_key(|entry| (entry.born, entry.pid));
        Self { members, ..*self }
    }

    /// For a guest that was named just as the job was being ended.
    pub fn admit(&mut self, guest: Option<i32>) {
        self.guest = guest;
    }

    pub fn pids(&self) -> impl Iterator<Item = i32> {
        self.members.iter().map(|entry| entry.pid)
    }

    fn roots(&self) -> impl Iterator<Item = i32> {
        self.guest.into_iter().chain([self.root.as_raw_pid()])
    }

    fn is_root(&self, pid: i32) -> bool {
        self.roots().any(|root| root == pid)
    }

    fn others(&self) -> impl Iterator<Item = &ProcessStat> {
        self.members.iter().filter(|entry| !self.is_root(entry.pid))
    }

    pub fn has_others(&self) -> bool {
        self.others().next().is_some()
    }

    /// Signals all but the worker, parents first: a shell that saw its child die would run its next line.
    pub fn signal_others(&self, signal: Signal) {
        for pid in self.others().filter_map(|entry| Pid::from_raw(entry.pid)) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    pub fn kill_root(&self) {
        // The guest is no child of ours, so its id is its own only while it is seen.
        let guest = self.pids().find(|pid| Some(*pid) == self.guest).and_then(Pid::from_raw);
        for root in guest.into_iter().chain([self.root]) {
            let _ = rustix::process::kill_process(root, Signal::KILL);
        }
    }

    /// For a worker whose agent has died: nobody would enforce its limits, so it ends its job and itself.
    pub fn kill_from_within(mut self) -> ! {
        let began = Instant::now();
        while self.has_others() && began.elapsed() < Duration::from_secs(2) {
            self.signal_others(Signal::KILL);
            std::thread::sleep(Duration::from_millis(10));
            self = self.again(&Census::default());
        }
        os::exit(1)
    }

    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for entry in &self.members {
            let io = fs::read_to_string(format!("/proc/{}/io", entry.pid)).unwrap_or_default();
            let bytes = io.lines().filter(|line| !line.starts_with("sysc"));
            let bytes = bytes.filter_map(|line| line.rsplit(' ').next()?.parse().ok());
            usage.io = bytes.fold(usage.io, u64::wrapping_add);
            usage.cpu += entry.cpu;
            usage.processes += entry.pid as u64 + entry.born;
        }
        usage
    }

    /// Changes when one of its TCP sockets carries something.
    pub fn traffic(&self) -> u64 {
        let inode = |(_, path): (i32, String)| path.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok();
        traffic::carried(&self.pids().flat_map(descriptors).filter_map(inode).collect())
    }

    pub fn in_transaction(&self) -> bool {
        self.others().any(|entry| match fs::read_dir(format!("/proc/{}/fd", entry.pid)) {
            Ok(_) => holds_package_lock(entry.pid),
            Err(_) => PACKAGE_TOOLS.contains(&entry.name.as_str()),
        })
    }

    /// The processes without children, the likeliest culprits first.
    pub fn bottom(&self) -> Vec<i32> {
        let host_of_guest = self.guest.map(|_| self.root.as_raw_pid());
        let parents: HashSet<_> = self.members.iter().map(|entry| entry.parent).chain(host_of_guest).collect();
        // A parent sleeps uninterruptibly until the child that it spawned has got through exec.
        let spawning: HashSet<_> =
            self.members.iter().filter(|entry| entry.state == 'D').map(|entry| entry.parent).collect();
        let is_stuck =
            |entry: &ProcessStat| entry.state == 'T' || (entry.state == 'D' && !spawning.contains(&entry.pid));
        let mut bottom: Vec<_> =
            self.members.iter().filter(|entry| is_stuck(entry) || !parents.contains(&entry.pid)).collect();
        // What has left the session is a daemon, and seldom what the job waits for.
        bottom.sort_by_key(|entry| (!is_stuck(entry), !self.is_root(entry.session), entry.born, entry.pid));
        bottom.into_iter().take(MOST_NAMED).map(|entry| entry.pid).collect()
    }

    pub fn describe(&self, pid: i32, no_log: bool) -> Option<Process> {
        let entry = self.members.iter().find(|entry| entry.pid == pid)?;
        let state = match entry.state {
            'R' => "running",
            'D' => "in uninterruptible sleep",
            'T' => "stopped",
            't' => "stopped by a debugger",
            _ => "sleeping",
        };
        let command = command_line(pid).unwrap_or(entry.name.clone());
        let (under, waiting_on) = (self.ancestors(entry), waiting::describe(pid));
        let process = Process { pid, command, under, state: state.into(), waiting_on };
        Some(if no_log { process.hidden() } else { process })
    }

    fn ancestors(&self, entry: &ProcessStat) -> Vec<String> {
        let parent = |child: &&ProcessStat| self.others().find(|other| other.pid == child.parent);
        let line = std::iter::successors(parent(&entry), parent).take(self.members.len());
        let mut names: Vec<_> =
            line.map(|entry| entry.name.clone()).filter(|name| !SHELLS.contains(&name.as_str())).collect();
        names.dedup();
        names.truncate(MOST_ANCESTORS);
        names
    }
}

pub fn all_pids() -> impl Iterator<Item = i32> {
    numbered("/proc")
}

/// The entries of a folder of /proc whose names are numbers.
pub fn numbered(folder: &str) -> impl Iterator<Item = i32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// Where a descriptor leads. Reading the link does not touch the file, which may be on a dead mount.
pub fn descriptor(pid: i32, fd: i32) -> Option<String> {
    Some(fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok()?.to_string_lossy().into())
}

pub fn descriptors(pid: i32) -> impl Iterator<Item = (i32, String)> {
    numbered(&format!("/proc/{pid}/fd")).filter_map(move |fd| Some((fd, descriptor(pid, fd)?)))
}

/// Of a process that may be somebody else's, only the name: its arguments may hold their secrets.
pub fn name_and_pid(pid: i32) -> String {
    read_entry(pid).map_or_else(|| format!("pid {pid}"), |entry| format!("{} (pid {pid})", entry.name))
}

fn holds_package_lock(pid: i32) -> bool {
    descriptors(pid).any(|(fd, path)| {
        let is_locked =
            || fs::read_to_string(format!("/proc/{pid}/fdinfo/{fd}")).is_ok_and(|info| info.contains(" WRITE "));
        path.ends_with(PACMAN_LOCK) || (PACKAGE_LOCKS.iter().any(|lock| path.ends_with(lock)) && is_locked())
    })
}

pub fn command_line(pid: i32) -> Option<String> {
    let raw = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let text = String::from_utf8_lossy(&raw[..raw.len().min(LONGEST_COMMAND)]).replace('\0', " ");
    Some(text.trim_end().to_owned()).filter(|text| !text.is_empty())
}
