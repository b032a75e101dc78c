//! How far one host has got with a loop. It outlasts a `retry` of the task, so that no item runs twice.

use std::collections::BTreeMap;

use fleetplay_value::{Text, Value};
use parking_lot::Mutex;

use crate::result::TaskResult;

#[derive(Default)]
pub struct LoopProgress {
    /// With the name of the loop's variable. They are made once, since a second list might differ.
    pub items: Mutex<Option<(Text, Value)>>,
    /// The items that went well, by their places.
    pub finished: Mutex<BTreeMap<usize, TaskResult>>,
}
