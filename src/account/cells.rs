//! The cells of an account. One thread writes them and others may copy them at any time, so they are
//! atomics, but only ever loaded and stored: no locked instruction.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

macro_rules! relaxed {
    ($name:ident, $atomic:ident, $word:ty, $wide:ty) => {
        #[derive(Debug, Default)]
        pub struct $name($atomic);

        #[allow(dead_code, reason = "not every width needs every method")]
        impl $name {
            #[inline(always)]
            pub const fn new(value: $word) -> Self {
                Self($atomic::new(value))
            }

            #[inline(always)]
            pub fn get(&self) -> $word {
                self.0.load(Relaxed)
            }

            /// As [`get`](Self::get), for code that also writes the account. The compiler can fold a plain
            /// load into the next instruction.
            #[inline(always)]
            pub fn get_as_owner(&self) -> $word {
                // SAFETY: such code runs only on the one thread that writes, so no write is concurrent.
                unsafe { *self.0.as_ptr() }
            }

            #[inline(always)]
            pub fn index(&self) -> usize {
                self.get() as usize
            }

            #[inline(always)]
            pub fn set(&self, value: $word) {
                self.0.store(value, Relaxed);
            }

            #[inline(always)]
            pub fn replace(&self, value: $word) -> $word {
                let before = self.get();
                self.set(value);
                before
            }

            #[inline(always)]
            pub fn add(&self, amount: $word) {
                self.set(self.get().wrapping_add(amount));
            }

            /// Adds to a sum of which this is the low half. The `high` half is touched only by a carry.
            #[inline(always)]
            pub fn add_with_carry(&self, amount: $word, high: &Self) {
                let (sum, carries) = self.get_as_owner().overflowing_add(amount);
                self.set(sum);
                if carries {
                    super::unlikely();
                    high.add(1);
                }
            }

            /// The same for an amount that has a high half too.
            #[inline(always)]
            pub fn add_wide(&self, amount: $wide, high: &Self) {
                high.add((amount >> <$word>::BITS) as $word);
                self.add_with_carry(amount as $word, high);
            }

            #[inline(always)]
            pub fn get_wide(&self, high: &Self) -> $wide {
                <$wide>::from(high.get()) << <$word>::BITS | <$wide>::from(self.get())
            }
        }

        impl Clone for $name {
            #[inline(always)]
            fn clone(&self) -> Self {
                Self::new(self.get())
            }
        }
    };
}

relaxed!(RelaxedU32, AtomicU32, u32, u64);
relaxed!(RelaxedU64, AtomicU64, u64, u128);

/// A sum of 128 bits.
#[derive(Clone, Debug, Default)]
pub struct RelaxedU128 {
    low: RelaxedU64,
    high: RelaxedU64,
}

impl RelaxedU128 {
    #[inline(always)]
    pub fn get(&self) -> u128 {
        self.low.get_wide(&self.high)
    }

    #[inline(always)]
    pub fn add(&self, amount: u128) {
        self.low.add_wide(amount, &self.high);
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
