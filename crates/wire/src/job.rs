//! One run of one module, and how it can end.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Evidence, Forecast, Json, ModuleName, Object, Process};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// A name that `builtin::find` knows.
    pub module: ModuleName,
    pub args: Object,
    pub check_mode: bool,
    pub diff: bool,
    /// Nothing that the job prints or runs may be streamed, shown in evidence or kept on disk.
    pub no_log: bool,
    pub environment: Vec<(String, String)>,
    pub limits: Limits,
    pub attachments: Vec<Attachment>,
    /// The task's `async:`, with `poll: 0`. The job is detached and may run for this many seconds; the result is its id.
    pub background: Option<u64>,
    /// The id of a job of the same session that must end before this one starts.
    pub after: Option<u64>,
    /// It is an item of a loop whose items are sent together.
    pub is_batched: bool,
    /// It runs under `become`, so the user's home is no place for anything of ours.
    pub is_become: bool,
    pub login_check: LoginCheck,
    /// Only in a plan, and for a module that `foresees`.
    pub forecast: Option<Forecast>,
}

/// What must be as it was when the agent logged in, or else the job is for a new agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoginCheck {
    #[default]
    None,
    /// What the shell reads for each command.
    Shell,
    /// Also accounts, sudoers, PAM and profiles.
    Accounts,
}

/// From this size on, a pass over a file takes longer than a round trip, so none is made that may not be needed.
pub const LARGE_FILE: u64 = 32 << 20;

/// A file that the controller offers. Small ones travel with the job, others only if the module asks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub size: u64,
    /// A large file comes without: the module asks for it if it turns out to matter.
    pub sha1: Option<String>,
    /// Whether it travels with the job.
    pub inline: bool,
}

/// `None` turns a limit off. The agent enforces them itself, so they hold when the controller is gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    /// The task's `timeout:`.
    pub timeout: Option<Duration>,
    /// How long the job may go without output, CPU or I/O.
    pub stall: Option<Duration>,
    /// What is left of the task's budget.
    pub budget: Option<Duration>,
    /// When a running job is first reported; later reports come at growing intervals.
    pub notice: Option<Duration>,
    /// How long the job outlives its link. Without it, a job ends with its link.
    pub reconnect: Option<Duration>,
    /// Once it has started, it runs on past `reconnect`, to its other limits.
    pub runs_on_alone: bool,
    /// Bytes of each stream that are kept for the result.
    pub capture: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Timeout,
    Stall,
    Budget,
    /// The user stopped the run.
    Cancelled,
    /// The controller stayed away for longer than `reconnect`.
    Orphaned,
}

/// What became of the processes of a job that was cut short.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fate {
    Killed,
    Survived(Vec<Process>),
    /// A package transaction, which only the task's own `timeout:` may interrupt.
    LeftRunning,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum End {
    /// The module's result, in Ansible's fields. It may say `failed`.
    Result(Object),
    /// A result that says `failed`, for a cause that the controller acts on.
    Failure(Object, FailureKind),
    /// The job was not started, since a new login would differ from the agent's. It is for a new agent.
    StaleLogin,
    /// With the output so far.
    CutShort { limit: Limit, evidence: Evidence, fate: Fate, stdout: String, stderr: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// The job has changed nothing, and Ansible's own module can do what this one cannot.
    NeedsPython,
    Missing(Missing),
}

/// What a job needed and did not find. An earlier task may supply it, which matters to a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Missing {
    /// A service or a program.
    Software,
    /// A file, an account, a package on offer, or whatever else.
    Other,
}

/// A program's stream has passed its cap, and its middle is not kept.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Truncation {
    pub stream: Stream,
    pub total: u64,
    /// The cap is `fleetplay_capture`.
    pub is_adjustable: bool,
}

impl fmt::Display for Truncation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.stream == Stream::Stdout { "stdout" } else { "stderr" };
        let advice = if self.is_adjustable { " Raise fleetplay_capture to keep more." } else { "" };
        write!(f, "{name} was truncated: of {} bytes, only the start and end are kept.{advice}", self.total)
    }
}

impl End {
    pub fn add_warnings(&mut self, warnings: impl IntoIterator<Item = String>) {
        let (Self::Result(fields) | Self::Failure(fields, _)) = self else { return };
        for warning in warnings {
            match fields.entry("warnings").or_insert(Json::Array(Vec::new())) {
                Json::Array(all) => all.push(warning.into()),
                other => *other = vec![other.take(), warning.into()].into(),
            }
        }
    }
}
