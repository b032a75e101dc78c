//! How long a task may take, settled from its keywords, its variables and the flags.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use fleetplay_value::{Error, Result, Value};
use fleetplay_wire::Limit;

use crate::settings::{LimitFlags, parse_duration, parse_size};
use crate::text::duration;

const NOTICE: Duration = Duration::from_secs(30);
const STALL: Duration = Duration::from_secs(30 * 60);
const BUDGET: Duration = Duration::from_secs(6 * 3600);
const RECONNECT: Duration = Duration::from_secs(120);
const CAPTURE: u64 = 16 << 20;
/// Added to a wait that the task states, so that the task's own verdict comes first.
const MARGIN: Duration = Duration::from_secs(60);
/// Beyond any run, and safe to add to a clock.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

/// The waits that a task states. The default limits make room for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatedWaits {
    /// In one attempt.
    pub once: Duration,
    /// Over all attempts and items.
    pub in_all: Duration,
}

/// The time that the operator has added to each limit of one task on one host.
#[derive(Clone, Debug, Default)]
pub struct Extension {
    /// In milliseconds. `None` for work that cannot be steered.
    total: Option<Arc<AtomicU64>>,
    /// The part of it that the limits already hold.
    counted: Duration,
}

impl Extension {
    pub(crate) fn new() -> Self {
        Self { total: Some(Arc::default()), counted: Duration::ZERO }
    }

    pub fn add(&self, time: Duration) {
        if let Some(total) = &self.total {
            total.fetch_add(time.min(LONGEST).as_millis() as u64, Ordering::Relaxed);
        }
    }

    pub fn get(&self) -> Duration {
        let total = self.total.as_ref().map_or(0, |total| total.load(Ordering::Relaxed));
        Duration::from_millis(total).saturating_sub(self.counted)
    }

    /// Only what is added from now on.
    pub fn hereafter(&self) -> Self {
        Self { total: self.total.clone(), counted: self.counted + self.get() }
    }
}

/// Reads one of a host's variables, rendered.
type Variables<'a> = &'a dyn Fn(&str) -> Result<Option<Value>>;

/// `None` is no limit.
#[derive(Clone, Debug)]
pub struct TaskLimits {
    pub timeout: Option<Duration>,
    pub stall: Option<Duration>,
    pub budget: Option<Duration>,
    pub notice: Option<Duration>,
    pub reconnect: Option<Duration>,
    /// Nobody has said that a task is to be ended when its controller is gone.
    pub runs_on_alone: bool,
    pub capture: Option<u64>,
    pub extension: Extension,
    pub task_started: Instant,
    pub attempt_started: Instant,
}

impl TaskLimits {
    /// For a wait that starts now, where there are no variables.
    pub fn of_flags(flags: &LimitFlags) -> Self {
        let settled = Self::settle(flags, &|_| Ok(None), None, StatedWaits::default(), Instant::now());
        settled.expect("only a variable can be wrong")
    }

    /// Only notices, for a wait that something else bounds.
    pub fn only_notice(notice: Option<Duration>) -> Self {
        let (timeout, stall, budget, reconnect, runs_on_alone, capture) = Default::default();
        let now = Instant::now();
        Self {
            timeout,
            stall,
            budget,
            notice,
            reconnect,
            runs_on_alone,
            capture,
            extension: Extension::default(),
            task_started: now,
            attempt_started: now,
        }
    }

    pub fn settle(
        flags: &LimitFlags,
        variables: Variables,
        timeout: Option<Duration>,
        StatedWaits { once, in_all }: StatedWaits,
        task_started: Instant,
    ) -> Result<Self> {
        let duration = |name: &str, flag: Option<Duration>, default: Duration| -> Result<_> {
            let limit = variable(variables, name, parse_duration)?.or(flag).unwrap_or(default);
            Ok(Some(limit.min(LONGEST)).filter(|limit| !limit.is_zero()))
        };
        let timeout = timeout.filter(|timeout| !timeout.is_zero()).map(|timeout| timeout.min(LONGEST));
        let stall = duration("fleetplay_stall", flags.stall, STALL.max(once.saturating_add(MARGIN)))?;
        let capture = variable(variables, "fleetplay_capture", parse_size)?.or(flags.capture).unwrap_or(CAPTURE);
        Ok(Self {
            stall: if timeout.is_some() { None } else { stall },
            budget: duration("fleetplay_budget", flags.budget, BUDGET.max(in_all.saturating_add(MARGIN)))?,
            notice: duration("fleetplay_notice", flags.notice, NOTICE)?,
            reconnect: duration("fleetplay_reconnect", flags.reconnect, RECONNECT)?,
            runs_on_alone: !flags.ends_orphans
                && flags.reconnect.is_none()
                && variable(variables, "fleetplay_reconnect", parse_duration)?.is_none(),
            capture: Some(capture).filter(|bytes| *bytes > 0),
            extension: Extension::default(),
            attempt_started: Instant::now(),
            timeout,
            task_started,
        })
    }

