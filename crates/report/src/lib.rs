//! Every output of a run is a consumer of its events. Any thread emits; each consumer has a thread that masks secrets,
//! formats and writes.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

mod attach;
mod awx;
mod console;
mod consumer;
mod diff;
mod digest;
mod failure;
mod html;
pub mod journal;
mod json;
mod junit;
mod live;
mod log_file;
mod page;
mod plan;
mod queue;
mod redactor;
mod replay;
mod reporter;
mod shown_as;
mod standings;
mod status;
mod steering;
mod stream;
mod style;
mod summary;
mod terminal;
mod text;
mod tree;

pub use attach::attach;
pub use consumer::Consumer;
pub use html::page as html_page;
pub use json::json_line;
pub use junit::Junit;
pub use plan::Tallier;
pub use replay::{Selection, show};
pub use reporter::Reporter;
pub use standings::Standings;
pub use status::{abandon as abandon_status, hold as hold_status, takes_keys};
pub use stream::JsonOutput;
pub use style::Style;
pub use terminal::{Terminal, TerminalSettings};
pub use tree::Tree;
