//! Decides which of a running attempt's output is shown, and when.

pub(super) mod lines;
mod repeats;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fleetplay_context::settings::Live;
use fleetplay_wire::Stream;

use crate::text::size;
use lines::Lines;
use repeats::{Fold, Repeats};

/// A quicker attempt stays as quiet as it is under Ansible.
pub const QUIET: Duration = Duration::from_secs(1);
const FIRST_SUMMARY: Duration = Duration::from_secs(2);
const SLOWEST_SUMMARY: Duration = Duration::from_secs(120);
/// Nobody reads more than this, and a log should not grow by gigabytes.
const BURST_LINES: f64 = 10_000.0;
const LINES_A_SECOND: f64 = 1_000.0;
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

/// When the output of an attempt that began then is first shown. Under `Live::Never`, none comes.
pub fn live_from(began: Instant, live: Live) -> Instant {
    if live == Live::Always { began } else { began + QUIET }
}

pub enum Line {
    Said(Stream, String),
    /// The latest of this many lines that were alike.
    Folded(Stream, String, u64),
    /// The same, when later lines have been shown already.
    FoldedEarlier(Stream, String, u64),
    /// How much was left out.
    Dropped(String),
}

impl Line {
    fn of_fold(stream: Stream, Fold { line, count, is_late }: Fold) -> Self {
        match (is_late, count) {
            (true, _) => Self::FoldedEarlier(stream, text(&line), count),
            (false, 1) => Self::Said(stream, text(&line)),
            (false, _) => Self::Folded(stream, text(&line), count),
        }
    }
}

/// One host's output for one task or item. What repeats is remembered across its retries.
pub struct Feed {
    live_from: Instant,
    backlog: VecDeque<(Stream, Vec<u8>)>,
    backlog_bytes: usize,
    streams: [(Lines, Repeats); 2],
    allowance: f64,
    refilled: Instant,
    dropped: usize,
    summary_due: Option<Instant>,
    summary_interval: Duration,
}

impl Feed {
    pub fn new(live_from: Instant) -> Self {
        Self {
            live_from,
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            streams: Default::default(),
            allowance: BURST_LINES,
            refilled: live_from,
            dropped: 0,
            summary_due: None,
            summary_interval: FIRST_SUMMARY,
        }
    }

    pub fn is_live(&self, now: Instant) -> bool {
        now >= self.live_from
    }

    /// Starts the next attempt.
    pub fn restart(&mut self, live_from: Instant) {
        self.live_from = live_from;
    }

    /// Until the attempt is live, its newest `room` bytes are kept.
    pub fn push(&mut self, now: Instant, stream: Stream, data: Vec<u8>, room: usize, shown: &mut Vec<Line>) {
        self.backlog_bytes += data.len();
        match self.backlog.back_mut() {
            Some((last, bytes)) if *last == stream && bytes.len() + data.len() < 4096 => bytes.extend(data),
            _ => self.backlog.push_back((stream, data)),
        }
        if now >= self.live_from {
            return self.read_backlog(now, shown);
        }
        while self.backlog_bytes > room
            && let Some((stream, oldest)) = self.backlog.pop_front()
        {
            self.backlog_bytes -= oldest.len();
            self.gap(stream, oldest.len());
        }
    }

    pub fn gap(&mut self, stream: Stream, bytes: usize) {
        self.dropped += bytes;
        self.streams[stream as usize].0.gap();
    }

    pub fn tick(&mut self, now: Instant, shown: &mut Vec<Line>) {
        if now < self.live_from {
            return;
        }
        self.read_backlog(now, shown);
        for stream in STREAMS {
            self.read(stream, shown, |lines, each| lines.tick(now, each));
        }
        if self.summary_due.is_some_and(|due| now >= due) {
            self.summarise(shown);
            self.summary_interval = SLOWEST_SUMMARY.min(self.summary_interval * 2);
        } else if self.dropped > 0 || self.streams.iter().any(|(_, repeats)| repeats.has_folded()) {
            self.summary_due.get_or_insert(now + self.summary_interval);
        }
    }

    /// The attempt is over. If it never went live, its output is forgotten.
    pub fn end_attempt(&mut self, now: Instant, shown: &mut Vec<Line>) {
        if now < self.live_from {
            self.backlog.clear();
            (self.backlog_bytes, self.dropped) = (0, 0);
        }
        self.read_backlog(now, shown);
        for stream in STREAMS {
            self.read(stream, shown, |lines, each| std::mem::take(lines).finish(each));
        }
    }

    pub fn summarise(&mut self, shown: &mut Vec<Line>) {
        self.summary_due = None;
        for (stream, (_, repeats)) in STREAMS.into_iter().zip(&mut self.streams) {
            shown.extend(repeats.take_folded().into_iter().map(|fold| Line::of_fold(stream, fold)));
        }
        if self.dropped > 0 {
            shown.push(Line::Dropped(size(std::mem::take(&mut self.dropped))));
        }
    }

    fn read_backlog(&mut self, now: Instant, shown: &mut Vec<Line>) {
        let earned = now.saturating_duration_since(self.refilled).as_secs_f64() * LINES_A_SECOND;
        (self.allowance, self.refilled) = (BURST_LINES.min(self.allowance + earned), now);
        while let Some((stream, data)) = self.backlog.pop_front() {
            self.read(stream, shown, |lines, each| lines.push(now, &data, each));
        }
        self.backlog_bytes = 0;
    }

    fn read(&mut self, stream: Stream, shown: &mut Vec<Line>, step: impl FnOnce(&mut Lines, &mut dyn FnMut(&[u8]))) {
        let (lines, repeats) = &mut self.streams[stream as usize];
        step(lines, &mut |line| {
            let Some(before) = repeats.offer(line) else { return };
            let mut affords = |line: &[u8]| {
                // Long lines cost more, so that the allowance bounds bytes too.
                let cost = 1.0 + (line.len() / 200) as f64;
                let is_affordable = self.allowance >= cost;
                match is_affordable {
                    true => self.allowance -= cost,
                    false => self.dropped += line.len() + 1,
                }
                is_affordable
            };
            shown.extend(before.into_iter().filter(|fold| affords(&fold.line)).map(|fold| Line::of_fold(stream, fold)));
            shown.extend(affords(line).then(|| Line::Said(stream, text(line))));
        });
    }
}

fn text(line: &[u8]) -> String {
    String::from_utf8_lossy(line).into_owned()
}
