//! Events as lines of JSON: the format of the journal and of `--output json`.

mod data;
mod reader;
mod record;
mod recorder;
mod stdout;

pub use data::Seconds;
pub use reader::{Reader, RecordedEvent};
pub use record::{Evidence, Line, Outcome, Record};
pub use recorder::{Detail, Recorder};
pub use stdout::JsonOutput;

/// Rises when a reader of the old format would misread the new. New events and fields do not count.
pub const VERSION: u32 = 1;
