//! The controller's half of a module, and which code a module's name stands for.

mod action;
mod call;
pub(crate) mod commands;
mod controller;
mod defaults;
mod files;
mod forecast;
mod foreign;
mod hand_over;
mod held_output;
mod interpreter;
mod job_recorder;
mod network;
mod queueing;
mod resolve;
mod system;
pub mod without_agent;

pub use action::Action;
pub(crate) use call::AddedHosts;
pub use call::{Call, NoResult, Outcome, Route, Services};
use controller::arguments::Arguments;
pub use controller::specs::{ANY_NAME, controller_spec};
pub(crate) use defaults::{module_defaults, qualified};
pub(crate) use forecast::{Foresight, HostForecast};
pub use foreign::{Foreign, ForeignModules, Located, NoForeignModules};
pub(crate) use held_output::HeldOutput;
pub use interpreter::host_python;
pub(crate) use job_recorder::JobRecorder;
pub(crate) use queueing::Queueing;
pub use resolve::{Modules, Resolved, native, native_names};

pub fn all() -> impl Iterator<Item = &'static Action> {
    [controller::ALL, commands::ALL, files::ALL, system::ALL, network::ALL].into_iter().flatten()
}

/// Takes a short name.
pub fn find(name: &str) -> Option<&'static Action> {
    all().find(|action| action.name == name)
}
