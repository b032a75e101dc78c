//! The lines of `resume.jsonl`. This is a stored format: tests/it/resume/v*.jsonl must always open.

use std::collections::{BTreeMap, BTreeSet};

use fleetplay_model::Task;
use fleetplay_transport::Ticket;
use fleetplay_wire::ModuleName;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Command;

pub const VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    /// Of the run, and of each resumption.
    Start(Start),
    /// What the run is for. The latest counts.
    Fleet(Fleet),
    /// The variables of the environment that templates have read, each with a digest of its value. The latest counts.
    Environment(BTreeMap<String, String>),
    Sent(Intent),
    /// An action plugin has begun, which may act without any job.
    Began(Spot),
    /// The job was spared at a limit, and runs on with nobody to take its result.
    LeftRunning(Spot),
    /// The job that was sent has ended, and is to be tried again.
    Settled(Spot),
    Done(Record),
    /// The host turned to a `rescue`, or is out if `fatal`.
    Failed {
        host: String,
        play: u32,
        fatal: bool,
        gives_up: bool,
    },
    /// The host's failure was forgiven.
    Cleared(String),
    /// The fingerprint of a task whose change was accepted.
    Mended(String),
    /// `cut`: hosts may have stopped without failing.
    End {
        cut: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub version: u32,
    pub command: Command,
    pub seed: u64,
    /// Names the controller's boot.
    pub boot: Option<String>,
    /// Who ran it on the controller.
    #[serde(default)]
    pub user: Option<String>,
    /// Of the git repository that the run's folder lies in.
    #[serde(default)]
    pub commit: Option<String>,
}

/// The inventory, before any task has added to it.
#[derive(Serialize, Deserialize)]
pub struct Fleet {
    pub sources: Vec<String>,
    /// Those within the run's `--limit`.
    pub hosts: BTreeSet<String>,
    pub others: BTreeSet<String>,
    /// As far as the inventory sources state them.
    #[serde(default)]
    pub addresses: Option<BTreeMap<String, String>>,
}

/// A task or loop item on a host, named so that it is still found after the task has been mended.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot {
    pub host: String,
    /// Counts through the run.
    pub play: u32,
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
}

impl Spot {
    pub fn new(host: &str, play: u32, task: &Task, item: Option<&str>) -> Self {
        Self { host: host.into(), play, title: task.written_title(), item: item.map(Into::into) }
    }

    /// Whether `other` is this, or an item of this task.
    pub fn covers(&self, other: &Self) -> bool {
        self.play == other.play && self.title == other.title && (self.item.is_none() || self.item == other.item)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Intent {
    pub at: Spot,
    pub fingerprint: String,
    pub module: ModuleName,
    /// No other job of the same attempt came before it.
    pub first: bool,
    pub ticket: Ticket,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub at: Spot,
    pub fingerprint: String,
    /// A digest of the items of the includes that the task lies in, unless they are secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
    /// Whole only if a later task can read it.
    pub result: Json,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<StoredEffect>,
    /// Fields of the result that were left out as secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// It failed, and that counted.
    #[serde(default, skip_serializing_if = "is_false")]
    pub failed: bool,
    /// Its values were not kept, and it changes no host, so it simply runs again.
    #[serde(default, skip_serializing_if = "is_false")]
    pub again: bool,
    /// The position among the host's records of one that this run made anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredEffect {
    Facts { values: Json, delegate: Option<String> },
    Variables { values: Json, delegate: Option<String> },
    Withheld { names: Vec<String>, delegate: Option<String> },
    Notify(String),
    Group { name: String, parents: Vec<String> },
    Stats(Json),
}

fn is_false(flag: &bool) -> bool {
    !flag
}
