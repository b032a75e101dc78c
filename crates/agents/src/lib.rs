//! The agents that the program carries: build.rs builds one for each CPU that it can.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

use fleetplay_wire::Agent;

pub static AGENTS: &[Agent] = include!(concat!(env!("OUT_DIR"), "/agents.rs"));
