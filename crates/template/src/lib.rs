//! Jinja as Ansible speaks it, with its filters, tests and lookups. Other people's plugins come through `Plugins`.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

pub mod filters;
mod jinja;
mod lookups;

use std::sync::Arc;

use fleetplay_context::RunContext;

pub use jinja::{
    Environment, FileOptions, LevelForm, NoPlugins, PluginKind, Plugins, Read, Scope, UsedPlugins, Variables,
};
pub use lookups::{find_file, playbook_folder};

/// What the templates of one run share.
pub fn environment(context: &RunContext, plugins: Arc<dyn Plugins>) -> Arc<Environment> {
    Environment::new(context, plugins, &lookups::Native)
}
