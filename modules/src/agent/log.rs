//! What the agent tells a controller that is being debugged. Never a job's arguments or output.

use std::collections::VecDeque;
use std::fmt;

use fleetplay_wire::{Frame, FrameKind};

/// While the line is away or backed up, the oldest lines beyond these are dropped.
const MOST_WAITING: usize = 1000;

#[derive(Default)]
pub struct Log {
    pub is_wanted: bool,
    waiting: VecDeque<Frame>,
}

impl Log {
    /// A `job` of 0 stands for the session.
    pub fn note(&mut self, job: u64, line: fmt::Arguments) {
        if !self.is_wanted {
            return;
        }
        if self.waiting.len() == MOST_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back(Frame::new(FrameKind::Log, job).with_body(line.to_string()));
    }

    pub fn take(&mut self) -> impl Iterator<Item = Frame> {
        self.waiting.drain(..)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_lines_wait() {
        let mut log = Log { is_wanted: true, ..Log::default() };
        for job in 0..MOST_WAITING as u64 + 5 {
            log.note(job, format_args!("started"));
        }
        assert!(log.take().map(|frame| frame.job).eq(5..MOST_WAITING as u64 + 5));
    }
}
