//! Turns events into lines. An attempt that is over within a second costs one line: its result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::secrets::Secrets;
use fleetplay_context::settings::Live;
use fleetplay_context::steering::Steered;
use fleetplay_context::{Counts, Event, Finished, RunContext, Status, Who, WorkKey, neutralise};
use fleetplay_value::Text;
use fleetplay_wire::{Fate, Stream};
use indexmap::IndexMap;

use super::VERSION;
use super::data::{Data, Fields, Name, Seconds};
use super::record::{Ending, HostCounts, Line, Outcome, PendingHandler, Record, names, seconds};
use crate::diff;
use crate::live::lines::Lines;
use crate::live::{QUIET, live_from};
use crate::shown_as::ShownAs;

/// Of one host's output for one task, and of a run's. The rest is only counted.
const OUTPUT_OF_WORK: usize = 8 << 20;
const OUTPUT_OF_RUN: usize = 256 << 20;
/// For the output of all the attempts that are still quiet.
const BACKLOG: usize = 16 << 20;
const TICK: Duration = Duration::from_millis(100);
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

/// How much of each result is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Whole,
    /// What the log could show. Facts, and secrets that nobody declared, stay off the disk.
    Logged,
    /// The same for an ad hoc command, whose log shows every result.
    Adhoc,
}

/// One host at one task.
struct Busy {
    began: Instant,
    /// When the item's first attempt began.
    item_began: Option<Instant>,
    attempt: Option<Attempt>,
    output_written: usize,
}

struct Attempt {
    who: Who,
    began: Instant,
    allowed: Option<Duration>,
    live_from: Instant,
    is_announced: bool,
    output: Option<Box<Printed>>,
}

#[derive(Default)]
struct Printed {
    backlog: Vec<(Instant, Stream, Vec<u8>)>,
    lines: [Lines; 2],
    dropped: [usize; 2],
}

pub struct Recorder {
    context: RunContext,
    detail: Detail,
    sheet: Sheet,
    busy: IndexMap<WorkKey, Busy, foldhash::fast::RandomState>,
    ticked: Instant,
    outcome: Outcome,
}

/// The lines so far, and the room that is left for output.
struct Sheet {
    secrets: Arc<Secrets>,
    began: Instant,
    text: Vec<u8>,
    output_written: usize,
    backlog: usize,
}

impl Recorder {
    pub fn new(context: &RunContext, detail: Detail) -> Self {
        let began = Instant::now();
        let sheet = Sheet { secrets: context.secrets.clone(), began, text: Vec::new(), output_written: 0, backlog: 0 };
        Self {
            context: context.clone(),
            detail,
            sheet,
            busy: IndexMap::default(),
            ticked: began,
            outcome: Outcome::default(),
        }
    }

    pub fn has_timers(&self) -> bool {
        !self.busy.is_empty()
    }

    /// Hands whole lines to `write`, if there are any.
    pub fn write_out(&mut self, now: Instant, write: impl FnOnce(&[u8])) {
        if now >= self.ticked + TICK {
            self.ticked = now;
            for busy in self.busy.values_mut() {
                self.sheet.advance(now, busy, false);
            }
        }
        if !self.sheet.text.is_empty() {
            write(&self.sheet.text);
            self.sheet.text.clear();
            self.sheet.text.shrink_to(1 << 20);
        }
    }

    pub fn take(&mut self, at: Instant, event: &Event) {
        match event {
            Event::AttemptStarted { who, allowed, live } => return self.attempt_started(at, who, *allowed, *live),
            Event::Output { who, stream, data } => return self.output(at, who, *stream, Ok(data)),
            Event::OutputDropped { who, stream, bytes } => return self.output(at, who, *stream, Err(*bytes)),
            Event::Finished(done) => return self.finished(at, done, Record::Result),
            Event::Held(done) => return self.finished(at, done, Record::Held),
            Event::Retry(retry) => self.end_attempt(at, &retry.who),
            Event::CutShort(cut) => self.end_attempt(at, &cut.who),
            Event::Diagnosis { who, .. } => self.end_attempt(at, who),
            Event::Detail { verbosity, .. } if *verbosity > self.context.settings.verbosity => return,
            Event::Recap { hosts, .. } => self.outcome = outcome(hosts),
            Event::RunEnded { exit_code } => {
                for (_, mut busy) in self.busy.drain(..) {
                    self.sheet.advance(at, &mut busy, true);
                }
                return self.sheet.write(at, Record::RunEnded(Outcome { exit_code: *exit_code, ..self.outcome }));
            }
            _ => {}
        }
        if let Some(record) = record(event) {
            self.sheet.write(at, record);
        }
    }

