//! Which process may call a vendor's library. A forked child has none of that library's threads,
//! and its locks as they were at that moment, so a call could hang it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const NOBODY: u32 = 0;

/// One more in each child. Unlike the process's id, it takes no system call to read.
static GENERATION: AtomicU32 = AtomicU32::new(1);

/// The first process that asked for a library.
#[derive(Debug)]
pub struct User(AtomicU32);

impl User {
    pub const fn new() -> Self {
        Self(AtomicU32::new(NOBODY))
    }

    /// Returns whether this process may call the library.
    pub fn claim(&self) -> bool {
        if self.0.load(Relaxed) == NOBODY {
            count_forks();
            self.0.store(GENERATION.load(Relaxed), Relaxed);
        }
        self.is_this_process()
    }

    #[inline]
    pub fn is_this_process(&self) -> bool {
        self.0.load(Relaxed) == GENERATION.load(Relaxed)
    }
}

/// Counting a fork several times does no harm.
#[cfg(unix)]
fn count_forks() {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler takes no arguments and does not unwind.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

#[cfg(not(unix))]
fn count_forks() {}
