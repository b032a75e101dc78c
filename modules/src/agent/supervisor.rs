//! The loop that serves one session: frames in, workers forked, deadlines kept, frames out.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use fleetplay_wire::{Frame, FrameKind, Hello, Limit, Welcome};
use rustix::event::{PollFd, PollFlags};
use rustix::process::Pid;

use super::front::Handover;
use super::line::Heard;
use super::log::Log;
use super::login::Login;
use super::queue::{Queue, never_started, stale_login};
use super::running_job::{IdleWorker, RunningJob, Spawned};
use super::saved_results;
use super::spool::Spool;
use super::warm_pythons::WarmPythons;
use super::worker::{self, Order};
use crate::process::census::Census;
use crate::process::os;

/// A new job's output waits this long, so that a quick one's travels in the same packet as its result.
const HOLD: Duration = Duration::from_millis(30);
/// How long a new line may take to say hello.
const HELLO_LIMIT: Duration = Duration::from_secs(120);
/// How long the last frames may take to leave after a `Close`.
const PARTING: Duration = Duration::from_secs(2);

pub struct Supervisor {
    session: String,
    /// `None` once its line is replaced: the forwarded ssh-agent and the PAM session went with that line.
    login: Option<&'static Login>,
    /// The first job that could come to this process. Whether an earlier one ran is not known here.
    first: u64,
    /// Jobs that were left for a new agent. Those that are to follow them must be too.
    refused: BTreeSet<u64>,
    listener: Option<UnixListener>,
    controller: Option<Controller>,
    /// When a controller was last heard.
    heard: Instant,
    key: Option<[u8; 32]>,
    /// See `Welcome`. A supervisor that resumes a session does not know until it has the key to the saved results.
    unstarted_from: Option<u64>,
    /// The longest that any job was to outlive its link.
    reconnect: Duration,
    jobs: BTreeMap<u64, Slot>,
    /// Each of these has a slot in which nothing runs.
    queue: Queue,
    /// It takes the next job, which saves a fork.
    idle: Option<IdleWorker>,
    /// Workers that have given their result and are yet to be reaped.
    departed: Vec<Pid>,
    pythons: WarmPythons,
    closing: bool,
    can_save_results: bool,
    log: Log,
    buffer: Vec<u8>,
}

struct Controller {
    handover: Handover,
    /// The beat and the silence limit of its `Hello`.
    terms: Option<(Duration, Option<Duration>)>,
    spoke: Instant,
}

#[derive(Default)]
struct Slot {
    running: Option<RunningJob>,
    spool: Spool,
    /// Open requests for attachments, and how many of them the present line has been told.
    wants: VecDeque<Frame>,
    wants_told: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Controller,
    Front,
    Listener,
    Worker(u64),
    /// Only a reason to wake: everything is flushed on every turn.
    Room,
}

impl Supervisor {
    pub fn new(
        session: &str,
        resuming: bool,
        login: &'static Login,
        listener: Option<UnixListener>,
        handover: Handover,
    ) -> Self {
        Self {
            session: session.into(),
            login: Some(login),
            first: 1,
            refused: BTreeSet::new(),
            listener,
            controller: Some(Controller { handover, terms: None, spoke: Instant::now() }),
            heard: Instant::now(),
            key: None,
            unstarted_from: (!resuming).then_some(1),
            reconnect: Duration::ZERO,
            jobs: BTreeMap::new(),
            queue: Queue::default(),
            idle: None,
            departed: Vec::new(),
            pythons: WarmPythons::default(),
            closing: false,
            can_save_results: true,
            log: Log::default(),
            buffer: Vec::with_capacity(128 << 10),
        }
    }

    pub fn run(mut self) -> ! {
        saved_results::sweep();
        loop {
            let ready = self.wait();
            for frame in self.listen(&ready) {
                self.obey(frame);
            }
            self.supervise(&ready);
            if let Some(worker) = self.start_due() {
                // Closes the supervisor's descriptors in this copy of it. Unmapping its buffer would only cost time.
                std::mem::take(&mut self.buffer).leak();
                let login = self.login;
                drop(self);
                worker.run(login);
            }
            self.speak();
            // Last, since the frames above came on the line that this replaces.
            if ready.contains(&Source::Listener)
                && let Some(handover) = self.listener.as_ref().and_then(Handover::accept)
            {
                self.lose_line("a new one takes its place");
                self.login = None;
                self.controller = Some(Controller { handover, terms: None, spoke: Instant::now() });
            } else if self.may_leave() {
                self.leave();
            }
        }
    }

