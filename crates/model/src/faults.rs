//! What loading does at a fault. `fleetplay check` goes on past it, so that one pass finds them all.

use fleetplay_value::{Error, Result};
use parking_lot::Mutex;

pub enum Faults {
    Refuse,
    Collect(Mutex<Vec<Error>>),
}

impl Faults {
    pub fn take(&self) -> Vec<Error> {
        match self {
            Self::Refuse => Vec::new(),
            Self::Collect(collected) => std::mem::take(&mut collected.lock()),
        }
    }

    /// `None` for a fault that was collected.
    pub(crate) fn tolerate<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match (outcome, self) {
            (Err(fault), Self::Collect(collected)) => {
                collected.lock().push(fault);
                Ok(None)
            }
            (outcome, _) => outcome.map(Some),
        }
    }
}