    fn attempt_started(&mut self, at: Instant, who: &Who, allowed: Option<Duration>, live: Live) {
        let new = || Busy { began: at, item_began: None, attempt: None, output_written: 0 };
        let busy = self.busy.entry(who.work()).or_insert_with(new);
        self.sheet.advance(at, busy, true);
        busy.item_began.get_or_insert(at);
        busy.attempt = Some(Attempt {
            who: who.clone(),
            began: at,
            allowed,
            live_from: live_from(at, live),
            is_announced: false,
            output: None,
        });
    }

    fn end_attempt(&mut self, at: Instant, who: &Who) {
        if let Some(busy) = self.busy.get_mut(&who.work()) {
            self.sheet.advance(at, busy, true);
        }
    }

    /// `data` is a chunk, or the size of one that was lost.
    fn output(&mut self, at: Instant, who: &Who, stream: Stream, data: Result<&[u8], usize>) {
        let Some(busy) = self.busy.get_mut(&who.work()) else { return };
        let Some(attempt) = &mut busy.attempt else { return };
        let printed = attempt.output.get_or_insert_default();
        let has_room = self.sheet.backlog < BACKLOG && self.sheet.has_room(busy.output_written);
        match data {
            Ok([]) => {}
            Ok(data) if has_room => {
                self.sheet.backlog += data.len();
                printed.backlog.push((at, stream, data.to_vec()));
            }
            _ => {
                printed.dropped[stream as usize] += data.map_or_else(|lost| lost, <[u8]>::len);
                // An empty chunk marks the gap.
                if printed.backlog.last().is_none_or(|(_, last, data)| *last != stream || !data.is_empty()) {
                    printed.backlog.push((at, stream, Vec::new()));
                }
            }
        }
        self.sheet.advance(at, busy, false);
    }

    fn finished(&mut self, at: Instant, done: &Finished, kind: fn(Ending) -> Record) {
        let mut began = None;
        if let Some((index, _, busy)) = self.busy.get_full_mut(&done.who.work()) {
            self.sheet.advance(at, busy, true);
            began = busy.item_began.take();
            if done.who.item.is_none() {
                began = Some(busy.began);
                self.busy.swap_remove_index(index);
            }
        }
        let mut result = done.result.clone();
        if self.detail != Detail::Whole
            && let Some(diff) = done.result.get("diff")
        {
            Arc::make_mut(&mut result)
                .insert("diff", diff::condensed(diff, self.context.settings.display.diff_context));
        }
        let ending = Ending {
            who: (&done.who).into(),
            status: done.status,
            elapsed: seconds(began.map(|began| at.saturating_duration_since(began))),
            looped: done.looped,
            ignored: done.ignored,
            rescued: done.rescued,
            verbose: done.verbose,
            result: Fields { all: result, keeps: kept_fields(done, self.detail, self.context.settings.verbosity) },
            error: done.error.as_ref().map(Into::into),
            outlook: done.outlook.as_deref().cloned(),
        };
        self.sheet.write(at, kind(ending));
    }
}

impl Sheet {
    fn write(&mut self, at: Instant, record: Record) {
        let (line, start) = (Line { record, t: Seconds(at.saturating_duration_since(self.began)) }, self.text.len());
        match serde_json::to_writer(&mut self.text, &line) {
            Ok(()) => self.text.push(b'\n'),
            Err(_) => self.text.truncate(start),
        }
    }

    fn has_room(&self, written_by_work: usize) -> bool {
        written_by_work < OUTPUT_OF_WORK && self.output_written < OUTPUT_OF_RUN
    }