    fn wait(&self) -> Vec<Source> {
        let mut watched = Vec::new();
        if let Some(Controller { handover: Handover { line, front }, .. }) = &self.controller {
            watched.push((Source::Controller, line.readable()));
            watched.push((Source::Front, PollFd::new(front, PollFlags::IN)));
            watched.extend(line.writable().map(|entry| (Source::Room, entry)));
        }
        watched.extend(self.listener.as_ref().map(|socket| (Source::Listener, PollFd::new(socket, PollFlags::IN))));
        for (id, slot) in &self.jobs {
            let Some(running) = &slot.running else { continue };
            if !slot.spool.is_choked() {
                watched.extend(running.readable().map(|entry| (Source::Worker(*id), entry)));
            }
            watched.extend(running.writable().map(|entry| (Source::Room, entry)));
        }
        let (sources, mut entries): (Vec<_>, Vec<_>) = watched.into_iter().unzip();
        os::poll(&mut entries, Some(self.next_duty()));
        sources.into_iter().zip(entries).filter(|(_, entry)| !entry.revents().is_empty()).map(|pair| pair.0).collect()
    }

    /// How long there is nothing to do unasked.
    fn next_duty(&self) -> Duration {
        let line = match &self.controller {
            Some(Controller { terms: Some((beat, _)), spoke, .. }) if !self.closing => {
                beat.saturating_sub(spoke.elapsed())
            }
            _ => Duration::from_millis(250),
        };
        let jobs = self.jobs.values().filter_map(|slot| {
            let running = slot.running.as_ref()?;
            let held = if slot.spool.has_waiting() { HOLD.checked_sub(running.age()) } else { None };
            Some(held.unwrap_or(Duration::MAX).min(running.next_duty()))
        });
        jobs.fold(line, Duration::min)
    }

    fn listen(&mut self, ready: &[Source]) -> Vec<Frame> {
        let mut frames = Vec::new();
        let Some(controller) = &mut self.controller else { return frames };
        let heard = match ready.contains(&Source::Controller) {
            true => controller.handover.line.read(&mut self.buffer, &mut frames),
            false => Heard::Nothing,
        };
        if heard == Heard::Something {
            self.heard = Instant::now();
            return frames;
        }
        let silent_too_long = match controller.terms {
            Some((_, silence_limit)) => silence_limit.is_some_and(|limit| self.heard.elapsed() > limit),
            None => controller.spoke.elapsed() > HELLO_LIMIT,
        };
        if heard == Heard::Closed || ready.contains(&Source::Front) || silent_too_long {
            if heard == Heard::Closed && controller.terms.is_some() {
                // A job's time as an orphan counts from here, not from the last beat.
                self.heard = Instant::now();
            }
            self.lose_line(if silent_too_long { "the controller was silent for too long" } else { "it was closed" });
        }
        frames
    }

    fn lose_line(&mut self, why: &str) {
        if self.controller.take().is_some() {
            self.log.note(0, format_args!("line lost: {why}"));
        }
    }

    fn obey(&mut self, frame: Frame) {
        match (frame.kind, self.jobs.get_mut(&frame.job)) {
            (FrameKind::Hello, _) => match frame.json() {
                Ok(hello) => self.greet(&hello),
                Err(_) => self.lose_line("its greeting could not be read"),
            },
            (FrameKind::Start, None) => self.admit(frame),
            (FrameKind::Ack, Some(slot)) => slot.spool.acknowledge(frame.number),
            (FrameKind::Cancel, Some(Slot { running, spool, .. })) => {
                spool.hurry();
                if let Some(running) = running {
                    running.cut_short(Limit::Cancelled);
                }
                for id in self.queue.cancel(frame.job) {
                    self.log.note(id, format_args!("job never started: {:?}", Limit::Cancelled));
                    self.jobs.entry(id).and_modify(|slot| slot.spool.push(never_started(id, Limit::Cancelled)));
                }
            }
            (FrameKind::Piece | FrameKind::Refusal, Some(Slot { running: Some(running), wants, wants_told, .. })) => {
                wants.pop_front();
                *wants_told = wants_told.saturating_sub(1);
                running.pass_on(&frame);
            }
            (FrameKind::Steer, Some(Slot { running, .. })) => {
                let sighting = running.as_mut().zip(frame.json().ok()).map(|(running, steer)| running.steer(steer));
                if let Some(controller) = &mut self.controller {
                    let answer = Frame::new(FrameKind::Sighting, frame.job).with_json(&sighting.unwrap_or_default());
                    controller.handover.line.queue(&answer);
                }
            }
            (FrameKind::Close, _) => self.closing = true,
            _ => {}
        }
    }

