//! Each thread's pointer to its own record, and the guard against entering the library twice.
//!
//! A thread can call the library while it is in there already: from a signal handler, or from an
//! allocator or a tool that is itself timed. Such a call must do nothing. One thread-local pointer
//! serves both jobs, so that the fast path finds its record and rules out re-entry in one test.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU16, compiler_fence};

use super::thread_pointer;

/// Whatever a [`FastPath`] points to begins with two flags. The first is set while the thread is in
/// the library, and the second while it must take the slow path.
pub type Flags = [AtomicU16; 2];

/// In the second flag: the fast path is open to a call that tells the thread's listener of its edge.
pub const HEARD: u16 = 2;

// Stand-ins for a record, which the fast path finds closed.
pub(super) static SLOW_PATH_ONLY: Flags = [AtomicU16::new(0), AtomicU16::new(1)];
static IN_LIBRARY: Flags = [AtomicU16::new(1), AtomicU16::new(1)];

static IS_SHUT: AtomicBool = AtomicBool::new(false);

/// A pointer to this thread's record, to its owner while that has a listener, or to a stand-in while the thread must take the slow path.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct FastPath(*const Flags);

impl FastPath {
    /// The stand-in that sends every call to the slow path.
    pub fn none() -> Self {
        Self(&SLOW_PATH_ONLY)
    }

    /// # Safety
    /// `record` begins with a [`Flags`], and lives for as long as this is the thread's fast path.
    pub unsafe fn to<T>(record: *const T) -> Self {
        Self(record.cast())
    }

    /// Inlined into the user's code, where reaching a thread-local takes no call.
    #[inline(always)]
    pub fn of_this_thread() -> Self {
        Self(thread_pointer::get())
    }

    /// The record, if the fast path may use it now.
    #[inline(always)]
    pub fn open(self) -> Option<*const ()> {
        let [busy, closed] = self.flags();
        // SAFETY: only this thread ever writes that flag, and a plain load saves an instruction.
        ((unsafe { *busy.as_ptr() } | closed.load(Relaxed)) == 0).then_some(self.0.cast())
    }

    /// If what it points to is [`HEARD`], runs `act` on that, in the library.
    #[inline(always)]
    pub fn if_heard<R>(self, act: impl FnOnce(*mut ()) -> Option<R>) -> Option<R> {
        let [busy, closed] = self.flags();
        (closed.load(Relaxed) == HEARD && busy.load(Relaxed) == 0 && !IS_SHUT.load(Relaxed))
            .then_some(())?;
        busy.store(1, Relaxed);
        compiler_fence(SeqCst);
        let result = act(self.0.cast_mut().cast());
        compiler_fence(SeqCst);
        busy.store(0, Relaxed);
        result
    }

    #[inline(always)]
    fn flags(&self) -> &Flags {
        // SAFETY: it is one of the statics, or `to` was promised so.
        unsafe { &*self.0 }
    }

    #[inline]
    fn install(self) {
        compiler_fence(SeqCst);
        thread_pointer::set(self.0);
        compiler_fence(SeqCst);
    }
}

/// While it lives, this thread's other calls do nothing.
#[derive(Debug)]
pub struct ReentryGuard {
    pub fast_path_afterwards: FastPath,
}

impl ReentryGuard {
    /// `None` if the thread is inside already.
    #[inline]
    pub fn enter() -> Option<Self> {
        let fast_path = FastPath::of_this_thread();
        (fast_path.flags()[0].load(Relaxed) == 0 && !IS_SHUT.load(Relaxed)).then(|| {
            FastPath(&IN_LIBRARY).install();
            Self { fast_path_afterwards: fast_path }
        })
    }
}

impl Drop for ReentryGuard {
    #[inline]
    fn drop(&mut self) {
        self.fast_path_afterwards.install();
    }
}

/// Whether a call made now would do nothing.
#[inline]
pub fn is_in_library() -> bool {
    ReentryGuard::enter().is_none()
}

/// Lets no thread in again: for a forked child whose locks may be held by threads that it lacks.
#[cfg(unix)]
pub fn shut() {
    IS_SHUT.store(true, SeqCst);
}

/// Differs between any two living threads, and stays the same through `fork`.
#[inline(always)]
pub fn thread_key() -> usize {
    thread_pointer::key()
}
