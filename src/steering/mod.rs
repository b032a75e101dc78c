//! The way from an operator to a run: a socket in the run's folder, and the words and the key that use it.

pub mod keys;
pub mod server;
pub mod socket;
pub mod words;
