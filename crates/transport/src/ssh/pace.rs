//! Keeps handshakes few enough: for each server, and for the controller.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::route::Route;

const AT_FIRST: usize = 8;
const AT_LEAST: usize = 2;

/// So that each handshake ends long before its timeout, however many hosts wait and however busy the CPU is.
/// All runs of a process share that CPU.
static HANDSHAKES: Semaphore = Semaphore::const_new(64);
/// A host that has not taken the connection by then may be down, and must not hold up the others.
const PROMPT: Duration = Duration::from_secs(1);

/// A place among all handshakes. Jump hosts take none, since those who wait for them may hold every one.
pub async fn place(route: &Route) -> Option<SemaphorePermit<'static>> {
    if route.login.is_hop { None } else { HANDSHAKES.acquire().await.ok() }
}

/// Opens a stream, and gives a place for the handshake on it.
pub async fn reach<T>(route: &Route, open: impl Future<Output = T>) -> (T, Option<SemaphorePermit<'static>>) {
    let held = place(route).await;
    tokio::pin!(open);
    if let Ok(opened) = timeout(PROMPT, &mut open).await {
        return (opened, held);
    }
    drop(held);
    (open.await, place(route).await)
}

/// Stays under one server's MaxStartups, which is 10 unless its owner has lowered it.
pub struct Pace {
    turns: Semaphore,
    width: AtomicUsize,
    successes: AtomicU64,
}

impl Default for Pace {
    fn default() -> Self {
        Self { turns: Semaphore::new(AT_FIRST), width: AT_FIRST.into(), successes: 0.into() }
    }
}

impl Pace {
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok()
    }

    /// The server dropped the handshake of this turn, so there is one turn fewer from now on.
    pub fn slow_down(&self, turn: Option<SemaphorePermit<'_>>) {
        let narrower = |width| (width > AT_LEAST).then(|| width - 1);
        if let (Some(turn), Ok(_)) = (turn, self.width.fetch_update(Ordering::Relaxed, Ordering::Relaxed, narrower)) {
            turn.forget();
        }
    }

    pub fn count_success(&self) {
        self.successes.fetch_add(1, Ordering::Relaxed);
    }

    pub fn successes(&self) -> u64 {
        self.successes.load(Ordering::Relaxed)
    }
}
