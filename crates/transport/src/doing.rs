//! What a login is busy with, for the notice that it is slow.

use parking_lot::Mutex;

/// What a line is waiting for, in words that follow "waiting for".
#[derive(Default)]
pub struct Doing(Mutex<String>);

impl Doing {
    pub fn set(&self, what: String) {
        tracing::trace!("waiting for {what}");
        *self.0.lock() = what;
    }

    pub fn get(&self) -> String {
        self.0.lock().clone()
    }
}
