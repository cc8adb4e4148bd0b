//! A mutex that a thread cannot keep by locking it again and again, as one that takes reports in a
//! loop would keep the standard one.

use std::sync::PoisonError;

use super::sync::{Mutex, MutexGuard};

#[derive(Debug, Default)]
pub struct FairMutex<T> {
    /// Held by whoever is next.
    gate: Mutex<()>,
    value: Mutex<T>,
}

impl<T> FairMutex<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.lock_with_gate().1
    }

    /// While both are held, no other thread is halfway through locking.
    pub fn lock_with_gate(&self) -> (MutexGuard<'_, ()>, MutexGuard<'_, T>) {
        let gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        (gate, self.value.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
