//! The work that a thread of the `Supervisor` is doing: one host's task, or the run's own.
//!
//! Code deep inside a render cannot await, and is not told whose it is. It asks here whether it must stop, whether it
//! may have an effect, and for whom it waits. On any other thread there is no activity, and the answers are harmless.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use fleetplay_value::{Error, ErrorKind, Result};
use indexmap::IndexSet;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::event::Who;
use crate::limits::{Extension, GaveUp, TaskLimits};

type SettleLimits = Arc<dyn Fn() -> TaskLimits + Send + Sync>;

pub struct Activity {
    /// `None` for the run's own work.
    who: Option<Who>,
    began: Instant,
    no_log: AtomicBool,
    /// Cancelled when the run is stopped, the operator ends the task, or the work is abandoned.
    pub cancel: CancellationToken,
    pub extension: Extension,
    /// Counts up whenever the work shows that it is not stuck.
    step: AtomicU64,
    is_interrupted: AtomicBool,
    is_abandoned: AtomicBool,
    abandoned: Notify,
    state: Mutex<State>,
}

struct State {
    limits: Option<SettleLimits>,
    stage_started: Instant,
    waiting_for: Option<String>,
    gave_up: Option<GaveUp>,
    effects: Effects,
    is_unrepeatable: bool,
    deprecations: IndexSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effects {
    Allowed,
    Forbidden,
    /// One was asked for while they were forbidden.
    Refused,
}

thread_local! {
    static CURRENT: RefCell<Option<Arc<Activity>>> = const { RefCell::new(None) };
}

impl Activity {
    pub fn new(run: &CancellationToken, who: Option<Who>) -> Arc<Self> {
        let state = State {
            limits: None,
            stage_started: Instant::now(),
            waiting_for: None,
            gave_up: None,
            effects: Effects::Allowed,
            is_unrepeatable: false,
            deprecations: IndexSet::new(),
        };
        let (step, is_interrupted, is_abandoned, abandoned) = Default::default();
        let (cancel, state) = (run.child_token(), state.into());
        let no_log = who.as_ref().is_some_and(|who| who.no_log).into();
        Arc::new(Self {
            who,
            began: Instant::now(),
            no_log,
            cancel,
            extension: Extension::new(),
            step,
            is_interrupted,
            is_abandoned,
            abandoned,
            state,
        })
    }

    pub fn who(&self) -> Option<Who> {
        Some(Who { no_log: self.no_log.load(Relaxed), ..self.who.clone()? })
    }

    /// For when the keyword has been rendered.
    pub fn set_no_log(&self, no_log: bool) {
        self.no_log.store(no_log, Relaxed);
    }

    /// Whether it has made something that is kept nowhere, and that it would not make alike again.
    pub fn is_unrepeatable(&self) -> bool {
        self.state.lock().is_unrepeatable
    }

    /// Starts a stage that has the task's `timeout:` to itself. `settle` is asked only if the stage takes long.
    pub fn begin_stage(&self, settle: impl Fn() -> TaskLimits + Send + Sync + 'static) {
        let mut state = self.state.lock();
        state.limits = Some(Arc::new(settle));
        state.stage_started = Instant::now();
        self.advance_locked(&mut state);
    }

    /// `None` outside a task, and for a lookup in the very variable that states a limit.
    pub fn limits(&self) -> Option<TaskLimits> {
        let (settle, attempt_started) = {
            let state = self.state.lock();
            (state.limits.clone()?, state.stage_started)
        };
        // The task renders its limits again in earnest, so this look at them may have no effect.
        let aside = Self::new(&self.cancel, None);
        aside.forbid_effects();
        let outer = CURRENT.replace(Some(aside));
        let limits = TaskLimits { attempt_started, extension: self.extension.clone(), ..settle() };
        CURRENT.set(outer);
        Some(limits)
    }

    /// Why the work was interrupted, if it was. It may go on from here.
    pub fn take_interruption(&self) -> Option<GaveUp> {
        let mut state = self.state.lock();
        let gave_up = state.gave_up.clone();
        self.advance_locked(&mut state);
        gave_up
    }

    /// From now on, whatever would have an effect fails instead. It is for work whose result may be thrown away.
    pub fn forbid_effects(&self) {
        self.state.lock().effects = Effects::Forbidden;
    }

    /// Says whether the work since `forbid_effects` is sound, which it is if it asked for none.
    pub fn allow_effects(&self) -> bool {
        std::mem::replace(&mut self.state.lock().effects, Effects::Allowed) != Effects::Refused
    }

    /// What was found deprecated so far.
    pub fn take_deprecations(&self) -> IndexSet<String> {
        std::mem::take(&mut self.state.lock().deprecations)
    }

