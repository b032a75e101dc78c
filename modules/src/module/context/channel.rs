//! A worker's end of the socket to its agent.
//!
//! The agent says two things without a frame, so that any thread can see them at any time without reading:
//! it shuts its sending side when it ends the job, and closes the socket when it stops supervising.

use std::collections::VecDeque;
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::time::Duration;

use fleetplay_wire::{Decoder, Frame, FrameKind};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use super::lock;
use crate::module::{Failure, Result, scraps};
use crate::process::{census::Census, os, tree::Roots, tree::Tree};

pub struct Channel {
    socket: UnixStream,
    writing: Mutex<()>,
    reading: Mutex<(Decoder, VecDeque<Frame>)>,
    in_transaction: AtomicBool,
    /// See `Roots`. Zero for none.
    guest: AtomicI32,
    /// The agent has left this job to finish its package transaction.
    released: AtomicBool,
}

pub fn halted() -> Failure {
    Failure::new("the task was ended")
}

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        let (writing, reading) = Default::default();
        Self { socket, writing, reading, in_transaction: false.into(), guest: 0.into(), released: false.into() }
    }

    pub fn begin_job(&self) {
        self.in_transaction.store(false, Relaxed);
        self.guest.store(0, Relaxed);
    }

    pub fn tell(&self, frame: &Frame) {
        if frame.kind == FrameKind::Transaction {
            self.in_transaction.store(frame.number == 1, Relaxed);
        } else if frame.kind == FrameKind::Guest {
            self.guest.store(frame.number as i32, Relaxed);
        }
        let mut bytes = Vec::new();
        frame.encode(&mut bytes);
        let _turn = lock(&self.writing);
        // If the agent is gone, `is_halted` finds out.
        let _ = (&self.socket).write_all(&bytes);
    }

    /// What to poll for `RDHUP`, to learn when `is_halted` has news.
    pub fn alarm(&self) -> Option<BorrowedFd<'_>> {
        (!self.released.load(Relaxed)).then(|| self.socket.as_fd())
    }

    /// Whether the agent is ending the job. If there is no agent any more, ends the job here and does not return.
    pub fn is_halted(&self) -> bool {
        let Some(socket) = self.alarm() else { return false };
        let mut watched = [PollFd::new(&socket, on_linux!(PollFlags::RDHUP))];
        os::poll(&mut watched, Some(Duration::ZERO));
        if !watched[0].revents().contains(PollFlags::HUP) {
            return watched[0].revents().contains(on_linux!(PollFlags::RDHUP));
        }
        let guest = Some(self.guest.load(Relaxed)).filter(|pid| *pid != 0);
        let tree = Tree::of(Roots { worker: os::own_pid(), guest }, &Census::default());
        if self.in_transaction.load(Relaxed) || tree.in_transaction() {
            self.released.store(true, Relaxed);
            return false;
        }
        scraps::remove_all();
        tree.kill_from_within()
    }

    /// Whether nothing comes for this long.
    pub fn stays_silent(&self, time: Duration) -> bool {
        lock(&self.reading).1.is_empty() && os::ready([Some(PollFd::new(&self.socket, PollFlags::IN))], time) == [false]
    }

    /// The answer to the oldest open `Want`, or between jobs the next `Start`.
    pub fn hear(&self) -> Result<Frame> {
        let (decoder, frames) = &mut *lock(&self.reading);
        let mut buffer = Vec::with_capacity(64 << 10);
        loop {
            if let Some(frame) = frames.pop_front() {
                return Ok(frame);
            }
            buffer.clear();
            match rustix::io::read(&self.socket, spare_capacity(&mut buffer)) {
                Ok(1..) => decoder.feed(&buffer, frames).map_err(Failure::during("the agent"))?,
                Err(Errno::INTR) => {}
                _ => return Err(halted()),
            }
        }
    }
}
