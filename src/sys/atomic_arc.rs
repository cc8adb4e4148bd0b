//! An `Option<Arc<T>>` in a static that a signal handler can read.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};

/// Holds an `Arc`, or nothing. Reading it takes no lock and no memory.
#[derive(Debug)]
pub struct AtomicArc<T> {
    value: AtomicPtr<T>,
    /// The number of threads that may have loaded the pointer, but have not yet cloned the `Arc`.
    readers: AtomicUsize,
    _owns: PhantomData<Arc<T>>,
}

impl<T> AtomicArc<T> {
    pub const fn new() -> Self {
        let value = AtomicPtr::new(ptr::null_mut());
        Self { value, readers: AtomicUsize::new(0), _owns: PhantomData }
    }

    pub fn get(&self) -> Option<Arc<T>> {
        self.readers.fetch_add(1, SeqCst);
        let value = self.value.load(SeqCst);
        // SAFETY: it came from `Arc::into_raw`, and `clear` keeps that count while there is a reader.
        let value = (!value.is_null()).then(|| unsafe {
            Arc::increment_strong_count(value);
            Arc::from_raw(value)
        });
        self.readers.fetch_sub(1, SeqCst);
        value
    }

    /// Lends the value for a short while. If it is cleared meanwhile, it is leaked.
    #[cfg(feature = "bindings")]
    #[inline(always)]
    pub fn with<R>(&self, act: impl FnOnce(&T) -> R) -> Option<R> {
        self.readers.fetch_add(1, SeqCst);
        // SAFETY: it came from `Arc::into_raw`, and `clear` keeps it while there is a reader.
        let result = unsafe { self.value.load(SeqCst).as_ref() }.map(act);
        self.readers.fetch_sub(1, SeqCst);
        result
    }

    /// Stores `value`. An earlier value is leaked, since a reader may be about to clone it.
    pub fn set(&self, value: Arc<T>) {
        self.value.store(Arc::into_raw(value).cast_mut(), SeqCst);
    }

    /// Removes the value. If a reader is active, the value is leaked, so that this never waits.
    pub fn clear(&self) {
        let value = self.value.swap(ptr::null_mut(), SeqCst);
        if !value.is_null() && self.readers.load(SeqCst) == 0 {
            // SAFETY: this releases the reference that `set` stored, and later readers load null.
            drop(unsafe { Arc::from_raw(value) });
        }
    }
}
