//! What the templates of one run share, and what they ask of the layers above.

use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Map, Result, Value};

use super::file::Files;
use super::scope::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginKind {
    Filter,
    Test,
    Lookup,
}

impl PluginKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Lookup => "lookup",
        }
    }
}

/// Other people's filters, tests and lookups.
pub trait Plugins: Send + Sync {
    /// Whether the project has a plugin of its own under the name of a native one.
    fn outranks(&self, kind: PluginKind, name: &str) -> bool;

    fn exists(&self, kind: PluginKind, name: &str) -> Result<bool>;

    /// For one that exists. The first of a filter's or a test's `args` is its input.
    fn call(&self, kind: PluginKind, name: &str, args: &[Value], options: &Map, scope: &Scope) -> Result<Value>;
}

pub struct NoPlugins;

impl Plugins for NoPlugins {
    fn outranks(&self, _: PluginKind, _: &str) -> bool {
        false
    }

    fn exists(&self, _: PluginKind, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn call(&self, kind: PluginKind, name: &str, _: &[Value], _: &Map, _: &Scope) -> Result<Value> {
        Err(Error::new(format!("there is no {} named '{name}'", kind.name())))
    }
}

/// Our own lookups. They render templates in turn, so they stand above the evaluator.
pub trait Lookups: Sync {
    fn has(&self, name: &str) -> bool;

    fn names(&self) -> Vec<&'static str>;

    /// `None` if there is none of this name.
    fn call(&self, name: &str, terms: &[Value], options: &Map, scope: &Scope) -> Option<Result<Vec<Value>>>;
}

pub struct Environment {
    pub context: RunContext,
    pub plugins: Arc<dyn Plugins>,
    pub(super) lookups: &'static dyn Lookups,
    pub(super) files: Files,
}

impl Environment {
    pub(crate) fn new(context: &RunContext, plugins: Arc<dyn Plugins>, lookups: &'static dyn Lookups) -> Arc<Self> {
        Arc::new(Self { context: context.clone(), plugins, lookups, files: Files::default() })
    }

    pub fn is_native_lookup(&self, name: &str) -> bool {
        self.lookups.has(name) && !self.plugins.outranks(PluginKind::Lookup, name)
    }

    /// For compiling. Evaluation asks its scope.
    pub(super) fn has(&self, behaviour: Behaviour) -> bool {
        self.context.settings.compat.has(behaviour)
    }
}
