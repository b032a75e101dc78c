//! The parts of Python's behaviour that playbooks rely on, for the controller and the agent alike.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

pub mod checksum;
pub mod encoding;
pub mod fnmatch;
pub mod json;
mod nss;
pub mod path;
pub mod regex;
pub mod repr;
pub mod shlex;
mod text;

pub use nss::{getent, nslookup};
pub use repr::to_text;
pub use text::{parse_bool, splitlines, strerror};
