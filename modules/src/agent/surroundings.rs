//! What a job could leave behind in its worker. A worker takes another job only if that would meet none of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use rustix::fs::Mode;

use crate::module::{Helper, scraps};
use crate::process::{census, os, tree};

pub struct Surroundings {
    environment: BTreeMap<OsString, OsString>,
    folder: Option<PathBuf>,
    umask: Mode,
}

impl Surroundings {
    pub fn note() -> Self {
        Self { environment: std::env::vars_os().collect(), folder: std::env::current_dir().ok(), umask: umask() }
    }

    /// Says whether all is now as it was noted, with no process left but `helpers`.
    pub fn restore(&self, helpers: &[Helper]) -> bool {
        while os::reap_own().is_some() {}
        let is_helper = |pid: &i32| helpers.iter().any(|helper| helper.child() == Some(*pid));
        let is_as_it_was = has_one_thread()
            && census::children(os::own_pid().as_raw_pid()).is_some_and(|children| children.iter().all(is_helper))
            && std::env::current_dir().is_ok_and(|folder| Some(folder) == self.folder)
            && umask() == self.umask;
        if is_as_it_was {
            os::set_environment(&self.environment);
            scraps::forget_all();
        }
        is_as_it_was
    }
}

/// A thread that has just been joined is listed for a moment longer.
fn has_one_thread() -> bool {
    (0..4).any(|turn| {
        std::thread::sleep(Duration::from_micros(50) * turn);
        tree::numbered("/proc/self/task").count() == 1
    })
}

fn umask() -> Mode {
    let mask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(mask);
    mask
}
