//! The job events of ansible-runner, through which AWX follows a run.
//!
//! Runner reads the run's terminal. A mark there opens an event and names the file that holds its data; the text up to
//! the next mark is that event's `stdout`. So the console writes as ever, and its text is framed afterwards.

mod delivery;
mod job_events;
mod results;

use std::path::Path;
use std::time::Instant;

use fleetplay_context::Event;

use crate::page::{Channel, Page};
use crate::style::Style;
use delivery::Delivery;
use job_events::JobEvents;

pub struct Runner {
    events: JobEvents,
    delivery: Delivery,
}

impl Runner {
    pub fn new(artifacts: &Path) -> Self {
        Self { events: JobEvents::new(), delivery: Delivery::new(artifacts) }
    }

    /// Comes before the console is shown the event.
    pub fn hear(&mut self, at: Instant, event: &Event, style: Style) {
        if style != Style::FailuresOnly {
            self.events.hear(at, event, style == Style::Adhoc);
        }
    }

    /// Writes out what was heard, with the text that the console has made since the last call.
    pub fn frame(&mut self, page: &mut Page) {
        // Until then the output may be a listing or an inventory, and runner takes each line as it is.
        if self.events.has_begun() {
            let mut text: String = page.runs.drain(..).map(|(_, text)| text).collect();
            let mut events = self.events.take(!text.is_empty()).into_iter().peekable();
            while let Some(event) = events.next() {
                let stdout = if events.peek().is_none() { std::mem::take(&mut text) } else { String::new() };
                page.runs.push((Channel::Out, self.delivery.send(event, &stdout)));
            }
        }
        page.write_out();
    }
}
