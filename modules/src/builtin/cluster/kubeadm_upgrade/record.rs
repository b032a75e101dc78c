//! Whether an upgrade to a version was started here, and whether it finished.
//!
//! kubeadm leaves no sign of either: its last phases come after the manifests change, and on a worker it changes
//! nothing that has a version. The record is an empty file in the kubelet's folder, which `kubeadm reset` clears.

use std::fs;
use std::path::PathBuf;

use super::super::Version;
use crate::builtin::files::turn::Turn;
use crate::module::{Args, Context, Failure, Result};

pub struct Record {
    folder: PathBuf,
    version: Version,
}

impl Record {
    pub fn of(args: &Args, version: Version) -> Self {
        Self { folder: super::root(args).join("var/lib/kubelet"), version }
    }

    pub fn take_turn(&self, context: &Context) -> Result<Turn> {
        Turn::at(context, &self.folder.join("fleetplay-upgrade"))
    }

    pub fn is_unfinished(&self) -> bool {
        self.file("started").exists()
    }

    pub fn is_finished(&self) -> bool {
        self.file("finished").exists()
    }

    pub fn start(&self) -> Result<()> {
        let written = fs::create_dir_all(&self.folder).and_then(|()| fs::write(self.file("started"), ""));
        written.map_err(Failure::during(format!("kubeadm needs root: cannot write in {}", self.folder.display())))
    }

    pub fn finish(&self) -> Result<()> {
        fs::rename(self.file("started"), self.file("finished")).map_err(Failure::during(format!(
            "kubeadm succeeded, but {} was not renamed",
            self.file("started").display()
        )))
    }

    fn file(&self, state: &str) -> PathBuf {
        self.folder.join(format!("fleetplay-upgrade-{}.{state}", self.version))
    }
}
