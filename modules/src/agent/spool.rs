//! A job's frames that the controller has not acknowledged. They live in memory, and their size is bounded.

use std::collections::VecDeque;

use fleetplay_wire::{Frame, FrameKind};

/// Bytes that may be on their way at once.
const WINDOW: usize = 2 << 20;
/// Output that may wait behind the window. Beyond it the oldest is dropped: a slow or absent controller
/// never holds up a job, and the result has a copy of its own.
const BACKLOG: usize = 32 << 20;
const HURRIED_BACKLOG: usize = 256 << 10;
const LARGEST_MERGED: usize = 32 << 10;

#[derive(Debug, Default)]
pub struct Spool {
    acknowledged: u64,
    /// Frames that have their place in the count. The first `sent` have been written to the present line.
    counted: Queue,
    sent: usize,
    waiting: Queue,
    /// Bytes of standard output and error that the controller has yet to be told of.
    dropped: [u64; 2],
    ended: bool,
}

#[derive(Debug, Default)]
struct Queue {
    frames: VecDeque<Frame>,
    size: usize,
}

impl Queue {
    fn push(&mut self, frame: Frame) {
        self.size += frame.size();
        self.frames.push_back(frame);
    }

    fn remove(&mut self, index: usize) -> Option<Frame> {
        self.frames.remove(index).inspect(|frame| self.size -= frame.size())
    }
}

impl Spool {
    pub fn push(&mut self, frame: Frame) {
        self.ended |= frame.kind == FrameKind::End;
        if !frame.kind.is_output() {
            return self.waiting.push(frame);
        }
        match self.waiting.frames.back_mut() {
            Some(last) if last.kind == frame.kind && last.size() < LARGEST_MERGED => {
                last.body.extend_from_slice(&frame.body);
                self.waiting.size += frame.body.len();
            }
            _ => self.waiting.push(frame),
        }
        self.trim(BACKLOG);
    }

    /// For a job whose end somebody waits for: on a slow link, a long backlog would hold that up for minutes.
    pub fn hurry(&mut self) {
        self.trim(HURRIED_BACKLOG);
    }

    fn trim(&mut self, room: usize) {
        while self.waiting.size > room
            && let Some(oldest) = self.waiting.frames.iter().position(|frame| frame.kind.is_output())
            && let Some(frame) = self.waiting.remove(oldest)
        {
            self.dropped[usize::from(frame.kind == FrameKind::Stderr)] += frame.body.len() as u64;
        }
    }

    /// The next frame for the line, if the window has room for one.
    pub fn next_to_send(&mut self) -> Option<&Frame> {
        if self.sent == self.counted.frames.len() {
            if self.counted.size >= WINDOW {
                return None;
            }
            self.count_one()?;
        }
        self.sent += 1;
        self.counted.frames.get(self.sent - 1)
    }

    fn count_one(&mut self) -> Option<()> {
        let job = self.waiting.frames.front()?.job;
        let gap =
            [FrameKind::Stdout, FrameKind::Stderr].into_iter().zip(&mut self.dropped).find(|(_, bytes)| **bytes > 0);
        let frame = match gap {
            Some((kind, bytes)) => Frame::new(kind, job).with_number(std::mem::take(bytes)),
            None => self.waiting.remove(0)?,
        };
        self.counted.push(frame);
        Some(())
    }

    pub fn acknowledge(&mut self, count: u64) {
        while self.acknowledged < count && self.counted.remove(0).is_some() {
            self.acknowledged += 1;
            self.sent = self.sent.saturating_sub(1);
        }
    }

    pub fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    /// A new line has none of the frames that are not acknowledged.
    pub fn rewind(&mut self) {
        self.sent = 0;
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.frames.is_empty()
    }

    /// A download cannot be dropped, so its worker has to wait.
    pub fn is_choked(&self) -> bool {
        self.waiting.size > WINDOW && self.waiting.frames.back().is_some_and(|frame| frame.kind == FrameKind::Download)
    }

    pub fn is_delivered(&self) -> bool {
        self.ended && self.counted.frames.is_empty() && !self.has_waiting()
    }

    /// Frames from which `restore` makes the same spool.
    pub fn save(mut self, job: u64) -> impl Iterator<Item = Frame> {
        while self.count_one().is_some() {}
        std::iter::once(Frame::new(FrameKind::Ack, job).with_number(self.acknowledged)).chain(self.counted.frames)
    }

    pub fn restore(&mut self, frame: Frame) {
        self.ended = true;
        match frame.kind {
            FrameKind::Ack => self.acknowledged = frame.number,
            _ => self.counted.push(frame),
        }
    }
}
