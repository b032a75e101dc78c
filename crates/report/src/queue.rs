//! The bounded queue between a run and one consumer of its events.

use std::collections::HashMap;
use std::time::Instant;

use fleetplay_context::{Event, WorkKey};
use fleetplay_value::Value;
use fleetplay_wire::Stream;

/// Past this many queued bytes, live output is dropped and the engine is held between tasks.
const FULL: usize = 8 << 20;
/// Chunks this small get room beyond `FULL`, so that one host's flood does not silence the others.
const SMALL_CHUNK: usize = 1024;
const EVENT_WEIGHT: usize = 256;

#[derive(Default)]
pub struct Queue {
    events: Vec<(Instant, Event)>,
    weight: usize,
    /// Where in `events` the output that a stream is losing is counted.
    gaps: HashMap<(WorkKey, Stream), usize>,
}

impl Queue {
    pub fn push(&mut self, now: Instant, mut event: Event) {
        if let Event::Output { who, stream, data } = &event {
            let room = if data.len() <= SMALL_CHUNK { FULL + FULL / 4 } else { FULL };
            let key = (who.work(), *stream);
            if self.weight < room {
                self.gaps.remove(&key);
            } else if let Some((_, Event::OutputDropped { bytes, .. })) =
                self.gaps.get(&key).and_then(|index| self.events.get_mut(*index))
            {
                *bytes += data.len();
                return;
            } else {
                self.gaps.insert(key, self.events.len());
                event = Event::OutputDropped { who: who.clone(), stream: *stream, bytes: data.len() };
            }
        }
        self.weight += weight(&event);
        self.events.push((now, event));
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// It is worth emptying at once.
    pub fn is_filling(&self) -> bool {
        self.weight >= FULL / 8
    }

    pub fn is_full(&self) -> bool {
        self.weight >= FULL
    }

    pub fn take(&mut self) -> Vec<(Instant, Event)> {
        std::mem::take(self).events
    }
}

fn weight(event: &Event) -> usize {
    EVENT_WEIGHT
        + match event {
            Event::Output { data, .. } => data.capacity(),
            Event::Finished(done) | Event::Held(done) => {
                done.result.values().filter_map(Value::as_str).map(str::len).sum()
            }
            _ => 0,
        }
}
