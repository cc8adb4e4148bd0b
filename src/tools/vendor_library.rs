//! A vendor's library, loaded at first use, which only the process that loaded it may call.
//!
//! A forked child has none of the library's threads, and has its locks in whatever state they were
//! in at the fork. So a call from the child could hang.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::sys::fork::{self, NoFork};
use crate::sys::lock::Once;

pub struct VendorLibrary<T> {
    /// The [`fork::generation`] of the first process that asked for the library, or zero.
    owner: AtomicU32,
    loaded: Once<T>,
}

impl<T> VendorLibrary<T> {
    pub const fn new() -> Self {
        Self { owner: AtomicU32::new(0), loaded: Once::new() }
    }

    /// `None` in a child that was forked after its parent had asked for the library.
    pub fn get_or_load(&self, load: fn() -> T) -> Option<&T> {
        if self.owner.load(Relaxed) == 0 {
            let _no_fork = NoFork::default();
            self.owner.store(fork::generation(), Relaxed);
        }
        self.is_ours().then(|| self.loaded.get_or_race(load))
    }

    /// Whether this process has asked for the library, and may call it.
    #[inline]
    pub fn is_ours(&self) -> bool {
        self.owner.load(Relaxed) == fork::generation()
    }
}
