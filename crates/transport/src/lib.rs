//! Gets an agent running on a host, as the right user, and keeps it for the run. It takes a finished `Target`, and
//! knows no playbook.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

mod account;
mod agent_slot;
mod backlog;
mod become_methods;
mod become_user;
mod bootstrap;
mod bundle;
mod doing;
mod line;
mod link;
mod local;
mod login_steps;
mod machines;
mod plain;
mod pool;
mod process;
mod program;
mod rejoined;
mod shell;
mod slot;
mod ssh;
mod target;
mod transport;
mod tunnel;
mod worker;

pub use account::name as own_user;

pub use become_methods::{BECOME_METHODS, BecomeMethod};
pub use link::{Cause, JobHandle, Payload, Progress, Request, Ticket, Unreachable, Watch};
pub use pool::Pool;
pub use ssh::act_as_askpass;
pub use target::{Become, Login, Place, PrivateFile, Program, Secret, Target};
pub use transport::Transport;
pub use tunnel::{Tunnel, act_as_remote_shell};
