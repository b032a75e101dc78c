//! One host's task, as far as the operator can see and end it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::activity::Activity;
use fleetplay_context::steering::Work;
use fleetplay_context::{RunContext, Status, Who};
use fleetplay_transport::JobHandle;
use fleetplay_wire::{Sighting, Steer};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::result::{Remains, TaskResult};

/// An agent answers at once, so this is for a slow link.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fail,
    Skip,
    Retry,
}

/// What has come of an order to end a task.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Compliance {
    Whole,
    /// The verdict counts, though some processes could not be killed.
    WithSurvivors,
    /// Something may still be running, so the failure stands in place of the verdict.
    Unsafe,
}

pub struct Running {
    pub who: Who,
    pub activity: Arc<Activity>,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    phase: Phase,
    /// More than one while the items of a loop go together.
    jobs: Vec<JobHandle>,
    waits_for: Option<String>,
    hides_output: bool,
    /// The operator has been told that the host is in this task.
    is_shown: bool,
    /// An order has come in time.
    is_ordered: bool,
}

#[derive(Default)]
enum Phase {
    #[default]
    Working,
    Ordered {
        verdict: Verdict,
        is_forced: bool,
        answer: oneshot::Sender<Compliance>,
    },
    Held {
        verdict: oneshot::Sender<Verdict>,
        remains: Remains,
    },
    Over,
}

impl Running {
    pub fn new(context: &RunContext, who: Who) -> Self {
        let activity = Activity::new(&context.cancel, Some(who.clone()));
        Self { who, activity, started: Instant::now(), state: Mutex::default() }
    }

    pub fn note_job(&self, job: JobHandle, hides_output: bool) {
        let mut state = self.state.lock();
        state.jobs.retain(|job| !job.is_over());
        state.jobs.push(job);
        (state.waits_for, state.hides_output) = (None, hides_output);
    }

    /// `what` follows "waiting for".
    pub fn note_wait(&self, what: Option<&str>) {
        self.state.lock().waits_for = what.map(Into::into);
    }

    pub fn note_shown(&self) {
        self.state.lock().is_shown = true;
    }

    pub fn is_shown(&self) -> bool {
        self.state.lock().is_shown
    }

    pub(super) fn was_missed(&self) -> bool {
        let state = self.state.lock();
        state.is_shown && !state.is_ordered
    }

    pub fn was_ordered(&self) -> bool {
        self.state.lock().is_ordered
    }

    /// For a held task, what is left of it on the host.
    pub fn held(&self) -> Option<Remains> {
        if let Phase::Held { remains, .. } = self.state.lock().phase { Some(remains) } else { None }
    }

    /// Takes effect at once. `None` if the host does not answer.
    pub fn steer(&self, steer: Steer) -> impl Future<Output = Option<Sighting>> + use<> {
        self.activity.extension.add(steer.more_time);
        let answers: Vec<_> = self.state.lock().jobs.iter().map(|job| job.steer(steer)).collect();
        async move {
            let answers = tokio::time::timeout(TIME_TO_ANSWER, futures::future::join_all(answers)).await.ok()?;
            Some(answers.into_iter().flatten().find(|sighting| sighting.evidence.is_some()).unwrap_or_default())
        }
    }

    pub async fn look(&self) -> Work {
        let sighting = self.steer(Steer::default()).await;
        let state = self.state.lock();
        let waiting_for = match (&sighting, &state.phase) {
            (_, Phase::Held { .. }) | (Some(Sighting { evidence: Some(_), .. }), _) => None,
            (None, _) => Some(state.waits_for.clone().unwrap_or("the host, which does not answer".into())),
            (Some(_), _) => Some(state.waits_for.clone().unwrap_or_else(|| self.activity.waits_for())),
        };
        let mut sighting = sighting.unwrap_or_default();
        if let Some(evidence) = sighting.evidence.as_mut().filter(|_| state.hides_output) {
            evidence.last_output = None;
        }
        let who = self.activity.who().unwrap_or_else(|| self.who.clone());
        Work { who, elapsed: self.started.elapsed(), waiting_for, sighting }.censored()
    }

    /// Takes effect at once. The answer is an error if the task was over.
    pub fn order(&self, verdict: Verdict, is_forced: bool) -> oneshot::Receiver<Compliance> {
        let (counts, answer) = oneshot::channel();
        let mut state = self.state.lock();
        match std::mem::replace(&mut state.phase, Phase::Over) {
            Phase::Working => {
                for job in state.jobs.iter().filter(|_| is_forced) {
                    drop(job.steer(Steer { may_end_transaction: true, ..Steer::default() }));
                }
                state.phase = Phase::Ordered { verdict, is_forced, answer: counts };
                self.activity.cancel.cancel();
            }
            Phase::Held { verdict: decided, .. } if !decided.is_closed() => {
                state.is_ordered = true;
                let _ = (decided.send(verdict), counts.send(Compliance::Whole));
            }
            other => state.phase = other,
        }
        answer
    }

    /// No order reaches the work after this. Gives the verdict that takes the place of its result.
    pub fn close(&self, result: &TaskResult) -> Option<Verdict> {
        let mut state = self.state.lock();
        let phase = std::mem::replace(&mut state.phase, Phase::Over);
        let (Phase::Ordered { verdict, is_forced, answer }, true) = (phase, result.is_bad()) else { return None };
        let compliance = match (result.status, result.remains) {
            (Status::Failed, Remains::Nothing) => Compliance::Whole,
            (Status::Failed, Remains::Survivors) if verdict != Verdict::Retry || is_forced => Compliance::WithSurvivors,
            _ => Compliance::Unsafe,
        };
        state.is_ordered = true;
        let _ = answer.send(compliance);
        (compliance != Compliance::Unsafe).then_some(verdict)
    }

    pub(super) fn hold(&self, remains: Remains) -> oneshot::Receiver<Verdict> {
        let (verdict, decided) = oneshot::channel();
        let mut state = self.state.lock();
        (state.phase, state.is_shown) = (Phase::Held { verdict, remains }, true);
        decided
    }
}
