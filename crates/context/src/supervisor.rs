//! Runs the controller's own work under the limits that a job on a host has.
//!
//! Any stretch of work that takes long gets notices. At a limit it is asked to stop, and work that cannot hear that,
//! such as a read from a dead mount, is abandoned together with its thread.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Once};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use fleetplay_value::Error;
use futures::FutureExt;
use tokio::runtime::Handle;

use crate::activity::Activity;
use crate::limits::{GaveUp, TaskLimits};
use crate::run_context::RunContext;
use crate::wait::Wait;
use crate::workers::{self, Poll, Workers};

const LOOK_EVERY: Duration = Duration::from_millis(25);
/// A step that has lasted so long is watched.
const LONG: Duration = Duration::from_millis(100);
/// A thread that computes keeps its place for so long, since more of them would only slow each other.
const COMPUTING: Duration = Duration::from_secs(1);
/// For work that was asked to stop.
const GRACE: Duration = Duration::from_secs(2);

/// Why supervised work has no result.
#[derive(Debug)]
pub enum Lost {
    Abandoned(GaveUp),
    Panicked(Error),
}

impl From<Lost> for Error {
    fn from(lost: Lost) -> Self {
        match lost {
            Lost::Abandoned(gave_up) => gave_up.into(),
            Lost::Panicked(report) => report,
        }
    }
}

/// Its threads end when it is dropped.
pub struct Supervisor(Arc<Workers>);

impl Supervisor {
    /// `io` has the timers and sockets that the work may use.
    pub fn start(context: &RunContext, io: Handle) -> io::Result<Self> {
        keep_panics_of_workers();
        let supervisor = Self(Workers::new(io));
        let (workers, context) = (supervisor.0.clone(), context.clone());
        thread::Builder::new().name("supervisor".into()).spawn(move || {
            while workers.inspect(|poll, stat| look(&context, poll, stat)) {
                sleep(LOOK_EVERY);
            }
        })?;
        Ok(supervisor)
    }

    /// Starts the work at once. Dropping the future drops the work.
    pub fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        activity: Arc<Activity>,
        work: F,
    ) -> impl Future<Output = Result<T, Lost>> + Send + use<T, F> {
        let work = AssertUnwindSafe(work).catch_unwind().map(|ended| ended.map_err(|_| Lost::Panicked(panic_report())));
        let workers = self.0.clone();
        let (runnable, task) = async_task::Builder::new()
            .metadata(activity.clone())
            .spawn(|_| work, move |runnable| workers.push(runnable));
        runnable.schedule();
        async move {
            tokio::select! {
                biased;
                gave_up = activity.abandoned() => Err(Lost::Abandoned(gave_up)),
                ended = task => ended,
            }
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn look(context: &RunContext, poll: &mut Poll, stat: Option<&Arc<Path>>) {
    let now = Instant::now();
    let age = now - *poll.seen.get_or_insert(now);
    poll.is_held_up = poll.is_held_up || age >= COMPUTING || !age.is_zero() && !is_computing(stat);
    let step = poll.activity.step();
    poll.step.take_if(|(seen, ..)| *seen != step);
    let (_, since, is_watched) = poll.step.get_or_insert((step, now, false));
    if !*is_watched && !poll.is_waiting && now - *since >= LONG {
        // On a thread of its own, since settling a task's limits renders variables, which may be stuck too.
        let (context, activity, since, stat) = (context.clone(), poll.activity.clone(), *since, stat.cloned());
        *is_watched = thread::Builder::new().spawn(move || watch(&context, &activity, step, since, stat)).is_ok();
    }
}

fn watch(context: &RunContext, activity: &Activity, step: u64, since: Instant, stat: Option<Arc<Path>>) {
    // A budget is a task's, and the run's own work has none.
    let limits = activity
        .limits()
        .unwrap_or_else(|| TaskLimits { budget: None, ..TaskLimits::of_flags(&context.settings.limits) });
    let mut wait = Wait::new(context, activity.who(), "", limits).watching(activity, since);
    let gave_up = loop {
        if activity.step() != step {
            return;
        }
        if is_computing(stat.as_ref()) {
            wait.note_progress();
        }
        wait.what = activity.waits_for();
        match wait.check() {
            Ok(()) => sleep(LOOK_EVERY),
            Err(gave_up) => break gave_up,
        }
    };
    activity.interrupt(step, gave_up);
    sleep(GRACE);
    activity.abandon(step);
}

/// Whether the thread is on a CPU, or waits for nothing but one.
fn is_computing(stat: Option<&Arc<Path>>) -> bool {
    let stat = stat.and_then(|stat| std::fs::read_to_string(stat).ok());
    stat.is_some_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('R')))
}

thread_local! {
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// A panic's message may hold a secret, so it goes out as an event, which is masked, and not straight to stderr.
fn keep_panics_of_workers() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match workers::is_worker() {
            true => {
                let place = info.location().map(|place| format!(" at {place}")).unwrap_or_default();
                LAST_PANIC.set(format!("{}{place}", info.payload_as_str().unwrap_or("a panic")));
            }
            false => usual(info),
        }));
    });
}

fn panic_report() -> Error {
    let (version, system, cpu) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    Error::new(format!("a fault in fleetplay {version} ({system}, {cpu}): {}", LAST_PANIC.take()))
        .with_hint("this is a bug: please send this message and the task to fleetplay's maintainers")
}
