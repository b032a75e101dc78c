//! The live output of a task with `register`. What a command prints just before it ends well is its answer, which
//! may be a token, and Ansible would not show it. So each piece waits to see whether the task goes on.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use fleetplay_context::{Event, RunContext, Who};
use fleetplay_wire::Stream;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

/// A second, and a little: for that long a command seems to run on if a daemon holds its pipes.
const WAIT: Duration = Duration::from_millis(1250);
/// Shared among a task's hosts.
const ROOM: usize = 16 << 20;

pub struct HeldOutput {
    context: RunContext,
    room: usize,
    held: Mutex<Held>,
    arrived: Notify,
}

#[derive(Default)]
struct Held {
    /// `Output` and `OutputDropped`, with the time at which each is due.
    events: VecDeque<(Instant, Event)>,
    bytes: usize,
    /// What has made room before `events`, and is yet to be told.
    dropped: HashMap<Stream, (Who, usize)>,
}

impl HeldOutput {
    pub fn new(context: &RunContext, host_count: usize) -> Self {
        let room = (ROOM / host_count.max(1)).clamp(256 << 10, 2 << 20);
        Self { context: context.clone(), room, held: Mutex::default(), arrived: Notify::new() }
    }

    pub fn hold(&self, event: Event) {
        let held = &mut *self.held.lock();
        if let Event::Output { data, .. } = &event {
            held.bytes += data.len();
        }
        held.events.push_back((Instant::now() + WAIT, event));
        // The oldest goes, since the reason of a failure comes last.
        while held.bytes > self.room
            && let Some((_, oldest)) = held.events.pop_front()
        {
            let (who, stream, bytes) = match oldest {
                Event::Output { who, stream, data } => {
                    held.bytes -= data.len();
                    (who, stream, data.len())
                }
                Event::OutputDropped { who, stream, bytes } => (who, stream, bytes),
                _ => continue,
            };
            held.dropped.entry(stream).or_insert((who, 0)).1 += bytes;
        }
        self.arrived.notify_one();
    }

    pub fn is_empty(&self) -> bool {
        self.held.lock().events.is_empty()
    }

    /// Shows each piece when it is due, for as long as it is polled.
    pub async fn show_in_time(&self) -> ! {
        loop {
            let due = self.held.lock().events.front().map(|(due, _)| *due);
            match due {
                Some(due) => sleep_until(due).await,
                None => self.arrived.notified().await,
            }
            self.show_up_to(Instant::now());
        }
    }

    /// For an attempt that has ended badly.
    pub fn show_all(&self) {
        self.show_up_to(Instant::now() + WAIT);
    }

    pub fn forget(&self) {
        *self.held.lock() = Held::default();
    }

    fn show_up_to(&self, time: Instant) {
        let held = &mut *self.held.lock();
        while let Some((_, event)) = held.events.pop_front_if(|(due, _)| *due <= time) {
            if let Event::Output { data, .. } = &event {
                held.bytes -= data.len();
            }
            for (stream, (who, bytes)) in held.dropped.drain() {
                self.context.emit(Event::OutputDropped { who, stream, bytes });
            }
            self.context.emit(event);
        }
    }
}
