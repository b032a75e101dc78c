//! `attach`: another process's run goes from its record through this one's terminal, as it happens.

use std::time::{Duration, Instant};

use fleetplay_context::settings::Live;
use fleetplay_context::{Event, RunContext};
use fleetplay_value::Result;
use jiff::Timestamp;

use crate::reporter::Reporter;
use crate::stream::{Reader, RecordedEvent};

const POLL: Duration = Duration::from_millis(50);
/// A long record is handed over in parts, so that no queue fills.
const PART: usize = 500;

/// Gives the run's exit code. There is none if the run was killed, or if `context` is cancelled first.
pub fn attach(
    context: &RunContext,
    reporter: &Reporter,
    mut reader: Reader,
    is_running: impl Fn() -> bool,
) -> Result<Option<u8>> {
    let age = reader.run.time.parse().ok().and_then(|began| Timestamp::now().duration_since(began).try_into().ok());
    let began = age.and_then(|age| Instant::now().checked_sub(age)).unwrap_or_else(Instant::now);
    reporter.emit_at(began, Event::RunStarted(reader.run.clone()));
    let mut count = 0;
    while !context.is_stopping() {
        // Asked first, so that nothing written before the run ended is missed.
        let is_running = is_running();
        while let Some(RecordedEvent { at, mut event, .. }) = reader.read()?.filter(|_| !context.is_stopping()) {
            let mut exit_code = None;
            match &mut event {
                // What is on record has gone live.
                Event::AttemptStarted { live, .. } => *live = Live::Always,
                Event::RunEnded { exit_code: code } => exit_code = Some(*code),
                _ => {}
            }
            reporter.emit_at(began + at, event);
            if exit_code.is_some() {
                return Ok(exit_code);
            }
            count += 1;
            if count % PART == 0 {
                reporter.flush();
            }
        }
        if !is_running {
            break;
        }
        std::thread::sleep(POLL);
    }
    Ok(None)
}
