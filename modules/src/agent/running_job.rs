//! One running job, seen from outside: its limits, its notices, and the evidence for both.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use fleetplay_wire::{End, Evidence, Fate, Frame, FrameKind, Limit, Limits, ModuleName, Process, Sighting, Steer};
use rustix::event::PollFd;
use rustix::process::Pid;

use super::activity::Activity;
use super::ending::Ending;
use super::line::{Heard, Line};
use super::log::Log;
use super::worker::{self, Order, Worker};
use crate::module::Capture;
use crate::process::census::Census;
use crate::process::os::{self, Side};
use crate::process::tree::{Roots, Tree, command_line};

/// The gap between notices doubles until it is this many times the first.
const WIDEST_GAP: u32 = 20;
const LONGEST_LINE: usize = 4096;

pub enum Spawned {
    Parent(Box<RunningJob>),
    Child(Worker),
}

/// A worker that waits for another job. It leaves when this is dropped.
pub struct IdleWorker {
    pub pid: Pid,
    line: Line,
}

pub struct RunningJob {
    id: u64,
    worker: Pid,
    /// With the command line that its module would have had, if it had been started anew.
    guest: Option<(i32, String)>,
    line: Line,
    /// Whether the worker may still say something.
    open: bool,
    /// The worker has given its result, and waits for another job.
    stays: bool,
    module: ModuleName,
    limits: Limits,
    no_log: bool,
    started: Instant,
    /// At which age the next notice is due.
    notice: Option<Duration>,
    activity: Activity,
    /// Standard output and error, for the result of a job that is cut short.
    output: Box<[Capture; 2]>,
    last_stream: usize,
    doing: String,
    in_transaction: bool,
    may_end_transaction: bool,
    state: State,
}

enum State {
    Running,
    /// A limit was passed, and the next turn acts on it.
    Overdue(Limit),
    /// Without a limit, it was the worker that died.
    Ending(Box<Ending>, Option<(Limit, Evidence)>),
}

impl RunningJob {
    pub fn spawn(id: u64, order: Order, idle: Option<IdleWorker>) -> io::Result<Spawned> {
        let (worker, line) = match idle {
            Some(IdleWorker { pid, mut line }) => {
                line.queue(&order.to_frame());
                let _ = line.flush();
                (pid, line)
            }
            None => {
                let (ours, theirs) = UnixStream::pair()?;
                let line = Line::socket(ours)?;
                let Side::Parent(worker) = os::fork()? else {
                    return Ok(Spawned::Child(Worker { order: Box::new(order), agent: theirs }));
                };
                (worker, line)
            }
        };
        let job = order.job;
        Ok(Spawned::Parent(Box::new(Self {
            id,
            worker,
            guest: None,
            line,
            open: true,
            stays: false,
            module: job.module,
            no_log: job.no_log,
            started: Instant::now(),
            notice: job.limits.notice,
            activity: Activity::new(&job.limits),
            output: Box::new([Capture::new(job.limits.capture), Capture::new(job.limits.capture)]),
            limits: job.limits,
            last_stream: 0,
            doing: String::new(),
            in_transaction: false,
            may_end_transaction: false,
            state: State::Running,
        })))
    }

    pub fn worker(&self) -> Pid {
        self.worker
    }

    /// For a job that is over. The error is a worker that is to be reaped.
    pub fn into_idle_worker(self) -> Result<IdleWorker, Pid> {
        if self.stays { Ok(IdleWorker { pid: self.worker, line: self.line }) } else { Err(self.worker) }
    }

    fn roots(&self) -> Roots {
        Roots { worker: self.worker, guest: self.guest.as_ref().map(|(pid, _)| *pid) }
    }

    pub fn module(&self) -> &ModuleName {
        &self.module
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn is_orphaned_after(&self, alone: Duration) -> bool {
        !self.limits.runs_on_alone && alone >= self.limits.reconnect.unwrap_or_default()
    }

    pub fn readable(&self) -> Option<PollFd<'_>> {
        self.open.then(|| self.line.readable())
    }

