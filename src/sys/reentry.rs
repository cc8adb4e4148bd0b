//! The thread-local that the hot path reads. It has no destructor, so reading it costs one load.

use std::cell::Cell;
use std::ptr;

use crate::threads::Record;

thread_local! {
    /// This thread's record, or null if its next call must take the slow path: at first, while a
    /// tool listens, while muted, and after the thread's exit.
    static FAST: Cell<*const Record> = const { Cell::new(ptr::null()) };
    static MUTED: Cell<bool> = const { Cell::new(false) };
}

#[inline(always)]
pub fn fast_record() -> *const Record {
    FAST.get()
}

/// Differs between any two living threads, and stays the same through `fork`.
pub fn thread_key() -> usize {
    MUTED.with(|muted| ptr::from_ref(muted).addr())
}

/// While it lives, this thread's calls do nothing. An allocator or a tool that is itself timed
/// would otherwise re-enter the library under its own locks.
#[derive(Debug)]
pub struct Mute {
    pub fast_record_afterwards: *const Record,
}

impl Mute {
    #[inline]
    pub fn is_on() -> bool {
        MUTED.get()
    }

    /// `None` if the thread is muted already.
    #[inline]
    pub fn new() -> Option<Self> {
        (!MUTED.replace(true)).then(|| Self { fast_record_afterwards: FAST.replace(ptr::null()) })
    }
}

impl Drop for Mute {
    #[inline]
    fn drop(&mut self) {
        FAST.set(self.fast_record_afterwards);
        MUTED.set(false);
    }
}
