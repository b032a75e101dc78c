//! What the earlier tasks of a plan would have done to a host. The controller keeps it, and sends it with each job.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Json;

/// The field of a result that holds the job's `Foreseen`.
pub const FORESEEN: &str = "_ansible_foreseen";

/// Of the `Step::Named` that stands for a file's backup.
pub const BACKUP_ENDING: &str = ".*~";

/// With the name of the task that it comes from.
pub type Forecast = Vec<(String, Step)>;

/// Paths are absolute, and lead through no link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    File(String, Node),
    /// With all that is below it.
    Removed(String),
    /// A line of `passwd`, `shadow` or `group`, or its removal.
    Account {
        database: String,
        name: String,
        line: Option<String>,
    },
    /// Without a version, it goes.
    Package {
        name: String,
        version: Option<String>,
        is_purged: bool,
    },
    /// Whether a service is `running`, `enabled` or `masked`.
    Service {
        name: String,
        property: String,
        holds: bool,
    },
    /// What is on offer to the package manager is renewed.
    PackageLists,
    /// Packages come that cannot be listed.
    UnknownPackages,
    /// A task that was not simulated may have changed something.
    Unsimulated,
    /// Such a task has this word in its arguments, so a path, account, service or package of that name is in doubt.
    Named(String),
    /// The file gets another name, or is that name. A forecast has no shared inodes, so it stays in doubt until it goes.
    HardLinked(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub body: Body,
    /// `None` if it cannot be known.
    pub mode: Option<u32>,
    pub owner: Id,
    pub group: Id,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Body {
    /// Only the attributes change.
    AsItIs,
    Folder,
    Link(String),
    File {
        size: u64,
        sha1: String,
        text: FileText,
    },
    UnknownFile,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FileText {
    Here(String),
    /// The controller has it, and sends the job again if it turns out to be read.
    Withheld,
    /// It is binary or large.
    NotKept,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Id {
    Number(u32),
    /// Of an account that is yet to come.
    Name(String),
    Unknown,
}

/// What one job adds to a forecast, and how far its result can be trusted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Foreseen {
    pub steps: Vec<Step>,
    /// Why the run may come out otherwise, in words that follow "depends on".
    pub doubt: Option<String>,
    /// It took a file for new that an earlier task may bring, so its diff may start from the wrong side.
    pub presumes_new: bool,
    /// How kinds, modes, owners and links change, as a result's `diff` has it.
    pub diffs: Vec<Json>,
    pub needs_text: bool,
    /// The paths that it looked at. `None` if it listed a folder.
    pub paths: Option<Vec<String>>,
    /// The files whose content it read.
    pub read: BTreeSet<String>,
    /// Its content comes out of a vault.
    pub is_secret: bool,
}

impl Step {
    /// Whether it may bring files, accounts and services that the forecast does not list.
    pub fn is_open_ended(&self) -> bool {
        *self == Self::Unsimulated || self.installs()
    }

    pub fn installs(&self) -> bool {
        matches!(self, Self::UnknownPackages | Self::Package { version: Some(_), .. })
    }
}
