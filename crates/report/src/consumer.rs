//! What an output of a run is.

use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::secrets::Secrets;
use fleetplay_context::settings::Settings;
use fleetplay_context::{Event, RunContext};

use crate::style::Style;

pub trait Consumer: Send {
    /// Asked before each batch of events. What is kept or passed on is masked, unless it is data.
    fn begin_batch(&mut self) -> Masking {
        Masking::default()
    }

    fn take(&mut self, at: Instant, event: Event);

    /// After each batch, and regularly while `has_timers`. At a flush nothing may be held back.
    fn write_out(&mut self, _now: Instant, _is_flush: bool) {}

    fn has_timers(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Default)]
pub struct Masking {
    pub shows_secrets: bool,
    pub debug_reveals: bool,
}

impl Masking {
    /// For what the user who started the run reads.
    pub fn for_user(settings: &Settings, style: Style) -> Self {
        // An ad hoc `debug` is the documented way to read a vaulted variable.
        Self { shows_secrets: settings.display.show_secrets, debug_reveals: style == Style::Adhoc }
    }

    pub fn hides(self, secrets: &Arc<Secrets>) -> Option<Arc<Secrets>> {
        (!self.shows_secrets).then(|| secrets.clone())
    }
}

/// The secrets that the user is not to see.
pub fn hidden_from_user(context: &RunContext) -> Arc<Secrets> {
    Masking::for_user(&context.settings, Style::default()).hides(&context.secrets).unwrap_or_default()
}
