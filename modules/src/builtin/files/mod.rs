//! Modules that read and write files.

pub mod assemble;
pub(crate) mod atomic;
pub mod attributes;
pub mod authorized_key;
pub mod blockinfile;
pub mod copy;
pub(crate) mod diff;
pub mod edit;
pub mod fetch;
pub mod file;
pub mod find;
pub mod ini_file;
pub mod known_hosts;
pub mod lineinfile;
mod mime;
pub mod paths;
pub mod replace;
pub(crate) mod scratch;
pub mod slurp;
pub mod stat;
pub mod synchronize;
pub mod tempfile;
pub mod template;
pub(crate) mod turn;
pub mod unarchive;
mod validate;

pub use assemble::{fragments, join_fragments};

modules! {
    assemble authorized_key blockinfile copy fetch file find ini_file known_hosts lineinfile replace slurp stat
    synchronize tempfile template unarchive
}