    pub fn budget_left(&self) -> Option<Duration> {
        self.allowed(Limit::Budget).map(|budget| budget.saturating_sub(self.task_started.elapsed()))
    }

    /// The limit that comes first, and the time until it does.
    pub fn nearest(&self) -> Option<(Limit, Duration)> {
        let left = self.left();
        let limits = [(Limit::Timeout, left.timeout), (Limit::Budget, left.budget)];
        limits.into_iter().filter_map(|(limit, left)| Some((limit, left?))).min_by_key(|(_, left)| *left)
    }

    /// For a job that starts now.
    pub fn left(&self) -> fleetplay_wire::Limits {
        fleetplay_wire::Limits {
            timeout: self.allowed(Limit::Timeout).map(|timeout| timeout.saturating_sub(self.attempt_started.elapsed())),
            budget: self.budget_left(),
            stall: self.allowed(Limit::Stall),
            notice: self.notice,
            reconnect: self.reconnect,
            runs_on_alone: self.runs_on_alone,
            capture: self.capture,
        }
    }

    pub fn allowed(&self, limit: Limit) -> Option<Duration> {
        let extended = |time: Option<Duration>| Some(time? + self.extension.get());
        match limit {
            Limit::Timeout => extended(self.timeout),
            Limit::Stall => extended(self.stall),
            Limit::Budget => extended(self.budget),
            Limit::Orphaned => self.reconnect,
            Limit::Cancelled => None,
        }
    }
}

fn variable<T>(variables: Variables, name: &str, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
    let Some(value) = variables(name)?.filter(|value| !value.is_null()) else { return Ok(None) };
    parse(&value.to_string()).map(Some).map_err(|error| error.during(name).at(value.origin()))
}

/// Why a wait ended without what it waited for.
#[derive(Clone, Debug)]
pub struct GaveUp {
    pub what: String,
    pub limit: Limit,
    /// Zero if the run was stopped.
    pub allowed: Duration,
}

impl GaveUp {
    pub fn reason(&self) -> String {
        let allowed = duration(self.allowed);
        match self.limit {
            Limit::Stall => format!("it printed nothing for {allowed} (--stall)"),
            Limit::Timeout => format!("it ran for {allowed} (timeout:)"),
            Limit::Budget => format!("it ran for {allowed} (--budget)"),
            Limit::Cancelled | Limit::Orphaned => "the run was stopped".to_owned(),
        }
    }
}

impl From<GaveUp> for Error {
    fn from(gave_up: GaveUp) -> Self {
        Self::new(format!("gave up waiting for {}: {}", gave_up.what, gave_up.reason()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_runs_on_without_its_controller_unless_somebody_says_otherwise() {
        let runs_on = |flags: LimitFlags, stated: Option<Value>| {
            let variables = |name: &str| Ok(stated.clone().filter(|_| name == "fleetplay_reconnect"));
            let limits = TaskLimits::settle(&flags, &variables, None, StatedWaits::default(), Instant::now());
            limits.unwrap().left().runs_on_alone
        };
        assert!(runs_on(LimitFlags::default(), None));
        assert!(!runs_on(LimitFlags::default(), Some("2m".into())));
        assert!(!runs_on(LimitFlags { reconnect: Some(RECONNECT), ..LimitFlags::default() }, None));
        assert!(!runs_on(LimitFlags { ends_orphans: true, ..LimitFlags::default() }, None));
    }
}
