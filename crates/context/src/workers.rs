//! The threads that render, hash and read files. They are not those that serve connections, so nothing that they do
//! can make a healthy host look dead. One that is held up is replaced, so that it holds up no other host.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use tokio::runtime::Handle;

use crate::activity::Activity;

/// Templates and includes nest by recursion. Pages that are never touched cost nothing.
const STACK_SIZE: usize = 64 << 20;

pub type Runnable = async_task::Runnable<Arc<Activity>>;

pub struct Workers {
    state: Mutex<State>,
    queued: Condvar,
    /// The runtime that has the timers and the sockets.
    io: Handle,
    cores: usize,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Runnable>,
    threads: HashMap<u64, Thread, foldhash::fast::RandomState>,
    next_id: u64,
    idle: usize,
    held_up: usize,
    is_closed: bool,
}

#[derive(Default)]
struct Thread {
    /// Its `stat` under /proc.
    stat: Option<Arc<Path>>,
    poll: Option<Poll>,
}

/// One stretch of work, from one `await` to the next.
pub struct Poll {
    pub activity: Arc<Activity>,
    /// It is in a `Wait`, which has its own notices and limits.
    pub is_waiting: bool,
    /// Another thread may take its place.
    pub is_held_up: bool,
    /// When the supervisor first saw it.
    pub seen: Option<Instant>,
    /// The step that the supervisor saw last, since when, and whether a thread watches it.
    pub step: Option<(u64, Instant, bool)>,
}

thread_local! {
    static WORKER: RefCell<Option<(Arc<Workers>, u64)>> = const { RefCell::new(None) };
}

impl Workers {
    pub fn new(io: Handle) -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Arc::new(Self { state: Mutex::default(), queued: Condvar::new(), io, cores })
    }

    pub fn push(self: &Arc<Self>, runnable: Runnable) {
        let mut state = self.state.lock();
        state.queue.push_back(runnable);
        // A worker takes it next itself, which saves waking another for every task of a lone host.
        if state.queue.len() > 1 || WORKER.with_borrow(Option::is_none) {
            self.rouse(&mut state);
        }
    }

    /// Sees to it that somebody comes for what is queued.
    fn rouse(self: &Arc<Self>, state: &mut State) {
        if state.queue.is_empty() {
            return;
        }
        if state.idle > 0 {
            self.queued.notify_one();
        } else if state.threads.len() - state.held_up < self.cores {
            let (workers, id) = (self.clone(), state.next_id);
            let builder = std::thread::Builder::new().name("worker".into()).stack_size(STACK_SIZE);
            // Without it the work waits for one of the others, and the next look tries again.
            if builder.spawn(move || workers.work(id)).is_ok() {
                state.threads.insert(id, Thread::default());
                state.next_id += 1;
            }
        }
    }

    fn work(self: Arc<Self>, id: u64) {
        let _inside = self.io.enter();
        WORKER.set(Some((self.clone(), id)));
        let stat = Path::new("/proc/thread-self/stat").canonicalize().ok().map(Arc::from);
        let mut state = self.state.lock();
        state.threads.entry(id).or_default().stat = stat;
        while state.threads.len() - state.held_up <= self.cores {
            let Some(runnable) = state.queue.pop_front() else {
                if state.is_closed {
                    break;
                }
                state.idle += 1;
                self.queued.wait(&mut state);
                state.idle -= 1;
                continue;
            };
            let activity = runnable.metadata().clone();
            let poll =
                Poll { activity: activity.clone(), is_waiting: false, is_held_up: false, seen: None, step: None };
            state.threads.entry(id).or_default().poll = Some(poll);
            self.rouse(&mut state);
            parking_lot::MutexGuard::unlocked(&mut state, move || activity.enter(|| _ = runnable.run()));
            if state.threads.entry(id).or_default().poll.take().is_some_and(|poll| poll.is_held_up) {
                state.held_up -= 1;
            }
        }
        state.threads.remove(&id);
        self.rouse(&mut state);
    }

    /// Shows `look` each poll that is under way, with its thread's `stat`. Says whether the workers are still open.
    pub fn inspect(self: &Arc<Self>, mut look: impl FnMut(&mut Poll, Option<&Arc<Path>>)) -> bool {
        let state = &mut *self.state.lock();
        for Thread { stat, poll } in state.threads.values_mut() {
            if let Some(poll) = poll {
                state.held_up -= usize::from(poll.is_held_up);
                look(poll, stat.as_ref());
                state.held_up += usize::from(poll.is_held_up);
            }
        }
        self.rouse(state);
        !state.is_closed
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.queued.notify_all();
    }

    /// Gives what was said of the thread before.
    fn set_waiting(self: &Arc<Self>, id: u64, is_waiting: bool) -> bool {
        let state = &mut *self.state.lock();
        let Some(poll) = state.threads.get_mut(&id).and_then(|thread| thread.poll.as_mut()) else { return false };
        poll.activity.advance();
        state.held_up += usize::from(!std::mem::replace(&mut poll.is_held_up, true));
        let before = std::mem::replace(&mut poll.is_waiting, is_waiting);
        self.rouse(state);
        before
    }
}

pub fn is_worker() -> bool {
    WORKER.with_borrow(Option::is_some)
}

/// For work that blocks its thread within a `Wait`. Another thread takes this one's place at once.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    let Some((workers, id)) = WORKER.with_borrow(Clone::clone) else { return work() };
    let before = workers.set_waiting(id, true);
    let result = work();
    workers.set_waiting(id, before);
    result
}
