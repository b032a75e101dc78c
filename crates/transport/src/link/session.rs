//! What the controller knows of one agent: which jobs it waits for, and which of them the agent has.
//! It does no I/O. The rule that it keeps: a job is sent again only if the agent vouches that it never started.

use std::collections::BTreeMap;
use std::time::Duration;

use fleetplay_context::{TaskLimits, Wait};
use fleetplay_wire::{Frame, FrameKind, Garbled, Hello, Outbox, Sighting, Steer, Want, Welcome};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::{Level, Span};

use super::{Cause, Ticket, Unreachable};

/// The source, in the debug log, of what agents say.
const AGENT_LOG: &str = "fleetplay_agent";
/// A break that heals faster is not worth a word.
const FIRST_NOTICE: Duration = Duration::from_secs(2);

/// From a job to the session.
pub enum Order {
    /// Ids must arrive in order.
    Start {
        start: Frame,
        reconnect: Option<Duration>,
        news: UnboundedSender<News>,
        span: Span,
    },
    Acknowledge(u64, u64),
    /// With the number of the line on which it was asked for. A new line asks again.
    Answer(Frame, u64),
    Steer(u64, Steer, oneshot::Sender<Sighting>),
    Cancel(u64),
    /// Nobody waits for the job any more.
    Forget(u64),
    Close,
}

/// From the session to a job.
pub enum News {
    /// With its place in the job's count.
    Frame(Frame, u64),
    Wanted(Want, u64),
    Waiting(String, Duration),
    Lost(Unreachable),
}

struct OpenJob {
    /// Kept until the agent is known to have it.
    start: Option<Frame>,
    sent: bool,
    /// Another controller was to send it, and may not have got that far.
    inherited: bool,
    cancelled: bool,
    received: u64,
    reconnect: Duration,
    news: UnboundedSender<News>,
    /// Where the agent's log of it belongs.
    span: Span,
    /// Gives the notices of its present wait for a line.
    waiting: Option<Wait<'static>>,
    /// Who waits for a `Sighting`.
    onlookers: Vec<oneshot::Sender<Sighting>>,
}

/// From the loss of a line until an agent answers on another.
struct Outage {
    since: Instant,
    cause: String,
    /// Why the latest attempt to mend it failed.
    refusal: Option<Unreachable>,
}

pub struct Session {
    pub name: String,
    key: [u8; 32],
    jobs: BTreeMap<u64, OpenJob>,
    unsent_from: u64,
    line: u64,
    outage: Option<Outage>,
    pub outbox: Outbox,
    /// Acknowledgements of results. They travel with whatever is sent next, which saves a packet per task.
    receipts: Vec<Frame>,
    pub closing: bool,
}

impl Session {
    pub fn new() -> Self {
        Self {
            name: hex::encode(rand::random::<[u8; 12]>()),
            key: rand::random(),
            jobs: BTreeMap::new(),
            unsent_from: 1,
            line: 0,
            outage: None,
            outbox: Outbox::default(),
            receipts: Vec::new(),
            closing: false,
        }
    }

    /// The session of a controller that is gone. It begins without a line, and takes no new jobs.
    pub fn inherited(ticket: &Ticket) -> Self {
        let mut session = Self { name: ticket.session.clone(), key: ticket.key, unsent_from: u64::MAX, ..Self::new() };
        session.lose_line("the run that sent the task has ended".into());
        session
    }

    pub fn inherit(&mut self, id: u64, reconnect: Duration, news: UnboundedSender<News>) {
        self.jobs.insert(id, OpenJob { sent: true, inherited: true, ..OpenJob::new(None, reconnect, news) });
    }

    /// For the job before the first.
    pub fn ticket(&self) -> Ticket {
        Ticket { session: self.name.clone(), key: self.key, job: 0 }
    }

    pub fn has_jobs(&self) -> bool {
        !self.jobs.is_empty()
    }

    pub fn is_down(&self) -> bool {
        self.outage.is_some()
    }

