//! Where callbacks meet the console: those that are built in, and what the others print.

use std::time::Instant;

use fleetplay_context::settings::StdoutCallback;
use fleetplay_context::{Event, neutralise};

use super::Console;
use super::json_document::JsonDocument;
use super::timing::Timing;
use crate::page::{Channel, Color};

#[derive(Default)]
pub struct Callbacks {
    json: JsonDocument,
    timing: Option<Timing>,
}

impl Console {
    pub(super) fn has_callbacks(&self) -> bool {
        let callbacks = &self.options.display.callbacks;
        callbacks.stdout == StdoutCallback::Json || !callbacks.timings.is_empty()
    }

    /// After the console's own lines for the event.
    pub(super) fn run_callbacks(&mut self, now: Instant, event: &Event) {
        let context = self.options.context.clone();
        let (config, display) = (context.config(), &context.settings.display);
        if display.callbacks.stdout == StdoutCallback::Json
            && let Some(document) = self.callbacks.json.take(now, event, config)
        {
            self.page.line(Channel::Out, Color::Plain, &document);
        }
        let timing = self.callbacks.timing.get_or_insert_with(|| Timing::new(now));
        let page = (self.options.width.max(80) - 1, self.options.verbosity);
        for lines in display.callbacks.timings.iter().filter_map(|kind| timing.take(*kind, now, event, config, page)) {
            self.page.line(Channel::Out, Color::Plain, &lines);
        }
    }

    pub(super) fn printed(&mut self, text: &str, to_stderr: bool) {
        let channel = if to_stderr || self.page.drops_out { Channel::Err } else { Channel::Out };
        let (secrets, plain) = (&self.options.context.secrets, neutralise(text));
        // A colour may have split a secret, which was then not recognised.
        match secrets.occur_in(&plain) && !self.options.display.show_secrets {
            true => self.page.line(channel, Color::Plain, &secrets.mask(&plain)),
            false => self.page.colored_lines(channel, text),
        }
    }
}

/// The time of day of a moment of this run.
pub fn wall_clock(at: Instant) -> jiff::Timestamp {
    jiff::Timestamp::now() - at.elapsed()
}
