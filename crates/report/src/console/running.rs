//! What is said about work that has not finished: its output, its retries, and that it is slow.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::settings::Live;
use fleetplay_context::{
    CutShort, Finished, Retry, RunContext, Status, TaskInfo, Who, WorkKey, duration, fingerprint, neutralise, some_of,
};
use fleetplay_value::Text;
use fleetplay_wire::{Evidence, Fate, Limit, Stream};
use indexmap::IndexMap;

use super::brief::Told;
use super::line_grouping::{Crowd, Remark};
use super::{Console, evidence, host_label};
use crate::consumer::hidden_from_user;
use crate::live::{Feed, Line, live_from};
use crate::page::Color;
use crate::steering;
use crate::style::Style;
use crate::text::shape;

/// Shared among the attempts that are not live yet.
const BACKLOG_ROOM: usize = 16 << 20;
const LARGEST_BACKLOG: usize = 4 << 20;
/// A shorter wait, such as for a login, is no sign that the task is stuck.
const LONG_WAIT: Duration = Duration::from_secs(10);
/// How often a task's like reports are printed in full.
const IN_FULL: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Advice {
    Skip,
    Retry,
}

struct Attempt {
    who: Who,
    started: Instant,
    live_from: Instant,
    /// Most attempts print nothing and need none.
    feed: Option<Box<Feed>>,
    told: Told,
    /// What it was last said to wait for, and after how long.
    waited: Option<(u64, Duration)>,
    /// What the operator is advised to do, unless it is at work.
    advice: Option<Advice>,
}

#[derive(Default)]
pub struct Running {
    attempts: IndexMap<WorkKey, Attempt, foldhash::fast::RandomState>,
    /// Hosts that are done, for each task that some have yet to finish.
    done: HashMap<u64, usize, foldhash::fast::RandomState>,
    crowd: Crowd,
    /// For each kind of report, the first host that had it, and how many have.
    reports: HashMap<u64, (Text, usize), foldhash::fast::RandomState>,
    ticked: Option<Instant>,
}

impl Running {
    pub fn is_idle(&self) -> bool {
        self.attempts.is_empty()
    }

    /// The first host with such a report, if it has been printed often enough.
    fn precedent(&mut self, who: &Who, likeness: u64) -> Option<Text> {
        let (first, count) = self.reports.entry(fingerprint((who.task.id, likeness))).or_insert((who.host.clone(), 0));
        *count += 1;
        (*count > IN_FULL).then(|| first.clone())
    }

    fn attempt(&mut self, now: Instant, who: &Who) -> &mut Attempt {
        let new = || Attempt {
            who: who.clone(),
            started: now,
            live_from: live_from(now, Live::Auto),
            feed: None,
            told: Told::default(),
            waited: None,
            advice: None,
        };
        self.attempts.entry(who.work()).or_insert_with(new)
    }
}

impl Console {
    pub fn has_timers(&self) -> bool {
        !self.running.crowd.is_empty() || self.running.attempts.values().any(|attempt| attempt.feed.is_some())
    }

    pub fn tick(&mut self, now: Instant) {
        if self.running.ticked.is_some_and(|last| now < last + Duration::from_millis(50)) {
            return;
        }
        self.running.ticked = Some(now);
        for index in 0..self.running.attempts.len() {
            self.drive(now, index, |feed, shown| feed.tick(now, shown));
        }
        self.release_due(now);
    }

    pub fn release_gathered(&mut self) {
        let groups = self.running.crowd.take();
        self.release(groups);
    }

    fn release_due(&mut self, now: Instant) {
        let groups = self.running.crowd.take_due(now);
        self.release(groups);
    }

    fn release(&mut self, groups: Vec<(Remark, Vec<Text>)>) {
        let mut groups = groups.into_iter().peekable();
        while let Some((remark, hosts)) = groups.next() {
            self.aside(&remark.task, remark.color, &remark.text(&hosts));
            let more_notices = groups.peek().is_some_and(|(next, _)| next.is_notice && next.task.id == remark.task.id);
            if remark.is_notice && !more_notices {
                self.progress(&remark.task);
            }
        }
    }

    fn progress(&mut self, task: &Arc<TaskInfo>) {
        let mut late: Vec<_> =
            self.running.attempts.values().filter(|attempt| attempt.who.task.id == task.id).collect();
        late.sort_by_key(|attempt| attempt.started);
        let advised = [Advice::Skip, Advice::Retry].map(|advice| {
            let hosts = late.iter().filter(|attempt| attempt.advice == Some(advice));
            (advice, hosts.map(|attempt| attempt.who.host.clone()).collect::<Vec<_>>())
        });
        let late: Vec<Text> = late.iter().map(|attempt| attempt.who.host.clone()).collect();
        if !late.is_empty() {
            let done = self.running.done.get(&task.id).unwrap_or(&0);
            if task.host_count > 1 {
                let line = format!("  {done} of {} hosts done; waiting for {}", task.host_count, some_of(&late));
                self.aside(task, Color::Purple, &line);
            }
            for (advice, hosts) in advised {
                self.offer_steering(task, advice, &hosts);
            }
        }
    }

