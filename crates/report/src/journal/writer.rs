//! Appends a run's events to its file.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use fleetplay_context::{Event, RunContext};
use fleetplay_value::Error;

use crate::consumer::Consumer;
use crate::stream::{Detail, Recorder};

pub struct Writer {
    context: RunContext,
    recorder: Recorder,
    /// `None` after a write has failed, so that no line follows half of one.
    file: Option<File>,
    path: PathBuf,
}

impl Writer {
    pub fn new(context: &RunContext, file: File, path: PathBuf, detail: Detail) -> Self {
        Self { context: context.clone(), recorder: Recorder::new(context, detail), file: Some(file), path }
    }
}

impl Consumer for Writer {
    fn take(&mut self, at: Instant, event: Event) {
        if self.file.is_some() {
            self.recorder.take(at, &event);
        }
    }

    /// What the kernel has been given outlives `kill -9`, so nothing here waits for the disk.
    fn write_out(&mut self, now: Instant, _: bool) {
        self.recorder.write_out(now, |lines| {
            if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(lines)) {
                self.file = None;
                let path = self.path.display();
                self.context
                    .warn(Error::new(format!("the rest of this run is not recorded: cannot write '{path}': {error}")));
            }
        });
    }

    fn has_timers(&self) -> bool {
        self.file.is_some() && self.recorder.has_timers()
    }
}
