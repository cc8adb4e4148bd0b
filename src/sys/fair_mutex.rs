//! A mutex that a thread cannot keep by locking it again and again, as one that takes reports in a
//! loop would keep the standard one.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use super::sync::{AtomicBool, Mutex, MutexGuard};

#[derive(Debug, Default)]
pub struct FairMutex<T> {
    /// Held by whoever is next.
    gate: Mutex<()>,
    has_next: AtomicBool,
    value: Mutex<T>,
}

impl<T> FairMutex<T> {
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        if !self.has_next.load(Relaxed)
            && let Ok(value) = self.value.try_lock()
        {
            return value;
        }
        self.lock_with_gate().1
    }

    /// While both are held, no other thread is halfway through locking.
    #[cold]
    pub fn lock_with_gate(&self) -> (MutexGuard<'_, ()>, MutexGuard<'_, T>) {
        let gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        self.has_next.store(true, Relaxed);
        let value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        self.has_next.store(false, Relaxed);
        (gate, value)
    }
}
