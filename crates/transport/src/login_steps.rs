//! The steps of a login, which `-vvvv` and the debug log show.

use std::fmt;

use fleetplay_context::RunContext;

const VERBOSITY: u8 = 4;

pub fn are_wanted(context: &RunContext) -> bool {
    context.settings.verbosity >= VERBOSITY || tracing::enabled!(tracing::Level::DEBUG)
}

/// `step` must hold no password, and of a key only its name or fingerprint.
pub fn tell(context: &RunContext, host: &str, step: fmt::Arguments<'_>) {
    tracing::debug!("<{host}> {step}");
    context.detail(VERBOSITY, || format!("<{host}> {step}"));
}
