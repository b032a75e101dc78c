//! The data that playbooks, inventories and results are made of, and the files and formats that it comes in.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

pub mod ansible_json;
mod error;
mod file_cache;
pub mod key_value;
pub mod literal;
mod origin;
pub mod path;
pub mod source;
pub mod tagged;
mod value;
pub mod vault;
pub mod yaml;

pub use error::{Error, ErrorKind, Result, Subject, closest};
pub use file_cache::{FileCache, FileVersion};
pub use origin::Origin;
pub use value::{List, Map, Merge, Text, Time, Value};
