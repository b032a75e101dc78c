//! The one bounded wait: on its work, the task's limits and cancellation, with a notice when it takes long.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use fleetplay_value::{Error, Result};
use fleetplay_wire::Limit;
use tokio_util::sync::CancellationToken;

use crate::activity::{self, Activity};
use crate::event::{Event, Who};
use crate::limits::{GaveUp, TaskLimits};
use crate::run_context::RunContext;
use crate::text::duration;
use crate::workers::blocking;

const CHECK_EVERY: Duration = Duration::from_millis(20);
/// Notices come at intervals that double, up to this.
const RAREST_NOTICE: Duration = Duration::from_secs(600);

/// Is told what is waited for, and for how long by now.
type Notice<'a> = Box<dyn Fn(&str, Duration) + Send + Sync + 'a>;

pub struct Wait<'a> {
    /// Follows "waiting for".
    pub what: String,
    limits: TaskLimits,
    cancel: CancellationToken,
    notice: Notice<'a>,
    started: Instant,
    last_progress: Instant,
    next_notice: Option<Duration>,
}

impl<'a> Wait<'a> {
    /// Its notices are the task's if there is a `who`, and else warnings.
    pub fn new(context: &RunContext, who: Option<Who>, what: impl Into<String>, limits: TaskLimits) -> Self {
        let run = context.clone();
        // A wait of the run's own may serve every host, so the end of one host's task is not its end.
        let task = who.as_ref().and_then(|_| activity::current());
        Self::telling(task.as_ref().map_or(&context.cancel, |task| &task.cancel), what, limits, move |what, elapsed| {
            match who.clone() {
                Some(who) => run.emit(Event::Waiting { who, what: what.into(), elapsed }),
                None => run.warn(Error::new(format!("still waiting for {what} after {}", duration(elapsed)))),
            }
        })
    }

    /// Within the limits of the task that this thread works for, or else within those of the flags.
    pub fn here(context: &RunContext, what: impl Into<String>) -> Self {
        let limits = activity::current().and_then(|activity| activity.limits());
        let limits = limits.unwrap_or_else(|| TaskLimits::of_flags(&context.settings.limits));
        Self::new(context, activity::who(), what, limits)
    }

    pub fn telling(
        cancel: &CancellationToken,
        what: impl Into<String>,
        limits: TaskLimits,
        notice: impl Fn(&str, Duration) + Send + Sync + 'a,
    ) -> Self {
        let (started, next_notice) = (Instant::now(), limits.notice);
        let (what, cancel, notice) = (what.into(), cancel.clone(), Box::new(notice));
        Self { what, limits, cancel, notice, started, last_progress: started, next_notice }
    }

    /// For another thread's work, which began before anybody looked.
    pub(crate) fn watching(self, activity: &Activity, started: Instant) -> Self {
        Self { started, last_progress: started, cancel: activity.cancel.clone(), ..self }
    }

    /// Whether work that never ends would meet a limit.
    pub fn ends_busy_work(&self) -> bool {
        self.limits.budget.or(self.limits.timeout).is_some()
    }

    pub fn note_progress(&mut self) {
        self.last_progress = Instant::now();
    }

    /// The limit that comes first, and when.
    fn deadline(&self) -> Option<(Limit, Instant)> {
        let TaskLimits { task_started, attempt_started, .. } = self.limits;
        let all =
            [(Limit::Stall, self.last_progress), (Limit::Timeout, attempt_started), (Limit::Budget, task_started)];
        all.into_iter()
            .filter_map(|(limit, from)| Some((limit, from + self.limits.allowed(limit)?)))
            .min_by_key(|(_, due)| *due)
    }

    fn give_up(&self, limit: Limit) -> GaveUp {
        GaveUp { what: self.what.clone(), limit, allowed: self.limits.allowed(limit).unwrap_or_default() }
    }

    /// Gives a notice if one is due. The error is the reason to wait no longer.
    pub fn check(&mut self) -> Result<(), GaveUp> {
        if self.cancel.is_cancelled() {
            return Err(self.give_up(Limit::Cancelled));
        }
        if let Some((limit, due)) = self.deadline()
            && due <= Instant::now()
        {
            return Err(self.give_up(limit));
        }
        let elapsed = self.started.elapsed();
        if self.next_notice.is_some_and(|due| due <= elapsed) {
            self.next_notice = Some(elapsed + elapsed.min(RAREST_NOTICE));
            (self.notice)(&self.what, elapsed);
        }
        Ok(())
    }

    pub async fn on<T>(&mut self, work: impl Future<Output = T>) -> Result<T, GaveUp> {
        let mut work = std::pin::pin!(work);
        loop {
            let notice = self.next_notice.map(|due| self.started + due);
            let due = self.deadline().map(|(_, due)| due).into_iter().chain(notice).min();
            let alarm = async {
                match due {
                    Some(due) => tokio::time::sleep_until(due.into()).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                () = self.cancel.cancelled() => {}
                done = &mut work => return Ok(done),
                () = alarm => {}
            }
            self.check()?;
        }
    }

    /// Blocks, and asks until there is an answer. `ask` is told how long it should take at most.
    pub fn until<T>(&mut self, mut ask: impl FnMut(Duration) -> Option<T>) -> Result<T, GaveUp> {
        blocking(|| {
            loop {
                if let Some(answer) = ask(CHECK_EVERY) {
                    return Ok(answer);
                }
                self.check()?;
            }
        })
    }

    /// Blocks, for work that cannot be interrupted: it gets a thread, which is left behind if we give up.
    pub fn on_thread<T: Send + 'static>(&mut self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().spawn(move || drop(sender.send(work())));
        thread.map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        self.until(|time| match receiver.recv_timeout(time) {
            Ok(result) => Some(result),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(Error::new("the waiting thread crashed"))),
        })?
    }
}
