//! Modules that reach other machines, or wait for them.

pub mod get_url;
pub mod git;
pub(super) mod http;
pub mod reboot;
pub mod uri;
pub mod wait_for;
pub mod wait_for_connection;

modules! { get_url git reboot uri wait_for wait_for_connection }
