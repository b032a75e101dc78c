//! Processes: starting and ending them, and what /proc says that they wait for.

pub(crate) mod census;
pub(crate) mod memory_file;
pub(crate) mod os;
pub(crate) mod private_socket;
mod sockets;
mod traffic;
pub(crate) mod tree;
mod waiting;
