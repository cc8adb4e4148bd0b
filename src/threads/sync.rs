//! The primitives of the reader and writer protocol. `tests/protocol.rs` swaps in loom's.

pub use std::sync::atomic::{AtomicBool, AtomicU64, fence};
pub use std::thread::yield_now;

pub use crate::sys::lock::{Guard, Lock};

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
