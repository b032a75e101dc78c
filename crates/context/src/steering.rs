//! What an operator can tell a run that is under way, and what it answers.

use std::time::Duration;

use fleetplay_value::Text;
use fleetplay_wire::Sighting;
use serde::{Deserialize, Serialize};

use crate::event::Who;
pub use crate::event::{Action, Point, Steered};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    pub action: Action,
    /// A pattern.
    pub hosts: Option<String>,
    /// The id of the task that the hosts must still be in.
    pub task: Option<u64>,
    pub time: Option<Duration>,
    pub after: Option<Point>,
    pub is_forced: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Course {
    #[default]
    Go,
    Pause(Point),
    Stop(Point),
}

/// The answer to `Action::Status`.
pub struct Standing {
    pub play: String,
    pub course: Course,
    pub hosts: Vec<HostStanding>,
}

pub struct HostStanding {
    pub host: Text,
    pub state: HostStage,
    pub work: Option<Work>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HostStage {
    Held,
    Running,
    /// In the batch, and between tasks.
    Waiting,
    Failed,
    Unreachable,
    /// In an earlier batch of the play.
    Done,
    NotStarted,
}

/// A host's task at this moment.
pub struct Work {
    pub who: Who,
    pub elapsed: Duration,
    /// Follows "waiting for".
    pub waiting_for: Option<String>,
    pub sighting: Sighting,
}