    /// Makes this the thread's activity while `work` runs.
    pub fn enter(self: &Arc<Self>, work: impl FnOnce()) {
        CURRENT.set(Some(self.clone()));
        work();
        CURRENT.take();
        self.advance();
    }

    pub(crate) fn step(&self) -> u64 {
        self.step.load(Relaxed)
    }

    pub(crate) fn advance(&self) {
        self.advance_locked(&mut self.state.lock());
    }

    fn advance_locked(&self, state: &mut State) {
        self.step.fetch_add(1, Relaxed);
        if !self.is_abandoned.load(Relaxed) {
            state.gave_up = None;
            self.is_interrupted.store(false, Relaxed);
        }
    }

    pub fn waits_for(&self) -> String {
        self.state.lock().waiting_for.clone().unwrap_or_else(|| "its templates and files on the controller".into())
    }

    /// Asks the work to stop, unless it has got past `step`.
    pub(crate) fn interrupt(&self, step: u64, gave_up: GaveUp) {
        let mut state = self.state.lock();
        if self.step() == step {
            state.gave_up = Some(gave_up);
            self.is_interrupted.store(true, Relaxed);
        }
    }

    /// Goes on without the work, unless it has got past `step`. From now on it sends nothing and reports nothing.
    pub(crate) fn abandon(&self, step: u64) {
        let _unmoving = self.state.lock();
        if self.step() == step {
            self.is_abandoned.store(true, Relaxed);
            self.cancel.cancel();
            self.abandoned.notify_one();
        }
    }

    pub(crate) async fn abandoned(&self) -> GaveUp {
        self.abandoned.notified().await;
        self.state.lock().gave_up.clone().expect("only interrupted work is abandoned")
    }
}

fn with<T>(ask: impl FnOnce(&Arc<Activity>) -> T) -> Option<T> {
    CURRENT.with_borrow(|current| current.as_ref().map(ask))
}

pub fn current() -> Option<Arc<Activity>> {
    with(Arc::clone)
}

pub fn who() -> Option<Who> {
    with(|activity| activity.who())?
}

/// When this thread's host began its task. The run's own work lasts through all tasks, so for it that is now.
pub fn task_began() -> Option<Instant> {
    with(|activity| if activity.who.is_some() { activity.began } else { Instant::now() })
}

/// That of this thread's task.
pub fn extension() -> Extension {
    with(|activity| activity.extension.clone()).unwrap_or_default()
}

pub fn is_abandoned() -> bool {
    with(|activity| activity.is_abandoned.load(Relaxed)) == Some(true)
}

/// Cheap enough for every step of a long computation, which must end if this fails.
pub fn check() -> Result<()> {
    match with(|activity| activity.is_interrupted.load(Relaxed)) {
        Some(true) => Err(Error::of(ErrorKind::Interrupted, "interrupted while rendering a template")),
        _ => Ok(()),
    }
}

/// To be asked before a command is run, a file is written or other people's code is called.
pub fn begin_effect() -> Result<()> {
    check()?;
    let refuse = |activity: &Arc<Activity>| {
        let effects = &mut activity.state.lock().effects;
        if *effects == Effects::Forbidden {
            *effects = Effects::Refused;
        }
        *effects == Effects::Refused
    };
    match with(refuse) {
        Some(true) => Err(Error::of(ErrorKind::Interrupted, "it may have an effect, so it waits for its turn")),
        _ => Ok(()),
    }
}

/// For a look at what is also rendered in earnest. `None` if it would have had an effect.
pub fn without_effects<T>(work: impl FnOnce() -> T) -> Option<T> {
    let swap = |new| with(|activity| std::mem::replace(&mut activity.state.lock().effects, new));
    let before = swap(Effects::Forbidden);
    let result = work();
    (swap(before.unwrap_or(Effects::Allowed)) != Some(Effects::Refused)).then_some(result)
}

/// For a piece of the run's own work that belongs to a task, and so has a budget.
pub fn within<T>(limits: TaskLimits, work: impl FnOnce() -> T) -> T {
    let Some(activity) = current() else { return work() };
    activity.begin_stage(move || limits.clone());
    let result = work();
    activity.state.lock().limits = None;
    activity.advance();
    result
}

/// Names `work` in notices. `what` follows "waiting for".
pub fn waiting_for<T>(what: impl FnOnce() -> String, work: impl FnOnce() -> T) -> T {
    let Some(activity) = current() else { return work() };
    let outer = activity.state.lock().waiting_for.replace(what());
    let result = work();
    activity.state.lock().waiting_for = outer;
    result
}

/// See `Activity::is_unrepeatable`.
pub fn note_unrepeatable() {
    with(|activity| activity.state.lock().is_unrepeatable = true);
}

pub(crate) fn note_deprecation(message: &str) {
    with(|activity| activity.state.lock().deprecations.insert(message.into()));
}