    /// Writes what is due of an attempt. If it ends before it is live, its output is forgotten, as on the console.
    fn advance(&mut self, now: Instant, busy: &mut Busy, is_over: bool) {
        let Some(attempt) = &mut busy.attempt else { return };
        let is_slow = now >= attempt.began + QUIET;
        if is_slow && !std::mem::replace(&mut attempt.is_announced, true) {
            self.write(
                attempt.began,
                Record::Running { who: (&attempt.who).into(), allowed: seconds(attempt.allowed) },
            );
        }
        if let Some(printed) = &mut attempt.output {
            if now >= attempt.live_from {
                self.print(now, &attempt.who, printed, &mut busy.output_written, is_over);
            } else if is_over {
                self.backlog -= printed.backlog.iter().map(|(.., data)| data.len()).sum::<usize>();
            }
        }
        if is_over {
            busy.attempt = None;
        }
    }

    fn print(&mut self, now: Instant, who: &Who, printed: &mut Printed, written: &mut usize, is_over: bool) {
        for (at, stream, data) in printed.backlog.drain(..) {
            self.backlog -= data.len();
            let lines = &mut printed.lines[stream as usize];
            if data.is_empty() {
                lines.gap();
            } else if self.has_room(*written) {
                *written += data.len();
                self.output_written += data.len();
                self.lines(at, who, stream, |each| lines.push(at, &data, each));
            } else {
                printed.dropped[stream as usize] += data.len();
            }
        }
        for (stream, lines) in STREAMS.into_iter().zip(&mut printed.lines) {
            self.lines(now, who, stream, |each| if is_over { lines.finish(each) } else { lines.tick(now, each) });
        }
        for (stream, bytes) in STREAMS.into_iter().zip(printed.dropped).filter(|(_, bytes)| is_over && *bytes > 0) {
            self.write(now, Record::OutputDropped { who: who.into(), stream, bytes });
        }
    }

    fn lines(&mut self, at: Instant, who: &Who, stream: Stream, read: impl FnOnce(&mut dyn FnMut(&[u8]))) {
        let mut lines = Vec::new();
        read(&mut |line| {
            let line = String::from_utf8_lossy(line);
            // Taking out the colours may join up a secret that they had split.
            lines.push(self.secrets.mask(&neutralise(&line)).into_owned());
        });
        if !lines.is_empty() {
            self.write(at, Record::Output { who: who.into(), stream, lines });
        }
    }
}

fn kept_fields(done: &Finished, detail: Detail, verbosity: u8) -> fn(&str) -> bool {
    fn is_public(field: &str) -> bool {
        !field.starts_with("_ansible_")
    }
    let has_failed = matches!(done.status, Status::Failed | Status::Unreachable);
    let is_bulky = matches!(ShownAs::of(&done.who.task), ShownAs::GatheredFacts | ShownAs::FactListing);
    let is_logged = detail == Detail::Adhoc || (!is_bulky && (done.verbose || verbosity > 0));
    let is_whole = detail == Detail::Whole;
    match () {
        () if !(is_whole || has_failed || is_logged) => match done.status {
            Status::Changed => {
                |field| matches!(field, "warnings" | "deprecations" | "censored" | "diff" | "dest" | "path" | "name")
            }
            _ => |field| matches!(field, "warnings" | "deprecations" | "censored"),
        },
        // The items have been written one by one.
        () if done.looped && done.who.item.is_none() => |field| is_public(field) && field != "results",
        () if is_whole => is_public,
        () => |field| is_public(field) && field != "invocation",
    }
}

fn outcome(hosts: &[(Text, Counts)]) -> Outcome {
    let those = |count: fn(&Counts) -> u64| hosts.iter().filter(|(_, counts)| count(counts) > 0).count();
    Outcome {
        exit_code: 0,
        hosts: hosts.len(),
        changed: those(|counts| counts.changed),
        failed: those(|counts| counts.failed),
        unreachable: those(|counts| counts.unreachable),
    }
}

