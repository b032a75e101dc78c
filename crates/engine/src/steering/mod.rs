//! What the operator's orders act on: the run's course, and each host's running task.

mod running;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::steering::{Course, Point};
use fleetplay_context::{Event, RunContext, TaskInfo, TaskLimits, Wait, Who};
use fleetplay_value::{Error, Text};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::result::Remains;

pub use running::{Compliance, Running, Verdict};

/// For so long after a task has finished, an order may still be meant for it.
const STILL_IN_MIND: Duration = Duration::from_secs(300);

pub struct Steering {
    context: RunContext,
    course: watch::Sender<Course>,
    /// Its receivers are the `pause` tasks that wait for `continue`.
    consent: watch::Sender<()>,
    /// Of the hosts that walk alone, one at a time says that the run is paused.
    speaker: tokio::sync::Mutex<()>,
    running: Mutex<HashMap<Text, Arc<Running>, foldhash::fast::RandomState>>,
    /// The task that the operator last saw each host in, if that has finished by itself, and when.
    missed: Mutex<HashMap<Text, (Arc<TaskInfo>, Instant)>>,
}

/// Steering reaches the task until this is dropped.
pub struct Listed<'a> {
    steering: &'a Steering,
    pub running: Arc<Running>,
}

impl Steering {
    pub fn new(context: &RunContext) -> Self {
        let (course, consent, speaker, running, missed) = Default::default();
        Self { context: context.clone(), course, consent, speaker, running, missed }
    }

    pub fn course(&self) -> Course {
        *self.course.borrow()
    }

    pub fn set_course(&self, course: Course) {
        self.course.send_replace(course);
    }

    /// For a prompt with no terminal. Says whether the operator has said `continue`, and not `stop`.
    pub async fn consent(&self) -> bool {
        let (mut consent, mut course) = (self.consent.subscribe(), self.course.subscribe());
        self.context.emit(Event::Paused { elapsed: Duration::ZERO });
        tokio::select! {
            biased;
            _ = consent.changed() => true,
            _ = course.wait_for(|course| matches!(course, Course::Stop(_))) => false,
        }
    }

    pub fn give_consent(&self) {
        self.consent.send_replace(());
    }

    pub fn awaits_consent(&self) -> bool {
        self.consent.receiver_count() > 0
    }

    /// Before anything new starts. Says whether it may.
    pub async fn may_pass(&self, point: Point) -> bool {
        let is_paused = |course: &Course| matches!(course, Course::Pause(after) if *after <= point);
        if is_paused(&self.course()) {
            Box::pin(self.sit_out(is_paused)).await;
        }
        if matches!(self.course(), Course::Stop(after) if after <= point) {
            self.context.stop();
        }
        !self.context.is_stopping()
    }

    async fn sit_out(&self, is_paused: impl Fn(&Course) -> bool) {
        let (_speaker, mut course) = (self.speaker.lock().await, self.course.subscribe());
        if !is_paused(&self.course()) || self.context.is_stopping() {
            return;
        }
        let say = |_: &str, elapsed| self.context.emit(Event::Paused { elapsed });
        say("", Duration::ZERO);
        let mut wait = Wait::telling(&self.context.cancel, "the end of the pause", self.patience(), say);
        if let Err(gave_up) = wait.on(async { drop(course.wait_for(|course| !is_paused(course)).await) }).await {
            self.give_up(gave_up.into());
            self.context.stop();
        }
    }

    /// Keeps a failed host until the operator decides. Without a decision, the failure counts.
    pub async fn hold(&self, running: &Running, who: &Who, remains: Remains) -> Verdict {
        let (verdict, mut course) = (running.hold(remains), self.course.subscribe());
        let say = |what: &str, elapsed| self.context.tell_of_link(who, what.into(), elapsed);
        let mut wait = Wait::telling(&self.context.cancel, "the operator, since it has failed", self.patience(), say);
        let decided = wait.on(async {
            tokio::select! {
                Ok(verdict) = verdict => verdict,
                _ = course.wait_for(|course| *course == Course::Stop(Point::Task)) => Verdict::Fail,
            }
        });
        decided.await.unwrap_or_else(|gave_up| {
            self.give_up(Error::from(gave_up).during(&who.host));
            Verdict::Fail
        })
    }

    /// How long the operator is waited for.
    fn patience(&self) -> TaskLimits {
        TaskLimits { stall: None, ..TaskLimits::of_flags(&self.context.settings.limits) }
    }

    fn give_up(&self, why: Error) {
        if !self.context.cancel.is_cancelled() {
            self.context.warn(why);
        }
    }

    pub fn list(&self, running: Running) -> Listed<'_> {
        let running = Arc::new(running);
        self.running.lock().insert(running.who.host.clone(), running.clone());
        Listed { steering: self, running }
    }

    pub fn running(&self, host: &str) -> Option<Arc<Running>> {
        self.running.lock().get(host).cloned()
    }

    /// The task that the operator may believe this host to be in. It is told once.
    pub fn take_missed(&self, host: &str) -> Option<Arc<TaskInfo>> {
        self.missed.lock().remove(host).filter(|(_, ended)| ended.elapsed() < STILL_IN_MIND).map(|(task, _)| task)
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        let Who { host, task, .. } = &self.running.who;
        self.steering.running.lock().remove(host);
        if self.running.was_missed() {
            self.steering.missed.lock().insert(host.clone(), (task.clone(), Instant::now()));
        }
    }
}
