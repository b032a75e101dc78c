//! Sends the items of a loop together, where none can depend on an earlier one. The host still runs them in order,
//! and the loop costs one round trip.
//!
//! An item is rendered ahead of its turn only for as long as that has no effect and reads no earlier result. Else the
//! attempt is thrown away before anything is sent, and the item waits.

use std::collections::VecDeque;
use std::future::ready;
use std::sync::Arc;

use fleetplay_context::Status;
use fleetplay_value::{Map, Value};
use futures::future::BoxFuture;

use super::item::ItemRun;
use super::loops::Items;
use crate::actions::Queueing;
use crate::result::TaskResult;

const MOST_AHEAD: usize = 32;

type Ended<'a> = (ItemRun<'a>, TaskResult);

pub struct Pipeline<'a, 'items> {
    items: &'items Items<'a>,
    underway: VecDeque<BoxFuture<'a, Ended<'a>>>,
    /// Whether it is worth trying with later items.
    is_open: bool,
}

impl<'a, 'items> Pipeline<'a, 'items> {
    /// `is_repeated`: some of the items have finished before.
    pub fn of(items: &'items Items<'a>, is_repeated: bool) -> Self {
        let of = items.whole.of;
        let is_open = items.count() > 1
            && of.known_module().is_some_and(|module| module.traits().can_be_batched)
            && !["until", "retries", "async"].iter().any(|keyword| of.task.keywords.has(keyword))
            && !["pause", "break_when"].iter().any(|keyword| items.looping.control.has(keyword))
            && !is_repeated
            && !of.record.is_resumed()
            && of.play.held_to.is_none();
        Self { items, underway: VecDeque::new(), is_open }
    }

    /// The item whose turn it is. `None` if it is for the caller to run.
    pub async fn next(&mut self, index: usize, learned: &Map) -> Option<Ended<'a>> {
        if self.is_open && self.underway.is_empty() {
            self.send_from(index, learned).await;
        }
        Some(self.underway.pop_front()?.await)
    }

    async fn send_from(&mut self, first: usize, learned: &Map) {
        let (whole, mut last) = (self.items.whole, None);
        let not_known = Value::NotKnownYet(whole.of.info.name.as_str().into());
        let too_early: Map = whole.keywords().registered_names().map(|name| (name, &not_known)).collect();
        for index in (first..self.items.count()).take(MOST_AHEAD) {
            if whole.activity.cancel.is_cancelled() {
                return;
            }
            let (queueing, is_ahead) = (Arc::new(Queueing::behind(last.clone())), index != first);
            let mut item = self.items.item(index, if is_ahead { &too_early } else { learned });
            item.queueing = Some(queueing.clone());
            let mut work: BoxFuture<_> = Box::pin(async move {
                let result = item.run().await;
                (item, result)
            });
            if is_ahead {
                whole.activity.forbid_effects();
            }
            tokio::select! {
                biased;
                (item, result) = &mut work => {
                    let is_rightly_skipped = whole.activity.allow_effects() && result.status == Status::Skipped;
                    if !is_ahead || is_rightly_skipped || queueing.has_joined() {
                        self.underway.push_back(Box::pin(ready((item, result))));
                    }
                    if !is_rightly_skipped {
                        self.is_open = false;
                        return;
                    }
                }
                sent = queueing.sent() => {
                    last = sent;
                    self.underway.push_back(work);
                }
            }
        }
    }
}
