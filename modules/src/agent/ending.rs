//! Ends a job's whole tree in bounded time: TERM, a grace, then KILL until nothing is left.
//!
//! The worker goes last. As the subreaper it keeps every orphan in sight, and it passes on their last output.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::process::census::Census;
use crate::process::tree::Tree;

const GRACE: Duration = Duration::from_secs(2);
/// How long KILL is repeated. What lives after that is stuck in the kernel, or belongs to another user.
const KILLING: Duration = Duration::from_secs(2);
/// How long a module gets to remove its temporary files once its programs are gone, and then to die.
const TIDYING: Duration = Duration::from_millis(500);

pub struct Ending {
    tree: Tree,
    began: Instant,
    looked: Instant,
    /// Since when only the worker is left, or the others are given up on.
    alone: Option<Instant>,
    worker_is_done: bool,
}

impl Ending {
    pub const TICK: Duration = Duration::from_millis(20);

    pub fn begin(tree: Tree) -> Self {
        tree.signal_others(Signal::TERM);
        // A stopped process acts on TERM only when it runs again.
        tree.signal_others(Signal::CONT);
        Self { tree, began: Instant::now(), looked: Instant::now(), alone: None, worker_is_done: false }
    }

    pub fn admit(&mut self, guest: Option<i32>) {
        self.tree.admit(guest);
    }

    pub fn worker_is_done(&mut self) {
        self.worker_is_done = true;
    }

    /// Once it is over, gives the survivors.
    pub fn advance(&mut self, census: &Census) -> Option<Tree> {
        if self.looked.elapsed() < Self::TICK / 2 {
            return None;
        }
        self.looked = Instant::now();
        self.tree = self.tree.again(census);
        let elapsed = self.began.elapsed();
        if elapsed >= GRACE {
            self.tree.signal_others(Signal::KILL);
        }
        if self.tree.has_others() && elapsed < GRACE + KILLING {
            return None;
        }
        let alone = self.alone.get_or_insert_with(Instant::now).elapsed();
        if self.tree.pids().next().is_none() || alone >= 2 * TIDYING {
            self.tree.kill_root();
            return Some(self.tree.clone());
        }
        if self.worker_is_done || alone >= TIDYING {
            self.tree.kill_root();
        }
        None
    }
}
