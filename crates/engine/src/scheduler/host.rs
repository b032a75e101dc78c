//! One host's state within one batch of a play.

use std::collections::HashSet;
use std::sync::Arc;

use fleetplay_model::HandlerId;
use fleetplay_value::Text;
use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostState {
    #[default]
    Active,
    /// On its way to the nearest `rescue` or `always`.
    Failed,
    /// On its way to the end of the role, after `end_role`.
    LeftRole,
    /// Out of this play: unreachable, or ended by a meta task.
    Gone,
}

pub struct Host {
    pub name: Text,
    pub progress: Mutex<HostProgress>,
}

#[derive(Default)]
pub struct HostProgress {
    pub state: HostState,
    /// Names and topics, not yet matched with handlers: a role included later may bring the one that answers.
    pub notifications: Vec<String>,
    pub due: HashSet<HandlerId>,
    pub finished_roles: HashSet<Text>,
    /// Tasks that were not skipped. A role counts as run only if it had one.
    pub tasks_run: u64,
    /// Its failure was forgiven by `clear_host_errors`.
    pub is_cleared: bool,
}

impl Host {
    pub fn new(name: &Text) -> Arc<Self> {
        Arc::new(Self { name: name.clone(), progress: Mutex::default() })
    }

    pub fn is(&self, state: HostState) -> bool {
        self.progress.lock().state == state
    }

    pub fn set(&self, state: HostState) {
        self.progress.lock().state = state;
    }

    /// Says whether the host stood at `from`.
    pub fn shift(&self, from: HostState, to: HostState) -> bool {
        let state = &mut self.progress.lock().state;
        let stood = *state == from;
        if stood {
            *state = to;
        }
        stood
    }
}

pub fn those(hosts: &[Arc<Host>], mut keep: impl FnMut(&Host) -> bool) -> Vec<Arc<Host>> {
    hosts.iter().filter(|host| keep(host)).cloned().collect()
}