    pub fn writable(&self) -> Option<PollFd<'_>> {
        self.line.writable()
    }

    /// How long it needs no turn, unless its worker speaks.
    pub fn next_duty(&self) -> Duration {
        if !matches!(self.state, State::Running) {
            return Ending::TICK;
        }
        let ages = [self.limits.timeout, self.limits.budget, self.notice].into_iter().flatten();
        ages.map(|age| age.saturating_sub(self.age())).fold(self.activity.next_look(), Duration::min)
    }

    pub fn pass_on(&mut self, frame: &Frame) {
        self.activity.note_progress();
        if matches!(self.state, State::Running) {
            self.line.queue(frame);
        }
    }

    pub fn steer(&mut self, Steer { more_time, may_end_transaction }: Steer) -> Sighting {
        self.may_end_transaction |= may_end_transaction;
        for limit in [&mut self.limits.timeout, &mut self.limits.budget, &mut self.limits.stall].into_iter().flatten() {
            *limit = limit.saturating_add(more_time);
        }
        let tree = Tree::of(self.roots(), &Census::default());
        let evidence = self.evidence(&tree);
        let Limits { timeout, budget, stall, .. } = self.limits;
        let clocks = [(timeout, evidence.elapsed), (budget, evidence.elapsed), (stall, evidence.idle)];
        let time_left = clocks.into_iter().filter_map(|(limit, used)| Some(limit?.saturating_sub(used))).min();
        Sighting { evidence: Some(evidence), in_transaction: self.in_transaction || tree.in_transaction(), time_left }
    }

    pub fn cut_short(&mut self, limit: Limit) {
        if matches!(self.state, State::Running) {
            self.state = State::Overdue(limit);
        }
    }

    /// Does what is due, and gives the frames for the controller. After an `End`, which comes last, it is over.
    pub fn turn(&mut self, readable: bool, buffer: &mut Vec<u8>, census: &Census, log: &mut Log) -> Vec<Frame> {
        let mut frames = Vec::new();
        let _ = self.line.flush();
        if readable {
            self.hear(buffer, &mut frames);
        }
        if frames.last().is_some_and(|frame| frame.kind == FrameKind::End) {
            return frames;
        }
        if !self.open && !matches!(self.state, State::Ending(..)) {
            self.state = State::Ending(Box::new(Ending::begin(Tree::of(self.roots(), census))), None);
        }
        if matches!(self.state, State::Running) {
            self.watch(&mut frames, census);
        }
        if let State::Overdue(limit) = self.state {
            log.note(self.id, format_args!("limit reached: {limit:?}"));
            let tree = Tree::of(self.roots(), census);
            let evidence = self.evidence(&tree);
            let is_meant = limit == Limit::Timeout || limit == Limit::Cancelled && self.may_end_transaction;
            if !is_meant && (self.in_transaction || tree.in_transaction()) {
                log.note(self.id, format_args!("left running: it is in a package transaction"));
                frames.push(self.cut_end(limit, evidence, Fate::LeftRunning));
                return frames;
            }
            // Before any signal, so that the module does not take a killed program for a reason to go on.
            self.line.stop_sending();
            self.state = State::Ending(Box::new(Ending::begin(tree)), Some((limit, evidence)));
        }
        if let State::Ending(ending, cause) = &mut self.state
            && let Some(survivors) = ending.advance(census)
        {
            let cause = cause.take();
            while self.open && self.hear(buffer, &mut frames) == Heard::Something {}
            frames.push(self.last_word(cause, &survivors));
        }
        frames
    }

    fn hear(&mut self, buffer: &mut Vec<u8>, for_controller: &mut Vec<Frame>) -> Heard {
        let mut frames = Vec::new();
        let heard = self.line.read(buffer, &mut frames);
        self.open = heard != Heard::Closed;
        for mut frame in frames {
            frame.job = self.id;
            if frame.kind != FrameKind::Doing || frame.body != self.doing.as_bytes() {
                self.activity.note_progress();
            }
            match (frame.kind, &mut self.state) {
                (FrameKind::Stdout | FrameKind::Stderr, _) => {
                    self.last_stream = usize::from(frame.kind == FrameKind::Stderr);
                    self.output[self.last_stream].push(&frame.body);
                    for_controller.extend((!self.no_log).then_some(frame));
                }
                (FrameKind::Doing, _) => self.doing = String::from_utf8_lossy(&frame.body).into(),
                (FrameKind::Guest, state) => {
                    let pid = frame.number as i32;
                    self.guest = Some((pid, String::from_utf8_lossy(&frame.body).into()));
                    if let State::Ending(ending, _) = state {
                        ending.admit(Some(pid));
                    }
                }
                (FrameKind::Transaction, _) => self.in_transaction = frame.number == 1,
                (FrameKind::End, State::Ending(ending, _)) => ending.worker_is_done(),
                (FrameKind::End, _) => {
                    self.stays = std::mem::take(&mut frame.number) == 1;
                    for_controller.push(frame);
                    break;
                }
                _ => for_controller.push(frame),
            }
        }
        heard
    }

    fn watch(&mut self, frames: &mut Vec<Frame>, census: &Census) {
        let age = self.age();
        let passed = |limit: Option<Duration>| limit.is_some_and(|limit| age >= limit);
        let notice_is_due = passed(self.notice);
        if passed(self.limits.timeout) {
            self.cut_short(Limit::Timeout);
        } else if passed(self.limits.budget) {
            self.cut_short(Limit::Budget);
        } else if notice_is_due || self.activity.next_look().is_zero() {
            let tree = Tree::glance(self.roots(), census);
            self.activity.look(&tree);
            if self.limits.stall.is_some_and(|stall| self.activity.idle() >= stall) {
                self.cut_short(Limit::Stall);
            } else if notice_is_due {
                frames.push(Frame::new(FrameKind::Notice, self.id).with_json(&self.evidence(&tree)));
                let due = self.notice.zip(self.limits.notice);
                self.notice = due.map(|(due, first)| due.saturating_add(due.min(first.saturating_mul(WIDEST_GAP))));
            }
        }
    }

    fn evidence(&mut self, tree: &Tree) -> Evidence {
        self.activity.look(tree);
        let mut stuck_on = self.describe(tree, &tree.bottom());
        if let Some(first) = stuck_on.first_mut()
            && !self.doing.is_empty()
            && !self.no_log
        {
            first.waiting_on = Some(self.doing.clone());
        }
        let streams = [self.last_stream, 1 - self.last_stream];
        let last_output = streams.into_iter().find_map(|stream| last_line(self.output[stream].end()));
        let last_output = if self.no_log { None } else { last_output };
        Evidence { elapsed: self.age(), idle: self.activity.idle(), stuck_on, last_output }
    }

    fn describe(&self, tree: &Tree, pids: &[i32]) -> Vec<Process> {
        // A child of the worker has the agent's command line until it is through exec.
        let own = command_line(os::own_pid().as_raw_pid());
        let forked = self.guest.as_ref().and_then(|(pid, started_anew)| Some((command_line(*pid)?, started_anew)));
        let describe = |pid: &i32| {
            let mut process = tree.describe(*pid, self.no_log)?;
            if *pid == self.worker.as_raw_pid() || own.as_ref() == Some(&process.command) {
                process.command = format!("the {} module", self.module.short());
            } else if let Some((_, started_anew)) = forked.as_ref().filter(|(forked, _)| *forked == process.command) {
                process.command.clone_from(started_anew);
            }
            Some(process)
        };
        pids.iter().filter_map(describe).collect()
    }

    fn last_word(&mut self, cause: Option<(Limit, Evidence)>, survivors: &Tree) -> Frame {
        let Some((limit, evidence)) = cause else {
            let how = match os::reap(self.worker) {
                Some(rc @ ..0) => format!("was killed by signal {}", -rc),
                _ => "ended".into(),
            };
            return worker::failure(self.id, format!("the process that ran the task {how} before it had a result"));
        };
        let survivors = self.describe(survivors, &survivors.pids().collect::<Vec<_>>());
        self.cut_end(limit, evidence, if survivors.is_empty() { Fate::Killed } else { Fate::Survived(survivors) })
    }

    fn cut_end(&mut self, limit: Limit, evidence: Evidence, fate: Fate) -> Frame {
        let output = std::mem::replace(&mut *self.output, [Capture::new(None), Capture::new(None)]);
        let [stdout, stderr] = output.map(Capture::into_text);
        Frame::new(FrameKind::End, self.id).with_json(&End::CutShort { limit, evidence, fate, stdout, stderr })
    }
}

fn last_line(output: &[u8]) -> Option<String> {
    let output = output.trim_ascii_end();
    let output = &output[output.len().saturating_sub(LONGEST_LINE)..];
    let line = output.rsplit(|byte| matches!(byte, b'\n' | b'\r')).next()?;
    (!line.is_empty()).then(|| String::from_utf8_lossy(line).into())
}
