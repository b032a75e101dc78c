//! `exec --tree`: each host's result in a file of its own.

use std::path::PathBuf;
use std::time::Instant;

use fleetplay_context::{Event, RunContext};
use fleetplay_value::Error;

use crate::consumer::{Consumer, Masking};

pub struct Tree {
    pub context: RunContext,
    pub folder: PathBuf,
}

impl Consumer for Tree {
    fn begin_batch(&mut self) -> Masking {
        // Programs read these files.
        Masking { shows_secrets: true, ..Masking::default() }
    }

    fn take(&mut self, _: Instant, event: Event) {
        let Event::Finished(done) = event else { return };
        let path = self.folder.join(done.who.host.replace('/', "_"));
        let json = serde_json::Value::from(done.result.to_json()).to_string();
        if let Err(error) = std::fs::create_dir_all(&self.folder).and_then(|()| std::fs::write(&path, json)) {
            self.context.warn(Error::new(format!("cannot write '{}': {error}", path.display())));
        }
    }
}
