//! Other people's modules and plugins, run unchanged with the ansible-core that the user has.
//!
//! Names are resolved and modules are packed without starting Python. Plugins run in side processes.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

mod action;
mod callbacks;
mod early_start;
mod finder;
mod groups;
mod installation;
mod inventory;
mod module;
mod plugins;
mod routing;
mod side;
mod unsupported;

use std::sync::Arc;

use async_trait::async_trait;
use fleetplay_context::RunContext;
use fleetplay_context::compat::Behaviour;
use fleetplay_context::compat::Release;
use fleetplay_engine::Answer;
use fleetplay_engine::actions::{Call, Foreign, ForeignModules, NoResult, Outcome};
use fleetplay_model::{InventoryPlugins, Playbook, SearchPath};
use fleetplay_template::Plugins;
use fleetplay_value::{Error, Map, Result};

use action::PluginRunner;
use finder::Finder;
use installation::Installation;
use inventory::PythonInventories;
use module::{Modes, Packages};
use plugins::PythonPlugins;
use routing::Routing;
use side::Side;

pub use callbacks::{CallbackFeed, Callbacks, SetConsole};

/// The version of the ansible-core on this machine. Python is asked only if it lies in no usual place.
pub fn installed_version(context: &RunContext) -> Result<String> {
    Ok(Installation::new(context, &SearchPath::new(context)).core()?.version.clone())
}

/// The release of the ansible-core on this machine, if that can be told without starting Python.
pub fn release_at_hand(context: &RunContext) -> Option<Release> {
    Installation::new(context, &SearchPath::new(context)).release_at_hand()
}

/// The Python side of one run. It starts nothing until something needs it.
pub struct Python {
    routing: Arc<Routing>,
    runner: PluginRunner,
    plugins: Arc<PythonPlugins>,
}

impl Python {
    pub fn new(context: &RunContext, search_path: &Arc<SearchPath>) -> Arc<Self> {
        let at = Arc::new(Installation::new(context, search_path));
        let (routing, side) = (Arc::new(Routing::new(&at)), Arc::new(Side::new(&at)));
        let plugins = Arc::new(PythonPlugins::new(&routing, &side));
        let runner = PluginRunner { finder: Finder::new(&routing), packages: Packages::new(&routing), side };
        Arc::new(Self { routing, runner, plugins })
    }

    pub fn template_plugins(&self) -> Arc<dyn Plugins> {
        self.plugins.clone()
    }

    pub fn inventory_plugins(&self) -> Arc<dyn InventoryPlugins> {
        Arc::new(PythonInventories::new(&self.runner.side))
    }

    /// Settles which callbacks the run has, and starts those that are not built in. `ad_hoc` is such a command's task.
    pub fn start_callbacks(
        &self,
        playbooks: &[Playbook],
        ad_hoc: Option<&Map>,
        set_console: SetConsole,
    ) -> Option<(Callbacks, CallbackFeed)> {
        callbacks::start(&self.runner.side, playbooks, ad_hoc, set_console)
    }

    /// Warns of the plugins beside the loaded playbooks and roles that will not run.
    pub fn name_unsupported(&self) {
        unsupported::name(&self.routing.at);
    }

    /// Ends every side process. Were the controller killed instead, they would end by themselves.
    pub fn close(&self) {
        self.runner.side.close();
    }
}

#[async_trait]
impl ForeignModules for Python {
    fn find_own(&self, name: &str, collections: &[String]) -> Result<Option<Arc<Foreign>>> {
        self.runner.finder.find_own(name, collections)
    }

    fn find(&self, name: &str, collections: &[String]) -> Result<Option<Arc<Foreign>>> {
        self.runner.finder.find(name, collections)
    }

    fn action_group(&self, name: &str) -> Result<Arc<[String]>> {
        groups::members(&self.routing, name)
    }

    fn prefers_system_python(&self) -> bool {
        self.routing.at.release_at_hand().is_some_and(|release| release < Release(17))
    }

    async fn run(&self, foreign: &Foreign, call: &Call) -> Result<Answer, NoResult> {
        for notice in foreign.module.iter().chain(&foreign.action).flat_map(|found| &found.deprecations) {
            call.context().deprecate(Error::new(notice).at(&call.task.origin));
        }
        if let Some(plugin) = &foreign.action {
            return self.runner.run(call, plugin).await;
        }
        if call.args.contains("_raw_params") && !call.settings().compat.has(Behaviour::RawParamsForAnyModule) {
            let error = Error::new(format!("Action '{}' does not support raw params.", call.name));
            return Err(error.with_hint("write its arguments as name=value, or as a mapping").into());
        }
        self.run_module(foreign, call, &call.args).await.map(Answer::from)
    }

    async fn run_module(&self, foreign: &Foreign, call: &Call, args: &Map) -> Outcome {
        match &foreign.module {
            Some(module) => module::run(&self.runner.packages, call, module, args, &Modes::of(call)).await,
            None => self.runner.run_module(call, &foreign.full_name, args, &Modes::of(call)).await,
        }
    }
}