    fn greet(&mut self, hello: &Hello) {
        let is_resumed = self.key.is_some() || self.unstarted_from.is_none();
        self.key = Some(hello.key);
        self.log.is_wanted = hello.log;
        if self.unstarted_from.is_none() {
            self.restore(saved_results::take(&self.session, &hello.key));
            self.first = self.unstarted_from.unwrap_or(hello.unsent_from);
        }
        let unstarted_from = *self.unstarted_from.get_or_insert(hello.unsent_from);
        self.jobs.retain(|id, slot| {
            let received = hello.waiting.get(id);
            slot.spool.acknowledge(received.copied().unwrap_or(u64::MAX));
            slot.spool.rewind();
            slot.wants_told = 0;
            if let (None, Some(running)) = (received, &mut slot.running) {
                running.cut_short(Limit::Cancelled);
            }
            received.is_some() || slot.running.is_some()
        });
        let how = if is_resumed { "line resumed" } else { "session started" };
        self.log.note(0, format_args!("{how}: agent pid {}, jobs known: {}", std::process::id(), self.jobs.len()));
        if let Some(controller) = &mut self.controller {
            controller.terms = Some((hello.beat, hello.silence_limit));
            let known = self.jobs.iter().map(|(id, slot)| (*id, slot.spool.acknowledged())).collect();
            let welcome = Welcome { known, unstarted_from };
            controller.handover.line.queue(&Frame::new(FrameKind::Welcome, 0).with_json(&welcome));
        }
    }

    fn admit(&mut self, frame: Frame) {
        let id = frame.job;
        if self.closing || self.unstarted_from.is_none_or(|first| id < first) {
            return;
        }
        self.unstarted_from = Some(id.saturating_add(1));
        let slot = self.jobs.entry(id).or_default();
        match Order::read(frame) {
            Ok(order) => self.queue.add(id, order),
            Err(error) => slot.spool.push(worker::failure(id, format!("the task could not be read: {error}"))),
        }
    }

    /// In the child of a fork, gives the work to do.
    fn start_due(&mut self) -> Option<worker::Worker> {
        let is_alone = self.is_alone();
        while let Some((id, order)) =
            self.queue.next(|id| self.jobs.get(&id).is_some_and(|slot| slot.running.is_some()))
        {
            // Without a slot, a controller has come that does not wait for it.
            let Some(slot) = self.jobs.get_mut(&id) else { continue };
            let reconnect = order.job.limits.reconnect.unwrap_or_default();
            self.reconnect = self.reconnect.max(reconnect);
            if self.closing || is_alone && self.heard.elapsed() >= reconnect {
                let limit = if self.closing { Limit::Cancelled } else { Limit::Orphaned };
                self.log.note(id, format_args!("job never started: {limit:?}"));
                slot.spool.push(never_started(id, limit));
                continue;
            }
            let is_out_of_turn =
                order.job.after.is_some_and(|after| after < self.first || self.refused.contains(&after));
            if self.login.is_none() || is_out_of_turn {
                self.log.note(id, format_args!("job never started: it is for a new agent"));
                self.refused.insert(id);
                slot.spool.push(stale_login(id));
                continue;
            }
            match RunningJob::spawn(id, order, self.idle.take()) {
                Ok(Spawned::Child(worker)) => return Some(worker),
                Ok(Spawned::Parent(running)) => {
                    let (module, worker) = (running.module(), running.worker().as_raw_pid());
                    self.log.note(id, format_args!("job started: {module}, worker pid {worker}"));
                    slot.running = Some(*running);
                }
                Err(error) => slot.spool.push(worker::failure(id, format!("the task could not be started: {error}"))),
            }
        }
        None
    }

    fn is_alone(&self) -> bool {
        self.controller.as_ref().is_none_or(|controller| controller.terms.is_none())
    }

