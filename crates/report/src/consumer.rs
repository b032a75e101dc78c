//! What an output of a run is.

use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::secrets::{Masker, Secrets};
use fleetplay_context::settings::Settings;
use fleetplay_context::{Event, RunContext};

use crate::style::Style;

pub trait Consumer: Send {
    /// Asked before each batch of events. What is kept or passed on is always masked.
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

    pub fn masker(self, secrets: &Secrets) -> Arc<Masker> {
        if self.shows_secrets { Arc::default() } else { secrets.masker() }
    }
}

/// Finds the secrets that the user is not to see.
pub fn user_masker(context: &RunContext) -> Arc<Masker> {
    Masking::for_user(&context.settings, Style::default()).masker(&context.secrets)
}
