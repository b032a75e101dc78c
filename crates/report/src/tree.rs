//! `exec --tree`: each host's result in a file of its own.

use std::path::PathBuf;
use std::time::Instant;

use fleetplay_context::{Event, RunContext};
use fleetplay_value::Error;

use crate::consumer::{Consumer, Masking};
use crate::style::Style;

pub struct Tree {
    pub context: RunContext,
    pub folder: PathBuf,
}

impl Consumer for Tree {
    fn begin_batch(&mut self) -> Masking {
        Masking::for_user(&self.context.settings, Style::Adhoc)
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