    pub fn greet(&mut self, beat: Duration, silence_limit: Option<Duration>) {
        self.line += 1;
        self.outbox = Outbox::default();
        self.receipts.clear();
        let waiting = self.jobs.iter().map(|(id, job)| (*id, job.received)).collect();
        let log = tracing::enabled!(target: AGENT_LOG, Level::DEBUG);
        let hello = Hello { log, key: self.key, beat, silence_limit, waiting, unsent_from: self.unsent_from };
        self.outbox.push(&Frame::new(FrameKind::Hello, 0).with_json(&hello));
    }

    /// During an outage there is nobody to tell, and the next greeting says all that matters.
    pub fn send(&mut self, frame: &Frame) {
        if !self.is_down() {
            for receipt in self.receipts.drain(..) {
                self.outbox.push(&receipt);
            }
            self.outbox.push(frame);
        }
    }

    pub fn obey(&mut self, order: Order) {
        match order {
            Order::Start { start, reconnect, news, span } => {
                let id = start.job;
                self.jobs
                    .insert(id, OpenJob { span, ..OpenJob::new(Some(start), reconnect.unwrap_or_default(), news) });
                if let Some(outage) = &mut self.outage {
                    // However old the outage is, a new job gets one attempt.
                    outage.refusal = None;
                } else {
                    self.launch(id);
                }
            }
            Order::Acknowledge(id, count) => self.send(&Frame::new(FrameKind::Ack, id).with_number(count)),
            Order::Answer(frame, line) if line == self.line => self.send(&frame),
            Order::Answer(..) => {}
            Order::Steer(id, steer, onlooker) => {
                if let Some(job) = self.jobs.get_mut(&id) {
                    job.onlookers.push(onlooker);
                    self.send(&Frame::new(FrameKind::Steer, id).with_json(&steer));
                }
            }
            Order::Cancel(id) => {
                if let Some(job) = self.jobs.get_mut(&id) {
                    job.cancelled = true;
                    self.send(&Frame::new(FrameKind::Cancel, id));
                }
            }
            Order::Forget(id) => {
                if self.jobs.remove(&id).is_some() {
                    self.send(&Frame::new(FrameKind::Cancel, id));
                }
            }
            Order::Close => {
                self.closing = true;
                self.send(&Frame::new(FrameKind::Close, 0));
            }
        }
    }

