//! The primitives of the reader and writer protocol. `tests/protocol.rs` swaps in loom's.

pub use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, fence};

pub use crate::sys::lock::{Guard, Lock};

/// Waits a little, and returns `false` after about a second in all. It counts its sleeps and not
/// the time, since the whole process may be stopped for a while.
pub fn wait_for_writer(waits: &mut u32) -> bool {
    *waits += 1;
    match waits {
        ..100 => std::thread::yield_now(),
        _ => std::thread::sleep(std::time::Duration::from_millis(1)),
    }
    *waits < 1100
}

#[derive(Debug)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    #[inline(always)]
    pub fn with<R>(&self, access: impl FnOnce(*const T) -> R) -> R {
        access(self.0.get())
    }

    pub fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
