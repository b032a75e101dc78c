//! Something that many wait for and one makes.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::link::Unreachable;

pub struct Slot<T> {
    value: Mutex<Option<Arc<T>>>,
    /// Held while making. Has the last failure, and when it came.
    turn: tokio::sync::Mutex<Option<(Instant, Unreachable)>>,
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self { value: Mutex::default(), turn: tokio::sync::Mutex::default() }
    }
}

impl<T> Slot<T> {
    /// Those who waited for an attempt share its failure, so 50 hosts behind a dead bastion wait once.
    pub async fn get<F>(&self, make: impl FnOnce() -> F) -> Result<Arc<T>, Unreachable>
    where
        F: Future<Output = Result<T, Unreachable>>,
    {
        if let Some(value) = self.peek() {
            return Ok(value);
        }
        let asked = Instant::now();
        let mut failure = self.turn.lock().await;
        match (self.peek(), &*failure) {
            (Some(value), _) => return Ok(value),
            (None, Some((failed, why))) if *failed > asked => return Err(why.clone()),
            _ => {}
        }
        // Boxed, or every caller's future would be as large as the rare one that connects.
        let value = Box::pin(make()).await.inspect_err(|why| *failure = Some((Instant::now(), why.clone())))?;
        Ok(self.value.lock().insert(Arc::new(value)).clone())
    }

    pub fn peek(&self) -> Option<Arc<T>> {
        self.value.lock().clone()
    }

    pub fn take(&self) -> Option<Arc<T>> {
        self.value.lock().take()
    }

    /// Takes the value if nobody else holds it, and it is `wanted`.
    pub fn take_unshared_if(&self, wanted: impl FnOnce(&T) -> bool) -> Option<Arc<T>> {
        self.value.lock().take_if(|value| Arc::strong_count(value) == 1 && wanted(value))
    }

    /// Empties the slot, unless somebody has replaced `stale` already. Says whether it did.
    pub fn forget(&self, stale: &Arc<T>) -> bool {
        self.value.lock().take_if(|value| Arc::ptr_eq(value, stale)).is_some()
    }
}
