//! Hands a run's events to its consumers. Each has a queue and a thread, so a blocked terminal delays no other.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use fleetplay_context::secrets::Secrets;
use fleetplay_context::{Event, EventSink};
use fleetplay_value::{Error, Result};
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::consumer::Consumer;
use crate::queue::Queue;
use crate::redactor::Redactor;

/// How long events gather after a write. It saves a wake-up and a system call for each of them.
const GATHER: Duration = Duration::from_millis(4);
const TICK: Duration = Duration::from_millis(100);
/// How long a stopped run waits for an output that takes nothing.
const LAST_WAIT: Duration = Duration::from_secs(3);

pub struct Reporter {
    /// Locked while an event is handed out, so that all get those of two threads in one order.
    lanes: Mutex<Vec<Arc<Lane>>>,
    secrets: Arc<Secrets>,
    cancel: CancellationToken,
}

#[derive(Default)]
struct Lane {
    state: Mutex<State>,
    work: Condvar,
    flushed: Condvar,
    emptied: Notify,
}

#[derive(Default)]
struct State {
    queue: Queue,
    /// The thread sleeps until it is woken.
    is_asleep: bool,
    /// The consumer is gone or given up, so nobody may wait for it.
    is_closed: bool,
    batches: u64,
    flushes_asked: u64,
    flushes_done: u64,
}

impl Reporter {
    pub fn new(secrets: &Arc<Secrets>, cancel: &CancellationToken) -> Arc<Self> {
        Arc::new(Self { lanes: Mutex::default(), secrets: secrets.clone(), cancel: cancel.clone() })
    }

    /// `consumer` gets the events that are emitted from now on.
    pub fn attach(&self, consumer: impl Consumer + 'static) -> Result<()> {
        let (lane, secrets) = (Arc::new(Lane::default()), self.secrets.clone());
        let served = lane.clone();
        let thread = std::thread::Builder::new().name("report".into()).spawn(move || served.serve(consumer, &secrets));
        thread.map_err(|error| Error::new(format!("cannot start a thread for the output: {error}")))?;
        self.lanes.lock().push(lane);
        Ok(())
    }

    /// Returns when everything emitted so far has been written, or when a stopped run has given up on an output.
    pub fn flush(&self) {
        // The first is the terminal, which shows what the others may warn of.
        for lane in self.lanes().iter().rev() {
            lane.flush(&self.cancel);
        }
    }

    /// The last call of a run.
    pub fn close(&self) {
        self.flush();
        for lane in std::mem::take(&mut *self.lanes.lock()) {
            lane.close();
        }
    }

    /// For an event that has happened before.
    pub(crate) fn emit_at(&self, at: Instant, event: Event) {
        self.hand_out(|| at, event);
    }

    fn hand_out(&self, at: impl FnOnce() -> Instant, event: Event) {
        let (lanes, now) = (self.lanes.lock(), at());
        for (lane, event) in lanes.iter().zip(std::iter::repeat_n(event, lanes.len())) {
            let mut state = lane.state.lock();
            if !state.is_closed {
                state.queue.push(now, event);
            }
            if std::mem::take(&mut state.is_asleep) {
                lane.work.notify_one();
            }
        }
    }

    fn lanes(&self) -> Vec<Arc<Lane>> {
        self.lanes.lock().clone()
    }
}

#[async_trait]
impl EventSink for Reporter {
    fn emit(&self, event: Event) {
        self.hand_out(Instant::now, event);
    }

    async fn backpressure(&self) {
        loop {
            let full = self.lanes.lock().iter().find(|lane| lane.state.lock().queue.is_full()).cloned();
            let Some(lane) = full else { return };
            let emptied = lane.emptied.notified();
            if lane.state.lock().queue.is_full() && self.cancel.run_until_cancelled(emptied).await.is_none() {
                return;
            }
        }
    }
}

/// Lets everybody go if the consumer panics.
struct Closer<'a>(&'a Lane);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Lane {
    fn serve(&self, mut consumer: impl Consumer, secrets: &Arc<Secrets>) {
        let (_closer, mut redactor) = (Closer(self), Redactor::default());
        loop {
            let mut state = self.state.lock();
            if state.flushes_asked == state.flushes_done && !state.queue.is_filling() {
                self.work.wait_for(&mut state, GATHER);
            }
            if state.flushes_asked == state.flushes_done && state.queue.is_empty() && !state.is_closed {
                state.is_asleep = true;
                self.work.wait_for(&mut state, if consumer.has_timers() { TICK } else { Duration::from_secs(3600) });
                state.is_asleep = false;
            }
            if state.is_closed {
                return;
            }
            // Timers go by the moment of taking, so that a slow terminal does not make quick tasks look slow.
            let (events, now) = (state.queue.take(), Instant::now());
            let ticket = (state.flushes_asked > state.flushes_done).then_some(state.flushes_asked);
            state.batches += 1;
            drop(state);
            self.emptied.notify_waiters();

            let masking = consumer.begin_batch();
            redactor.configure(masking.hides(secrets), masking.debug_reveals);
            for (at, event) in events {
                redactor.pass(event, &mut |event| consumer.take(at, event));
            }
            consumer.write_out(now, ticket.is_some());
            if let Some(ticket) = ticket {
                self.state.lock().flushes_done = ticket;
                self.flushed.notify_all();
            }
        }
    }

    fn flush(&self, cancel: &CancellationToken) {
        let mut state = self.state.lock();
        state.flushes_asked += 1;
        let (ticket, mut last_moved) = (state.flushes_asked, (state.batches, Instant::now()));
        self.work.notify_one();
        while state.flushes_done < ticket && !state.is_closed {
            self.flushed.wait_for(&mut state, TICK);
            if state.batches != last_moved.0 || !cancel.is_cancelled() {
                last_moved = (state.batches, Instant::now());
            }
            state.is_closed |= last_moved.1.elapsed() >= LAST_WAIT;
        }
    }

    fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.queue.take();
        self.work.notify_one();
        self.flushed.notify_all();
        self.emptied.notify_waiters();
    }
}
