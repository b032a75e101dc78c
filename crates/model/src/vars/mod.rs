//! Variables: where they come from and which one wins. Layers are shared, never copied, and nothing here renders.

mod connection;
mod facts;
mod hosts;
mod magic;
mod play;
mod secrecy;
mod stack;

use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_context::settings::Settings;
use fleetplay_value::{Map, Result};
use parking_lot::Mutex;

use crate::inventory::Inventory;
use crate::project::Project;

pub use crate::definitions::{Definition, Level};
pub use facts::{is_injected, namespaced};
pub use hosts::{Hosts, Source};
pub use play::PlayVars;
pub use stack::{Foreseen, TaskVars};

/// What outlives a play.
pub struct World {
    pub project: Arc<Project>,
    pub inventory: Inventory,
    pub hosts: Hosts,
    /// What `set_stats` has gathered: for each host, and under `_run` for the whole run.
    pub custom_stats: Mutex<Map>,
}

impl World {
    pub fn load(project: &Arc<Project>) -> Result<Arc<Self>> {
        let (inventory, hosts) = (Inventory::load(project)?, Hosts::new(project)?);
        Ok(Arc::new(Self { project: project.clone(), inventory, hosts, custom_stats: Mutex::default() }))
    }

    pub fn context(&self) -> &RunContext {
        &self.project.context
    }

    pub fn settings(&self) -> &Settings {
        &self.project.context.settings
    }
}
