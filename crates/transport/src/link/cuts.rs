//! Puts `Session` through seeded cuts of its line, against a model of the agent.

use std::collections::BTreeMap;
use std::time::Duration;

use fleetplay_wire::{Decoder, Frame, FrameKind, Hello, Outbox, Welcome};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tracing::Span;

use super::session::{News, Order, Session};
use super::{Cause, Unreachable};

const SEEDS: u64 = 10_000;
const STEPS: usize = 60;
const MOST_JOBS: usize = 5;
/// Longer than the test, so that the clock decides nothing. The other jobs wait for no time at all.
const LONG_RECONNECT: Duration = Duration::from_secs(86_400);

/// What really happened on the host, which outlives its agents.
#[derive(Default)]
struct Host {
    /// All that each job that started has said.
    said: BTreeMap<u64, Vec<Frame>>,
    agent: Agent,
}

/// Unlike the real one it would start a job again, so the session alone must prevent that.
#[derive(Default)]
struct Agent {
    /// `None` after a restart, until it is greeted.
    unstarted_from: Option<u64>,
    jobs: BTreeMap<u64, Spool>,
    decoder: Decoder,
    outbox: Outbox,
    is_greeted: bool,
}

/// Places in the job's list of `Host::said`.
#[derive(Default)]
struct Spool {
    acknowledged: usize,
    sent: usize,
}

fn has_ended(said: &[Frame]) -> bool {
    said.last().is_some_and(|frame| frame.kind == FrameKind::End)
}

impl Host {
    fn hear(&mut self, frame: &Frame) {
        let id = frame.job;
        match frame.kind {
            FrameKind::Hello => self.greet(&frame.json().unwrap()),
            FrameKind::Start => {
                assert!(self.said.insert(id, Vec::new()).is_none(), "job {id} started twice");
                assert!(self.agent.unstarted_from.is_some_and(|first| id >= first), "job {id} came out of order");
                self.agent.unstarted_from = Some(id + 1);
                self.agent.jobs.insert(id, Spool::default());
            }
            FrameKind::Ack => self.acknowledge(id, frame.number),
            FrameKind::Cancel => self.say(id, FrameKind::End),
            other => panic!("the session sent {other:?}"),
        }
    }

    fn greet(&mut self, hello: &Hello) {
        for id in self.agent.jobs.keys().copied().collect::<Vec<_>>() {
            if !hello.waiting.contains_key(&id) {
                self.say(id, FrameKind::End);
            }
            self.acknowledge(id, hello.waiting.get(&id).copied().unwrap_or(u64::MAX));
        }
        let agent = &mut self.agent;
        for spool in agent.jobs.values_mut() {
            spool.sent = spool.acknowledged;
        }
        let known = agent.jobs.iter().map(|(id, spool)| (*id, spool.acknowledged as u64)).collect();
        let welcome = Welcome { known, unstarted_from: *agent.unstarted_from.get_or_insert(hello.unsent_from) };
        agent.outbox.push(&Frame::new(FrameKind::Welcome, 0).with_json(&welcome));
        agent.is_greeted = true;
    }

    fn acknowledge(&mut self, id: u64, count: u64) {
        let Some(spool) = self.agent.jobs.get_mut(&id) else { return };
        let said = &self.said[&id];
        spool.acknowledged = spool.acknowledged.max(count.min(said.len() as u64) as usize);
        spool.sent = spool.sent.max(spool.acknowledged);
        if has_ended(said) && spool.acknowledged == said.len() {
            self.agent.jobs.remove(&id);
        }
    }

    /// No two frames are alike, so one that is lost, repeated or another job's shows.
    fn say(&mut self, id: u64, kind: FrameKind) {
        if self.agent.jobs.contains_key(&id)
            && let Some(said) = self.said.get_mut(&id)
            && !has_ended(said)
        {
            said.push(Frame::new(kind, id).with_body(format!("{id}.{}", said.len())));
        }
    }

    fn speak(&mut self) {
        if !self.agent.is_greeted {
            return;
        }
        for (id, spool) in &mut self.agent.jobs {
            for frame in &self.said[id][spool.sent..] {
                self.agent.outbox.push(frame);
                spool.sent += 1;
            }
        }
    }
}

/// A job as its task sees it.
struct Task {
    id: u64,
    news: UnboundedReceiver<News>,
    heard: Vec<Frame>,
    lost: Option<Unreachable>,
    /// It was cancelled, does not wait for a line, or was open when the agent was restarted.
    may_be_lost: bool,
    is_forgotten: bool,
}

