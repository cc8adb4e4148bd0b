//! The cells of an account. One thread writes them and others may copy them at any time, so they are
//! atomics, but only ever loaded and stored: no locked instruction.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct RelaxedU64(AtomicU64);

impl RelaxedU64 {
    #[inline(always)]
    pub const fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// As [`get`](Self::get), for code that also writes the account. The compiler can fold a plain
    /// load into the next instruction.
    #[inline(always)]
    pub fn get_as_owner(&self) -> u64 {
        // SAFETY: such code runs only on the one thread that writes, so no write is concurrent.
        unsafe { *self.0.as_ptr() }
    }

    #[inline(always)]
    pub fn index(&self) -> usize {
        self.get() as usize
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn replace(&self, value: u64) -> u64 {
        let before = self.get();
        self.set(value);
        before
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

impl Clone for RelaxedU64 {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

/// A sum of 128 bits.
#[derive(Clone, Debug, Default)]
pub struct RelaxedU128 {
    low: RelaxedU64,
    high: RelaxedU64,
}

impl RelaxedU128 {
    #[inline(always)]
    pub fn get(&self) -> u128 {
        u128::from(self.high.get()) << 64 | u128::from(self.low.get())
    }

    #[inline(always)]
    pub fn add(&self, amount: u128) {
        let sum = (u128::from(self.high.get_as_owner()) << 64
            | u128::from(self.low.get_as_owner()))
        .wrapping_add(amount);
        self.low.set(sum as u64);
        self.high.set((sum >> 64) as u64);
    }
}

/// State that only the account's own thread touches. A copy of the account gets an empty one,
/// without reading this.
#[derive(Debug, Default)]
pub struct OwnerOnly<T>(pub T);

impl<T: Default> Clone for OwnerOnly<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}