    fn supervise(&mut self, ready: &[Source]) {
        let alone = self.is_alone();
        self.departed.retain(|worker| os::reap(*worker).is_none());
        self.idle.take_if(|worker| os::reap(worker.pid).is_some());
        self.pythons.reap();
        let census = Census::default();
        for (id, slot) in &mut self.jobs {
            let Some(running) = &mut slot.running else { continue };
            if self.closing {
                running.cut_short(Limit::Cancelled);
            } else if alone && running.is_orphaned_after(self.heard.elapsed()) {
                running.cut_short(Limit::Orphaned);
            }
            let frames = running.turn(ready.contains(&Source::Worker(*id)), &mut self.buffer, &census, &mut self.log);
            if frames.last().is_some_and(|frame| frame.kind == FrameKind::End) {
                self.log.note(*id, format_args!("job ended after {} ms", running.age().as_millis()));
                if frames.len() == 1 && frames[0] == stale_login(*id) {
                    self.refused.insert(*id);
                }
                match slot.running.take().map(RunningJob::into_idle_worker) {
                    Some(Ok(worker)) => self.departed.extend(self.idle.replace(worker).map(|other| other.pid)),
                    Some(Err(worker)) => self.departed.push(worker),
                    None => {}
                }
            }
            for frame in frames {
                match (frame.kind, &mut slot.running) {
                    (FrameKind::Want, _) => slot.wants.push_back(frame),
                    (FrameKind::WarmPython, Some(running)) => running.pass_on(&self.pythons.answer(&frame)),
                    (FrameKind::WarmPython, None) => {}
                    _ => slot.spool.push(frame),
                }
            }
        }
        self.jobs.retain(|_, slot| !slot.spool.is_delivered());
    }

    fn speak(&mut self) {
        let Some(Controller { handover: Handover { line, .. }, terms: Some((beat, _)), spoke }) = &mut self.controller
        else {
            return;
        };
        // First, so that the controller still knows a job when it reads that the job has ended.
        if !line.is_backed_up() {
            for frame in self.log.take() {
                line.queue(&frame);
            }
        }
        for slot in self.jobs.values_mut() {
            for want in slot.wants.iter().skip(slot.wants_told) {
                line.queue(want);
            }
            slot.wants_told = slot.wants.len();
            if slot.running.as_ref().is_none_or(|running| running.age() >= HOLD) {
                while let Some(frame) = slot.spool.next_to_send() {
                    line.queue(frame);
                }
            }
        }
        if !line.is_backed_up() && spoke.elapsed() >= *beat {
            line.queue(&Frame::new(FrameKind::Beat, 0));
        }
        if line.is_backed_up() {
            *spoke = Instant::now();
        }
        if line.flush().is_err() {
            self.lose_line("it could not be written to");
        }
    }

    fn may_leave(&mut self) -> bool {
        if self.jobs.values().any(|slot| slot.running.is_some()) {
            return false;
        }
        match &self.controller {
            Some(Controller { handover, .. }) => {
                self.closing && (!handover.line.is_backed_up() || self.heard.elapsed() > PARTING)
            }
            None => self.closing || self.save_results() || self.heard.elapsed() >= self.reconnect,
        }
    }

    /// Whether a controller that returns can do without this process.
    fn save_results(&mut self) -> bool {
        let Some(unstarted_from) = self.unstarted_from else { return true };
        if !std::mem::take(&mut self.can_save_results) {
            return false;
        }
        let mut frames = Vec::new();
        // Without a key nothing was started, and an empty file says so.
        if self.key.is_some() {
            frames.push(Frame::new(FrameKind::Welcome, 0).with_number(unstarted_from));
            frames.extend(std::mem::take(&mut self.jobs).into_iter().flat_map(|(id, slot)| slot.spool.save(id)));
        }
        let left = saved_results::save(&self.session, &self.key.unwrap_or_default(), &frames);
        if !left {
            self.restore(Some(frames));
        }
        left
    }

    fn restore(&mut self, saved: Option<Vec<Frame>>) {
        let Some(frames) = saved else { return };
        self.unstarted_from = match frames.first() {
            None => Some(1),
            Some(first) if first.kind == FrameKind::Welcome && first.job == 0 => Some(first.number),
            Some(_) => return,
        };
        for frame in frames.into_iter().skip(1) {
            self.jobs.entry(frame.job).or_default().spool.restore(frame);
        }
    }

    fn leave(mut self) -> ! {
        self.departed.extend(self.idle.take().map(|worker| worker.pid));
        // Workers first: their keepers are then gone, and a warm Python has reaped them.
        os::reap_soon(self.departed);
        os::reap_soon(self.pythons.close());
        if let Some(controller) = &self.controller {
            controller.handover.say_leaving();
        }
        os::exit(0)
    }
}