    fn launch(&mut self, id: u64) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let Some(start) = &job.start else { return };
        job.sent = true;
        job.span.in_scope(|| tracing::debug!("sending"));
        self.unsent_from = self.unsent_from.max(id + 1);
        for receipt in self.receipts.drain(..) {
            self.outbox.push(&receipt);
        }
        self.outbox.push(start);
    }

    pub fn hear(&mut self, frame: Frame) -> Result<(), Garbled> {
        let id = frame.job;
        match (frame.kind, self.jobs.get_mut(&id)) {
            (FrameKind::Welcome, _) if self.outage.is_some() => self.resume(&frame.json()?),
            (FrameKind::Welcome | FrameKind::Beat, _) => {}
            // Neither counted nor acknowledged, and no proof that a job has arrived.
            (FrameKind::Log, job) => {
                let _in_job = job.map(|job| job.span.enter());
                tracing::debug!(target: AGENT_LOG, "{}", String::from_utf8_lossy(&frame.body));
            }
            (FrameKind::Sighting, job) => {
                let sighting: Sighting = frame.json()?;
                for onlooker in job.into_iter().flat_map(|job| job.onlookers.drain(..)) {
                    let _ = onlooker.send(sighting.clone());
                }
            }
            (FrameKind::Want, Some(job)) => drop(job.news.send(News::Wanted(frame.json()?, self.line))),
            (kind, Some(job)) => {
                job.start = None;
                job.received += 1;
                let _ = job.news.send(News::Frame(frame, job.received));
                if kind == FrameKind::End {
                    self.receipts.push(Frame::new(FrameKind::Ack, id).with_number(job.received));
                    self.jobs.remove(&id);
                }
            }
            // The last frames of a job that was forgotten.
            (_, None) => self.send(&Frame::new(FrameKind::Ack, id).with_number(u64::MAX)),
        }
        Ok(())
    }

    fn resume(&mut self, welcome: &Welcome) {
        let cause = self.outage.take().map(|outage| outage.cause).unwrap_or_default();
        for id in welcome.known.keys() {
            if self.jobs.get(id).is_none_or(|job| job.cancelled) {
                self.send(&Frame::new(FrameKind::Cancel, *id));
            }
        }
        for id in self.jobs.keys().copied().collect::<Vec<_>>() {
            let Some(job) = self.jobs.get_mut(&id) else { continue };
            job.waiting = None;
            let is_in_doubt = job.start.is_some() || job.inherited;
            let is_unstarted = is_in_doubt && (!job.sent || id >= welcome.unstarted_from);
            if let Some(forgotten) = welcome.known.get(&id) {
                (job.start, job.inherited, job.received) = (None, false, job.received.max(*forgotten));
            } else if is_unstarted && !job.cancelled && !job.inherited {
                self.launch(id);
            } else if is_unstarted {
                job.sent = false;
                self.give_up(id, &format!("{cause} before the task reached the host"));
            } else {
                self.give_up(id, &format!("{cause}, and the host no longer knows the task; it may have restarted"));
            }
        }
    }

    pub fn lose_line(&mut self, cause: String) {
        match &mut self.outage {
            Some(outage) => outage.refusal = Some(Unreachable::new(cause)),
            None => self.outage = Some(Outage { since: Instant::now(), cause, refusal: None }),
        }
    }

    pub fn note_refusal(&mut self, refusal: Unreachable) {
        if let Some(outage) = &mut self.outage {
            outage.refusal = Some(refusal);
        }
    }

    /// During an outage, tells each job how it stands, and gives up on those whose time is over.
    pub fn review(&mut self) {
        let Some(outage) = &self.outage else { return };
        let mut over = Vec::new();
        for (id, job) in &mut self.jobs {
            let left = job.reconnect.saturating_sub(outage.since.elapsed());
            let is_hopeless = outage.refusal.as_ref().is_some_and(|why| left.is_zero() || why.cause == Cause::Become);
            if job.cancelled || if job.sent { left.is_zero() } else { is_hopeless } {
                over.push(*id);
                continue;
            }
            let (left, latest) = (left.as_secs(), outage.latest());
            job.mention_if_due(format!("the connection to come back, for up to {left}s more ({latest})"));
        }
        let tried = outage.refusal.as_ref().map(|why| format!(" ({})", why.message)).unwrap_or_default();
        let why = format!("{}, and it was not back after {}s{tried}", outage.cause, outage.since.elapsed().as_secs());
        for id in over {
            self.give_up(id, &why);
        }
    }

    fn give_up(&mut self, id: u64, why: &str) {
        let Some(job) = self.jobs.remove(&id) else { return };
        let verdict = if job.sent {
            Unreachable::of(Cause::OutcomeUnknown, format!("outcome unknown: {why}")).with_hint(
                "the task may have run, in whole or in part, and was not sent again: look at the host before you \
                 repeat it. `fleetplay_reconnect` sets how long a lost host is waited for",
            )
        } else {
            self.outage.as_ref().and_then(|outage| outage.refusal.clone()).unwrap_or_else(|| Unreachable::new(why))
        };
        let _ = job.news.send(News::Lost(verdict));
    }
}

impl OpenJob {
    fn new(start: Option<Frame>, reconnect: Duration, news: UnboundedSender<News>) -> Self {
        Self {
            start,
            sent: false,
            inherited: false,
            cancelled: false,
            received: 0,
            reconnect,
            news,
            span: Span::none(),
            waiting: None,
            onlookers: Vec::new(),
        }
    }

    /// The wait has no limit of its own, and cannot be cancelled: `Session::review` decides when a job is given up.
    fn mention_if_due(&mut self, what: String) {
        let wait = self.waiting.get_or_insert_with(|| {
            let news = self.news.clone();
            let notice = move |what: &str, elapsed| drop(news.send(News::Waiting(what.into(), elapsed)));
            Wait::telling(&CancellationToken::new(), "", TaskLimits::only_notice(Some(FIRST_NOTICE)), notice)
        });
        wait.what = what;
        let _ = wait.check();
    }
}

impl Outage {
    fn latest(&self) -> &str {
        self.refusal.as_ref().map_or(&self.cause, |why| &why.message)
    }
}
