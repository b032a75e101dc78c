//! What a job could leave behind in its worker. A worker takes another job only if that would meet none of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};

use crate::module::{Helper, scraps};
use crate::process::{census, os, tree};

/// In kilobytes. The allocator does not give back what a large job has taken.
const MOST_MEMORY: libc::c_long = 16 << 10;

pub struct Surroundings {
    environment: BTreeMap<OsString, OsString>,
    settings: Vec<File>,
    inherited: Inherited,
}

/// What a module, or a command that acts on its parent, can change for all later children.
#[derive(PartialEq)]
struct Inherited {
    folder: Option<PathBuf>,
    umask: u32,
    priority: Option<i32>,
    settings: Vec<u8>,
}

impl Surroundings {
    pub fn note() -> Self {
        let open = |name| File::open(format!("/proc/self/{name}")).ok();
        let settings: Vec<_> = ["limits", "oom_score_adj", "cgroup"].into_iter().filter_map(open).collect();
        Self { environment: std::env::vars_os().collect(), inherited: Inherited::now(&settings), settings }
    }

    /// Says whether all is now as it was noted, with no process left but `helpers`.
    pub fn restore(&self, helpers: &[Helper]) -> bool {
        while os::reap_own().is_some() {}
        let is_as_it_was = has_one_thread()
            && has_no_daemon(helpers)
            && getrusage(UsageWho::RUSAGE_SELF).is_ok_and(|usage| usage.max_rss() <= MOST_MEMORY)
            && Inherited::now(&self.settings) == self.inherited;
        if is_as_it_was {
            os::set_environment(&self.environment);
            scraps::forget_all();
        }
        is_as_it_was
    }
}

impl Inherited {
    fn now(files: &[File]) -> Self {
        let (mut settings, mut text) = (Vec::new(), [0; 4096]);
        for file in files {
            let length = file.read_at(&mut text, 0).unwrap_or_default();
            settings.extend_from_slice(&text[..length]);
        }
        let priority = rustix::process::getpriority_process(None).ok();
        Self { folder: std::env::current_dir().ok(), umask: os::umask(), priority, settings }
    }
}

/// One would be ended with a later job.
fn has_no_daemon(helpers: &[Helper]) -> bool {
    let is_helper = |pid: &i32| helpers.iter().any(|helper| helper.pid() == Some(*pid));
    let keepers = helpers.iter().filter(|helper| !helper.is_program()).filter_map(Helper::pid);
    let mut parents = keepers.chain([os::own_pid().as_raw_pid()]);
    parents.all(|parent| census::children(parent).is_some_and(|children| children.iter().all(is_helper)))
}

/// A thread that has just been joined is listed for a moment longer.
fn has_one_thread() -> bool {
    (0..4).any(|turn| {
        std::thread::sleep(Duration::from_micros(50) * turn);
        tree::numbered("/proc/self/task").count() == 1
    })
}
