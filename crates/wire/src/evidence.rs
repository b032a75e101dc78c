//! What a running job is doing, as far as the host can tell.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub elapsed: Duration,
    /// Since the last output, CPU or I/O anywhere in the job's tree.
    pub idle: Duration,
    /// The processes at the bottom of the tree.
    pub stuck_on: Vec<Process>,
    pub last_output: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub command: String,
    /// The names of the task's programs that it runs under, the nearest first, without plain shells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub under: Vec<String>,
    /// In words: "sleeping", "stopped".
    pub state: String,
    /// In words that follow "waiting on": "the lock on /x, held by apt-get (pid 7)".
    pub waiting_on: Option<String>,
}

impl Process {
    /// What `no_log` leaves of it.
    pub fn hidden(self) -> Self {
        let Self { pid, state, command: _, under: _, waiting_on: _ } = self;
        Self { pid, state, command: "a process hidden by no_log".into(), under: Vec::new(), waiting_on: None }
    }
}

/// What the operator does to a running job. The default only looks at it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Steer {
    /// Is added to each of its limits.
    pub more_time: Duration,
    /// From now on, a `Cancel` ends a transaction too.
    pub may_end_transaction: bool,
}

/// A job at this moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sighting {
    /// `None` if it has not started, or has ended.
    pub evidence: Option<Evidence>,
    pub in_transaction: bool,
    /// Until its nearest limit, if nothing more happens.
    pub time_left: Option<Duration>,
}