struct Trial {
    dice: SmallRng,
    session: Session,
    decoder: Decoder,
    has_line: bool,
    host: Host,
    tasks: Vec<Task>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let (dice, session) = (SmallRng::seed_from_u64(seed), Session::new());
        let (decoder, host, tasks) = Default::default();
        let mut trial = Self { dice, session, decoder, has_line: false, host, tasks };
        trial.host.agent.unstarted_from = Some(1);
        trial.dial();
        trial
    }

    fn step(&mut self) {
        let id = self.dice.random_range(1..=self.tasks.len().max(1) as u64);
        match self.dice.random_range(0..100) {
            0..10 if self.tasks.len() < MOST_JOBS => self.start(),
            0..28 => self.carry_to_host(false),
            28..48 => self.carry_to_session(false),
            48..62 => self.host.say(id, FrameKind::Stdout),
            62..66 => self.host.say(id, FrameKind::End),
            66..70 if self.host.agent.is_greeted => {
                self.host.agent.outbox.push(&Frame::new(FrameKind::Log, id).with_body("noted"));
            }
            70..75 => self.cut(),
            75..87 if !self.has_line => self.dial(),
            87..89 if !self.has_line => self.session.note_refusal(Unreachable::new("refused")),
            89..92 => self.session.review(),
            92 => self.restart_agent(),
            order @ 93.. if let Some(task) = self.tasks.get_mut(id as usize - 1) => {
                task.may_be_lost |= order == 93;
                task.is_forgotten |= order == 94;
                self.session.obey(match order {
                    93 => Order::Cancel(id),
                    94 => Order::Forget(id),
                    _ => Order::Acknowledge(id, task.heard.len() as u64),
                });
            }
            _ => {}
        }
        self.take_news();
    }

    fn start(&mut self) {
        let (id, waits) = (self.tasks.len() as u64 + 1, self.dice.random_ratio(3, 4));
        let (sender, news) = mpsc::unbounded_channel();
        self.tasks.push(Task { id, news, heard: Vec::new(), lost: None, may_be_lost: !waits, is_forgotten: false });
        let (start, reconnect) = (Frame::new(FrameKind::Start, id).with_body("work"), waits.then_some(LONG_RECONNECT));
        self.session.obey(Order::Start { start, reconnect, news: sender, span: Span::none() });
    }

    fn dial(&mut self) {
        self.has_line = true;
        self.session.greet(Duration::from_secs(5), None);
    }

    /// Each side gets any part of what was on its way. The host may get its part after the session has given up.
    fn cut(&mut self) {
        if !self.has_line {
            return;
        }
        self.carry_to_session(false);
        self.session.lose_line("it was cut".into());
        self.carry_to_host(false);
        let agent = &mut self.host.agent;
        (agent.decoder, agent.outbox, agent.is_greeted, self.decoder, self.has_line) = Default::default();
    }

    fn restart_agent(&mut self) {
        self.cut();
        self.host.agent = Agent::default();
        for task in &mut self.tasks {
            task.may_be_lost = true;
        }
    }

    fn carry_to_host(&mut self, is_whole: bool) {
        if self.has_line {
            for frame in carry(&mut self.session.outbox, &mut self.host.agent.decoder, &mut self.dice, is_whole) {
                self.host.hear(&frame);
            }
        }
    }

    fn carry_to_session(&mut self, is_whole: bool) {
        self.host.speak();
        for frame in carry(&mut self.host.agent.outbox, &mut self.decoder, &mut self.dice, is_whole) {
            self.session.hear(frame).unwrap();
        }
    }

    fn take_news(&mut self) {
        for task in &mut self.tasks {
            while let Ok(news) = task.news.try_recv() {
                assert!(task.lost.is_none() && !has_ended(&task.heard), "job {} went on after its end", task.id);
                match news {
                    News::Frame(frame, count) => {
                        task.heard.push(frame);
                        assert_eq!(count, task.heard.len() as u64, "the count of job {}", task.id);
                    }
                    News::Lost(why) => task.lost = Some(why),
                    News::Wanted(..) | News::Waiting(..) => {}
                }
            }
        }
    }

    /// On a line that holds, every job runs to its end.
    fn settle(&mut self) {
        if !self.has_line {
            self.dial();
        }
        // One round for the greeting, and one for the jobs that it lets go.
        for _ in 0..2 {
            self.carry_to_host(true);
            for task in &self.tasks {
                self.host.say(task.id, FrameKind::End);
            }
            self.carry_to_session(true);
        }
        self.carry_to_host(true);
        self.take_news();
        assert!(!self.session.has_jobs(), "a job waits for ever");
    }

    fn judge(&self, task: &Task, tally: &mut Tally) {
        let (id, said) = (task.id, self.host.said.get(&task.id));
        assert!(said.map_or(&[][..], Vec::as_slice).starts_with(&task.heard), "job {id} heard {:?}", task.heard);
        match &task.lost {
            None if task.is_forgotten => {}
            None => {
                assert!(has_ended(&task.heard), "job {id} has neither a result nor a verdict");
                tally.whole += 1;
            }
            Some(why) if !task.may_be_lost => panic!("job {id} was given up needlessly: {}", why.message),
            Some(why) if why.cause == Cause::OutcomeUnknown => {
                assert!(why.message.starts_with("outcome unknown"), "{}", why.message);
                tally.unknown += 1;
            }
            Some(why) => {
                assert!(said.is_none(), "job {id} started, but was said to be unsent: {}", why.message);
                tally.unsent += 1;
            }
        }
    }
}

/// Moves all the bytes that wait, or those up to any point.
fn carry(from: &mut Outbox, to: &mut Decoder, dice: &mut SmallRng, is_whole: bool) -> Vec<Frame> {
    let (waiting, mut frames) = (from.unsent().len(), Vec::new());
    let length = if is_whole || dice.random() { waiting } else { dice.random_range(0..=waiting) };
    to.feed(&from.unsent()[..length], &mut frames).unwrap();
    from.advance(length);
    frames
}

#[derive(Debug, Default)]
struct Tally {
    whole: u64,
    unknown: u64,
    unsent: u64,
}

#[test]
fn no_cut_repeats_a_job_garbles_its_output_or_hides_that_it_started() {
    let mut tally = Tally::default();
    for seed in 0..SEEDS {
        let run = std::panic::AssertUnwindSafe(|| {
            let mut trial = Trial::new(seed);
            for _ in 0..STEPS {
                trial.step();
            }
            trial.cut();
            trial.settle();
            for task in &trial.tasks {
                trial.judge(task, &mut tally);
            }
        });
        assert!(std::panic::catch_unwind(run).is_ok(), "with the seed {seed}");
    }
    let is_varied = tally.whole > SEEDS && tally.unknown > SEEDS / 10 && tally.unsent > SEEDS / 100;
    assert!(is_varied, "the trials hardly reach one of the ends: {tally:?}");
}
