//! Decides who runs what next, and takes each task through its pipeline. It emits events and never prints.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

pub mod actions;
pub mod mistakes;
mod plan;
mod result;
pub mod resume;
mod scheduler;
mod steering;
mod target;
mod task;

pub use plan::{Ledger, Listed, UnknownInclude};
pub use result::{Answer, Grounds};
pub use scheduler::{Ended, Engine, Loaded, Reply, Steerer, Strategy};
pub use target::{Connection, ConnectionKeywords};