/// For the events that are written as they are.
fn record(event: &Event) -> Option<Record> {
    let fields = |all| Fields { all: Arc::new(all), keeps: |_| true };
    Some(match event {
        Event::RunStarted(run) => Record::RunStarted { version: VERSION, run: (**run).clone() },
        Event::PlaybookStarted { path, plays } => {
            Record::PlaybookStarted { path: path.to_string_lossy().into_owned(), plays: *plays }
        }
        Event::PlayStarted { name, check_mode, .. } => {
            Record::PlayStarted { name: name.clone(), check_mode: *check_mode }
        }
        Event::BatchStarted(batch) => {
            let tasks = batch.outline.iter().filter(|_| batch.number == 1).map(Into::into).collect();
            Record::BatchStarted { tasks, number: batch.number, batches: batch.batches, hosts: names(&batch.hosts) }
        }
        Event::NoHostsMatched => Record::NoHostsMatched,
        Event::NoHostsLeft => Record::NoHostsLeft,
        Event::TaskStarted(task) => Record::TaskStarted {
            task: task.id,
            name: task.name.clone(),
            action: Name(task.action.clone()),
            role: task.role.clone(),
            origin: (&task.origin).into(),
            handler: task.is_handler,
            check_mode: task.check_mode,
            hosts: task.host_count,
        },
        Event::Notice { who, evidence } => Record::Notice { who: who.into(), evidence: evidence.into() },
        Event::Waiting { who, what, elapsed } => {
            Record::Waiting { who: who.into(), what: what.clone(), elapsed: Seconds(*elapsed) }
        }
        Event::Said { who, text } => Record::Said { who: who.into(), text: text.clone() },
        Event::Retry(retry) => Record::Retry {
            who: (&retry.who).into(),
            condition: retry.condition.clone(),
            seen: fields(retry.seen.iter().cloned().collect()),
            attempt: retry.attempt,
            attempts: retry.attempts,
            time_left: Seconds(retry.time_left),
        },
        Event::CutShort(cut) => Record::CutShort {
            who: (&cut.who).into(),
            limit: cut.limit,
            allowed: seconds(cut.allowed),
            evidence: (&cut.evidence).into(),
            survivors: match &cut.fate {
                Fate::Survived(processes) => processes.iter().map(Into::into).collect(),
                _ => Vec::new(),
            },
            left_running: matches!(cut.fate, Fate::LeftRunning),
        },
        Event::Diagnosis { who, command, rc, output } => {
            Record::Diagnosis { who: who.into(), command: command.clone(), rc: *rc, output: output.clone() }
        }
        Event::Included { what, hosts, item } => {
            Record::Included { what: what.clone(), hosts: names(hosts), item: item.clone().map(Data) }
        }
        Event::HandlerNotified { handler, host } => {
            Record::HandlerNotified { handler: handler.clone(), host: Name(host.clone()) }
        }
        Event::Detail { verbosity, text } => Record::Detail { verbosity: *verbosity, text: text.clone() },
        Event::Warning(warning) => Record::Warning(warning.into()),
        Event::Deprecation(warning) => Record::Deprecation(warning.into()),
        Event::Error(error) => Record::Error(error.into()),
        Event::Stopping => Record::Stopping,
        Event::Steered(Steered { action, hosts, time, after, is_forced }) => Record::Steered {
            action: *action,
            hosts: names(hosts),
            time: seconds(*time),
            after: *after,
            forced: *is_forced,
        },
        Event::Paused { elapsed } => Record::Paused { elapsed: Seconds(*elapsed) },
        Event::Recap { hosts, custom, check_mode, .. } => Record::Recap {
            hosts: hosts
                .iter()
                .map(|(host, counts)| HostCounts { host: Name(host.clone()), counts: *counts })
                .collect(),
            custom: fields(custom.clone()),
            check_mode: *check_mode,
        },
        Event::Resumable { command, pending_handlers, unfinished } => {
            let pending = |(handler, hosts): &(String, Vec<Text>)| PendingHandler {
                handler: handler.clone(),
                hosts: names(hosts),
            };
            Record::Resumable {
                command: command.clone(),
                pending_handlers: pending_handlers.iter().map(pending).collect(),
                half_way: names(&unfinished.half_way),
                not_started: names(&unfinished.not_started),
            }
        }
        _ => return None,
    })
}
