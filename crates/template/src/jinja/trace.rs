//! What a template reads, found by running it: a name may be computed, or stand in another file.

use std::sync::Arc;

use fleetplay_context::activity;
use fleetplay_value::{Result, Text, Value};
use indexmap::IndexSet;
use parking_lot::Mutex;

use super::{Environment, Scope, Variables};

#[derive(Default)]
pub struct Trace {
    /// Each with its host, if it was read through `hostvars`.
    pub variables: IndexSet<(Option<Text>, Text)>,
    /// What lookups gave.
    pub found: Vec<Value>,
}

impl Scope {
    /// As far as `written` can be rendered without an effect.
    pub fn trace(&self, written: &Value) -> Trace {
        let trace = Arc::<Mutex<Trace>>::default();
        let traced = Self::new(Arc::new(Traced { under: self.variables().clone(), host: None, trace: trace.clone() }));
        activity::without_effects(|| traced.render(written));
        std::mem::take(&mut trace.lock())
    }
}

/// It says of every variable that it has changed, so no filter's earlier result hides a read.
struct Traced {
    under: Arc<dyn Variables>,
    host: Option<Text>,
    trace: Arc<Mutex<Trace>>,
}

impl Variables for Traced {
    fn environment(&self) -> &Arc<Environment> {
        self.under.environment()
    }

    fn get(&self, name: &str) -> Result<Option<Value>> {
        self.trace.lock().variables.insert((self.host.clone(), name.into()));
        self.under.get(name)
    }

    fn names(&self) -> Vec<Text> {
        self.under.names()
    }

    fn of_host(&self, name: &str) -> Option<Arc<dyn Variables>> {
        Some(Arc::new(Self { under: self.under.of_host(name)?, host: Some(name.into()), trace: self.trace.clone() }))
    }

    fn host_names(&self) -> Vec<Text> {
        self.under.host_names()
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<Text>> {
        self.under.select_hosts(pattern)
    }

    fn note_found(&self, values: &[Value]) {
        self.trace.lock().found.extend_from_slice(values);
    }
}
