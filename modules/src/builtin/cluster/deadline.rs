//! A module's own `timeout`, which all of its calls and waits share.

use std::time::{Duration, Instant};

use crate::module::{Args, Context, Failure, Result};

/// What one request may take around the deadline: the last look is the one that explains the failure.
const LAST_LOOK: Duration = Duration::from_secs(10);
/// For all of those together. Less than the room that the default limits leave after a stated wait.
const OVERTIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct Deadline {
    started: Instant,
    pub allowed: Duration,
    overtime: Duration,
}

impl Deadline {
    pub fn of(args: &Args) -> Result<Self> {
        if args.int("timeout").is_some_and(|seconds| seconds < 0) {
            return Err(Failure::new("timeout cannot be negative"));
        }
        Ok(Self::after(args.seconds("timeout")))
    }

    pub fn after(allowed: Duration) -> Self {
        Self { started: Instant::now(), allowed, overtime: OVERTIME }
    }

    /// For work that has nothing to explain afterwards.
    pub fn strict(self) -> Self {
        Self { overtime: Duration::ZERO, ..self }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn left(&self) -> Duration {
        self.allowed.saturating_sub(self.elapsed())
    }

    pub fn has_passed(&self) -> bool {
        self.left().is_zero()
    }

    /// How long a request that starts now may take.
    pub fn for_request(&self) -> Duration {
        self.left().max(LAST_LOOK).min((self.allowed + self.overtime).saturating_sub(self.elapsed()))
    }

    /// Between two looks: short at first, then easy on the API server.
    pub fn pause(&self, context: &Context) -> Result<()> {
        let pause = (self.elapsed() / 10).clamp(Duration::from_millis(500), Duration::from_secs(5));
        std::thread::sleep(pause.min(self.left()));
        context.go_on()
    }
}
