//! Which agents share a machine, and which of them must leave before a job may run there.
//!
//! An idle process keeps its user from being removed or renumbered, and its home from being unmounted. Under Ansible
//! there is none between two tasks.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use fleetplay_wire::Traits;
use futures::future::join_all;
use parking_lot::Mutex;

use crate::agent_slot::AgentSlot;
use crate::target::Target;
use crate::worker::Worker;

#[derive(Default)]
pub struct Machines(Mutex<HashMap<String, Vec<Weak<AgentSlot>>>>);

impl Machines {
    /// Notes that the slot's agent is on its machine, and gives the other slots that are.
    pub fn neighbours(&self, slot: &Arc<AgentSlot>, worker: &Worker) -> Vec<Arc<AgentSlot>> {
        let Some(identity) = worker.identity() else { return Vec::new() };
        let mut machines = self.0.lock();
        let slots = machines.entry(identity.machine).or_default();
        slots.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(slot));
        let others = slots.iter().filter_map(Weak::upgrade).collect();
        slots.push(Arc::downgrade(slot));
        others
    }

    /// Ends the idle agents that a job of `worker` could notice, or whose login it could outdate unseen.
    pub async fn make_way(&self, neighbours: &[Arc<AgentSlot>], target: &Target, worker: &Worker, traits: Traits) {
        let own = worker.identity();
        let mut others = neighbours.to_vec();
        // The user who logs in has a process there in any case.
        others.retain(|other| other.target.becomes.is_some() || other.target.place != target.place);
        // A command on the controller may log in to any host.
        if target.is_local() && traits.runs_command {
            let machines = self.0.lock();
            let all = machines.values().flatten().filter_map(Weak::upgrade);
            others.extend(all.filter(|other| other.target.becomes.is_some() && !other.target.is_local()));
        }
        join_all(others.iter().map(|other| {
            other.dismiss_if(|idle| {
                let Some((theirs, own)) = idle.identity().zip(own.as_ref()) else { return false };
                let is_same_user = theirs.user == own.user && theirs.machine == own.machine;
                let holds_another_folder = other.target.becomes.is_some()
                    && theirs.machine == own.machine
                    && theirs.folder != own.folder
                    && (other.target.place != target.place
                        || other.target.becomes.as_ref().is_some_and(|to| to.chdir.is_some()));
                other.target.has_login_shell() || theirs.user != 0 && !is_same_user || holds_another_folder
            })
        }))
        .await;
    }
}
