//! Jobs that have arrived, and wait for the one that they are to follow.

use std::collections::BTreeMap;
use std::time::Instant;

use fleetplay_wire::{End, Evidence, Fate, Frame, FrameKind, Limit};

use super::worker::Order;

/// With the time of their arrival.
#[derive(Default)]
pub struct Queue(BTreeMap<u64, (Order, Instant)>);

impl Queue {
    pub fn add(&mut self, id: u64, order: Order) {
        self.0.insert(id, (order, Instant::now()));
    }

    /// A job whose turn has come. Its wait has counted against its budget, and no other limit.
    pub fn next(&mut self, is_running: impl Fn(u64) -> bool) -> Option<(u64, Order)> {
        let is_over = |id: u64| !is_running(id) && !self.0.contains_key(&id);
        let id = *self.0.iter().find(|(_, (order, _))| order.job.after.is_none_or(is_over))?.0;
        let (mut order, arrived) = self.0.remove(&id)?;
        order.job.limits.budget = order.job.limits.budget.map(|left| left.saturating_sub(arrived.elapsed()));
        Some((id, order))
    }

    /// Takes out this job, and all that follow it.
    pub fn cancel(&mut self, id: u64) -> Vec<u64> {
        let mut chain = vec![id];
        // A job's id is above that of the one it follows.
        for (id, (order, _)) in &self.0 {
            if order.job.after.is_some_and(|after| chain.contains(&after)) {
                chain.push(*id);
            }
        }
        chain.into_iter().filter(|id| self.0.remove(id).is_some()).collect()
    }
}

pub fn never_started(id: u64, limit: Limit) -> Frame {
    let (stdout, stderr) = Default::default();
    let end = End::CutShort { limit, evidence: Evidence::default(), fate: Fate::Killed, stdout, stderr };
    Frame::new(FrameKind::End, id).with_json(&end)
}

pub fn stale_login(id: u64) -> Frame {
    Frame::new(FrameKind::End, id).with_json(&End::StaleLogin)
}
