//! What all parts of one run share: settings, events, secrets, cancellation, prompts, and the one bounded wait.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

pub mod activity;
mod callback_result;
pub mod compat;
mod event;
mod files;
mod limits;
pub mod local_program;
mod no_log;
mod run_context;
pub mod secrets;
pub mod settings;
pub mod steering;
mod supervisor;
mod text;
mod wait;
mod workers;

pub use callback_result::CallbackResults;
pub use event::{
    BatchInfo, Changes, Counts, CutShort, Doubt, Event, EventSink, Finished, Outlook, Retry, RunInfo, Status, TaskInfo,
    Unfinished, Who, WorkKey,
};
pub use event::{CONDITION_READ, HINT};
pub use limits::{Extension, GaveUp, StatedWaits, TaskLimits};
pub use run_context::{INTERRUPTED, Prompts, RunContext, Unattended};
pub use supervisor::{Lost, Supervisor};
pub use text::{duration, fingerprint, neutralise, some_of};
pub use wait::Wait;
pub use workers::blocking;
