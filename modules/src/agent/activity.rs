//! Tells slow work from a stall: output, I/O, CPU or a new process anywhere in the tree is progress.

use std::time::{Duration, Instant};

use fleetplay_wire::Limits;

use crate::process::tree::{Tree, Usage};

/// An idle Go or Python program wakes now and then, and that adds up. So CPU counts only as this many
/// clock ticks, of 10 ms each, within `CPU_WINDOW`.
const CPU_TICKS: u64 = 4;
const CPU_WINDOW: Duration = Duration::from_secs(10);

pub struct Activity {
    progressed: Instant,
    looked: Instant,
    looks: u32,
    interval: Duration,
    usage: Option<Usage>,
    /// Asked for only while nothing else moves, since a busy host has many sockets to list.
    traffic: Option<u64>,
    /// When the present window began, and the CPU used until then.
    window: (Instant, u64),
}

impl Activity {
    pub fn new(limits: &Limits) -> Self {
        let shortest = [limits.stall, limits.notice, limits.timeout].into_iter().flatten().min();
        let interval =
            (shortest.unwrap_or(Duration::MAX) / 8).clamp(Duration::from_millis(100), Duration::from_secs(4));
        let now = Instant::now();
        Self { progressed: now, looked: now, looks: 0, interval, usage: None, traffic: None, window: (now, 0) }
    }

    pub fn note_progress(&mut self) {
        self.progressed = Instant::now();
    }

    pub fn idle(&self) -> Duration {
        self.progressed.elapsed()
    }

    /// The first looks come sooner, since only the second can tell whether anything has happened.
    pub fn next_look(&self) -> Duration {
        let interval = self.interval.min(Duration::from_millis(500).saturating_mul(self.looks + 1));
        interval.saturating_sub(self.looked.elapsed())
    }

    pub fn look(&mut self, tree: &Tree) {
        let now = Instant::now();
        let usage = tree.usage();
        let progressed = self.usage.is_some_and(|before| {
            (usage.processes, usage.io) != (before.processes, before.io) || usage.cpu >= self.window.1 + CPU_TICKS
        });
        let traffic = (!progressed && self.usage.is_some()).then(|| tree.traffic());
        let progressed = progressed || traffic.zip(self.traffic).is_some_and(|(now, before)| now != before);
        self.traffic = traffic;
        if progressed {
            self.progressed = now;
        }
        if progressed || self.usage.is_none() || now - self.window.0 >= CPU_WINDOW {
            self.window = (now, usage.cpu);
        }
        (self.usage, self.looked, self.looks) = (Some(usage), now, self.looks.saturating_add(1).min(100));
    }
}
