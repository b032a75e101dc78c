//! What the tests share: a project in a temporary folder, the binary run under a deadline, hosts, and Ansible.

mod converge;
mod dice;
pub mod harness;
mod invocation;
mod lab;
mod project;
mod ran;

use std::path::PathBuf;

pub use dice::Dice;
pub use harness::lacking;
pub use invocation::{Invocation, Running};
pub use lab::{Lab, LabOptions};
pub use project::Project;
pub use ran::Ran;

pub const FLEETPLAY: &str = env!("CARGO_BIN_EXE_fleetplay");

/// A file of this repository.
pub fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Where tests/run installs things.
pub fn cache() -> PathBuf {
    std::env::var_os("FLEETPLAY_TEST_CACHE").map_or_else(|| home().join(".cache/fleetplay-tests"), PathBuf::from)
}

/// The home in which OpenSSH looks, whatever `$HOME` says.
fn home() -> PathBuf {
    nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten().map_or("/".into(), |user| user.dir)
}

/// The real ansible-core. Once it is installed, every run finds it, and the collections, through its environment.
pub struct Oracle {
    pub python: PathBuf,
    pub collections: PathBuf,
}

impl Oracle {
    fn installed() -> Option<Self> {
        let oracle = Self { python: cache().join("venv/bin/python"), collections: cache().join("collections") };
        oracle.program("ansible-playbook").exists().then_some(oracle)
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.python.with_file_name(name)
    }
}

pub fn oracle() -> Option<Oracle> {
    Oracle::installed().or_else(|| lacking("ansible-core, which tests/run installs"))
}
