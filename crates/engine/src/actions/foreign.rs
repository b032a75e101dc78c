//! Other people's modules and action plugins, as far as the engine knows them.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use fleetplay_model::ArgumentForm;
use fleetplay_value::{Error, Map, Result};
use fleetplay_wire::Traits;

use super::call::{Call, NoResult, Outcome};
use crate::result::Answer;

#[derive(Clone, Debug)]
pub struct Located {
    /// After redirects. The project's own are `ansible.legacy.NAME`.
    pub full_name: String,
    pub path: PathBuf,
    /// The action plugin that the collection names for this module.
    pub action_plugin: Option<String>,
    pub deprecations: Vec<String>,
}

/// A task's action as somebody's module, action plugin or both.
pub struct Foreign {
    pub full_name: String,
    pub module: Option<Located>,
    pub action: Option<Located>,
    pub traits: Traits,
    /// Its action plugin asks to be run once for all hosts.
    pub acts_once: bool,
    pub argument_form: ArgumentForm,
}

#[async_trait]
pub trait ForeignModules: Send + Sync {
    /// What outranks a native module: the collections that the task lists, then the project's own folders.
    fn find_own(&self, name: &str, collections: &[String]) -> Result<Option<Arc<Foreign>>>;

    /// What is installed: in a collection, or in ansible-core itself.
    fn find(&self, name: &str, collections: &[String]) -> Result<Option<Arc<Foreign>>>;

    /// The full names of the modules that `module_defaults` mean by `group/NAME`, before redirects.
    fn action_group(&self, name: &str) -> Result<Arc<[String]>>;

    /// Whether the installed ansible-core takes a distribution's own Python before a newer one. Starts no Python.
    fn prefers_system_python(&self) -> bool {
        false
    }

    /// Runs the whole task: the action plugin, if there is one.
    async fn run(&self, foreign: &Foreign, call: &Call) -> Result<Answer, NoResult>;

    /// Runs the module alone.
    async fn run_module(&self, foreign: &Foreign, call: &Call, args: &Map) -> Outcome;
}

pub struct NoForeignModules;

#[async_trait]
impl ForeignModules for NoForeignModules {
    fn find_own(&self, _: &str, _: &[String]) -> Result<Option<Arc<Foreign>>> {
        Ok(None)
    }

    fn find(&self, _: &str, _: &[String]) -> Result<Option<Arc<Foreign>>> {
        Ok(None)
    }

    fn action_group(&self, name: &str) -> Result<Arc<[String]>> {
        Err(Error::parse(format!("could not resolve the module_defaults group {name}")))
    }

    async fn run(&self, foreign: &Foreign, call: &Call) -> Result<Answer, NoResult> {
        self.run_module(foreign, call, &call.args).await.map(Answer::from)
    }

    async fn run_module(&self, foreign: &Foreign, _: &Call, _: &Map) -> Outcome {
        Err(Error::new(format!("{} is not native", foreign.full_name)).into())
    }
}
