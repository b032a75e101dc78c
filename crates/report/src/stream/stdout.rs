//! `--output json`.

use std::os::fd::AsFd;
use std::time::Instant;

use fleetplay_context::{Event, RunContext};

use super::{Detail, Recorder};
use crate::consumer::Consumer;
use crate::page::write_all;

pub struct JsonOutput(Recorder);

impl JsonOutput {
    pub fn new(context: &RunContext) -> Self {
        Self(Recorder::new(context, Detail::Whole))
    }
}

impl Consumer for JsonOutput {
    fn take(&mut self, at: Instant, event: Event) {
        self.0.take(at, &event);
    }

    fn write_out(&mut self, now: Instant, _: bool) {
        self.0.write_out(now, |lines| write_all(std::io::stdout().as_fd(), lines));
    }

    fn has_timers(&self) -> bool {
        self.0.has_timers()
    }
}