    fn offer_steering(&mut self, task: &Arc<TaskInfo>, advice: Advice, hosts: &[Text]) {
        let Some(run) = self.steerable.as_ref().filter(|_| !hosts.is_empty()) else { return };
        let (action, others) = match advice {
            Advice::Skip => ("skip", "fail, retry, extend"),
            Advice::Retry => ("retry", "skip, fail"),
        };
        let line = format!("  to {action} it there (or {others}): {}", steering::command(run, task.id, action, hosts));
        self.aside(task, Color::Purple, &line);
    }

    pub(super) fn held(&mut self, now: Instant, mut failure: Finished) {
        let is_explained = self.explain(now, &mut failure);
        self.result(&failure, is_explained);
        let Who { task, host, .. } = &failure.who;
        self.running.attempt(now, &failure.who).advice = Some(Advice::Retry);
        self.aside(task, Color::Purple, &format!("held: [{host}] \"{}\" is waiting for the operator", task.name));
        self.offer_steering(task, Advice::Retry, std::slice::from_ref(host));
    }

    pub(super) fn forget_tasks(&mut self) {
        self.release_gathered();
        self.running = Running::default();
    }

    pub(super) fn attempt_started(&mut self, now: Instant, who: Who, live: Live) {
        let live_from = live_from(now, live);
        let attempt = self.running.attempt(now, &who);
        (attempt.who, attempt.started, attempt.told.cut_short) = (who, now, false);
        (attempt.told.output, attempt.live_from, attempt.advice) = (false, live_from, None);
        if let Some(feed) = &mut attempt.feed {
            feed.restart(live_from);
        }
    }

    pub(super) fn output(&mut self, now: Instant, who: Who, stream: Stream, data: Vec<u8>) {
        let room = LARGEST_BACKLOG.min(BACKLOG_ROOM / self.running.attempts.len().max(1));
        if let Some(index) = self.open_feed(now, &who) {
            self.drive(now, index, |feed, shown| feed.push(now, stream, data, room, shown));
        }
    }

    pub(super) fn output_dropped(&mut self, now: Instant, who: Who, stream: Stream, bytes: usize) {
        if let Some(index) = self.open_feed(now, &who) {
            self.drive(now, index, |feed, _| feed.gap(stream, bytes));
        }
    }

    fn open_feed(&mut self, now: Instant, who: &Who) -> Option<usize> {
        let live_from = self.running.attempt(now, who).live_from;
        let (index, _, attempt) = self.running.attempts.get_full_mut(&who.work())?;
        attempt.advice = None;
        attempt.feed.get_or_insert_with(|| Box::new(Feed::new(live_from)));
        Some(index)
    }

    /// Takes a step with an attempt's feed, if it has one, and prints what comes of it.
    fn drive(&mut self, now: Instant, index: usize, step: impl FnOnce(&mut Feed, &mut Vec<Line>)) {
        let attempt = &mut self.running.attempts[index];
        let Some(feed) = &mut attempt.feed else { return };
        let mut shown = Vec::new();
        step(feed, &mut shown);
        attempt.told.output |= feed.is_live(now);
        let (task, host) = (attempt.who.task.clone(), host_label(&attempt.who));
        for line in shown {
            let bar = |stream| if stream == Stream::Stdout { '|' } else { '!' };
            let (color, after) = match line {
                Line::Said(stream, text) => {
                    (Color::Plain, format!(" {} {}", bar(stream), plain(&text, &self.options.context)))
                }
                Line::Folded(stream, text, count) => (
                    Color::Plain,
                    format!(
                        " {} {}  [last of {count} similar lines]",
                        bar(stream),
                        plain(&text, &self.options.context)
                    ),
                ),
                Line::FoldedEarlier(stream, text, count) => (
                    Color::Plain,
                    format!(
                        " {} {}  [{count} more like this, earlier]",
                        bar(stream),
                        plain(&text, &self.options.context)
                    ),
                ),
                Line::Dropped(size) => {
                    (Color::Gray, format!(": {size} of live output dropped: it came too fast to show"))
                }
            };
            let likeness = fingerprint(&after);
            self.remark(
                now,
                &host,
                Remark { task: task.clone(), likeness, color, before: "  ", after, is_notice: false, is_sample: false },
            );
        }
    }

    fn remark(&mut self, now: Instant, host: &Text, remark: Remark) {
        if let Some(remark) = self.running.crowd.offer(now, host, remark) {
            self.aside(&remark.task, remark.color, &remark.text(std::slice::from_ref(host)));
            if remark.is_notice {
                self.progress(&remark.task);
            }
        }
        self.release_due(now);
    }

    pub(super) fn notice(&mut self, now: Instant, who: Who, evidence: &Evidence) {
        self.running.attempt(now, &who).advice = evidence::is_stuck(evidence).then_some(Advice::Skip);
        let details = evidence::details(evidence);
        let after = format!("] \"{}\" for {}{details}", who.task.name, duration(evidence.elapsed));
        self.slow(now, &who, "still running: [", after, shape(details.as_bytes(), |_| true));
    }

