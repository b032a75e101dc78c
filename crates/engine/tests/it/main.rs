//! The engine against hosts that exist only in memory: no root, no SSH and no agent.

mod fake;
mod resuming;
mod scheduling;
mod supervision;