    pub(super) fn waiting(&mut self, now: Instant, who: Who, what: &str, elapsed: Duration) {
        let likeness = shape(what.as_bytes(), |_| true);
        let Attempt { waited, advice, .. } = self.running.attempt(now, &who);
        if elapsed >= LONG_WAIT {
            advice.get_or_insert(Advice::Skip);
        }
        if waited.is_some_and(|(last, said_at)| last == likeness && (said_at..said_at * 3 / 2).contains(&elapsed)) {
            return;
        }
        *waited = Some((likeness, elapsed));
        let so_far = so_far(elapsed);
        self.slow(now, &who, "waiting: [", format!("] \"{}\" is waiting for {what}{so_far}", who.task.name), likeness);
    }

    fn slow(&mut self, now: Instant, who: &Who, before: &'static str, after: String, likeness: u64) {
        self.running.attempt(now, who);
        let remark = Remark {
            task: who.task.clone(),
            likeness,
            color: Color::Purple,
            before,
            after,
            is_notice: true,
            is_sample: false,
        };
        self.remark(now, &host_label(who), remark);
    }

    pub(super) fn retry(&mut self, now: Instant, retry: &Retry) {
        let line = self.running.attempt(now, &retry.who).told.retries.line(retry);
        if let Some(index) = self.running.attempts.get_index_of(&retry.who.work()) {
            self.drive(now, index, |feed, shown| feed.end_attempt(now, shown));
        }
        if let Some((after, likeness)) = line {
            let (task, before) = (retry.who.task.clone(), "FAILED - RETRYING: [");
            let remark =
                Remark { task, likeness, color: Color::Gray, before, after, is_notice: false, is_sample: false };
            self.remark(now, &host_label(&retry.who), remark);
        }
    }

    pub(super) fn cut_short(&mut self, now: Instant, cut: &CutShort) {
        self.wind_up(now, &cut.who);
        let Attempt { told, advice, .. } = self.running.attempt(now, &cut.who);
        *advice = None;
        told.cut_short = true;
        let mut text = match cut.limit == Limit::Budget && !told.retries.condition.is_empty() {
            true => evidence::gave_up(cut, &told.retries),
            false => evidence::cut_short(cut),
        };
        let likeness = shape(text.split_once('\n').unwrap_or_default().1.as_bytes(), |_| true);
        if matches!(cut.fate, Fate::Killed)
            && text.contains('\n')
            && let Some(first) = self.running.precedent(&cut.who, likeness)
        {
            text = format!("{}, as on {first} above", evidence::headline(cut));
        }
        self.aside(&cut.who.task, Color::Red, &text);
    }

    pub(super) fn diagnosis(&mut self, now: Instant, who: &Who, command: &str, rc: Option<i64>, output: &str) {
        self.wind_up(now, who);
        self.running.attempt(now, who).told.diagnosis = true;
        let text = match self.running.precedent(who, fingerprint((command, rc, output))) {
            Some(first) => format!("{}, as on {first} above", evidence::diagnosis(&who.host, command, rc, "")),
            None => evidence::diagnosis(&who.host, command, rc, output),
        };
        self.aside(&who.task, Color::Plain, &text);
    }

    /// Prints all that is held back of an attempt, since its verdict comes next.
    fn wind_up(&mut self, now: Instant, who: &Who) {
        if let Some(index) = self.running.attempts.get_index_of(&who.work()) {
            self.drive(now, index, |feed, shown| {
                feed.end_attempt(now, shown);
                feed.summarise(shown);
            });
        }
        if !self.running.crowd.is_empty() && self.running.crowd.has_notice_of(&host_label(who)) {
            self.release_gathered();
        }
    }

    /// Takes out of a failure what has been said already, and says whether that explains it.
    fn explain(&mut self, now: Instant, done: &mut Finished) -> bool {
        self.wind_up(now, &done.who);
        let attempt = self.running.attempts.swap_remove(&done.who.work());
        let mut is_explained = false;
        if done.status == Status::Failed
            && let Some(Attempt { told, .. }) = attempt
        {
            is_explained = told.cut_short;
            told.explain(done);
            if self.options.style == Style::Playbook && self.options.verbosity == 0 {
                told.abridge(done);
            }
        }
        is_explained
    }

    /// As `explain`, for a result that counts.
    pub(super) fn work_finished(&mut self, now: Instant, done: &mut Finished) -> bool {
        let (is_explained, who) = (self.explain(now, done), &done.who);
        if who.item.is_none() {
            let done = self.running.done.entry(who.task.id).or_default();
            *done += 1;
            if *done >= who.task.host_count {
                self.running.done.remove(&who.task.id);
                self.release_gathered();
            }
        }
        is_explained
    }
}

pub fn so_far(elapsed: Duration) -> String {
    if elapsed.as_secs() > 0 { format!(" ({} so far)", duration(elapsed)) } else { String::new() }
}

/// Taking out the colours may join up a secret that they had split.
fn plain<'a>(line: &'a str, context: &RunContext) -> Cow<'a, str> {
    match neutralise(line) {
        Cow::Owned(joined) => hidden_from_user(context).mask(&joined).into_owned().into(),
        unchanged => unchanged,
    }
}
