//! Keeps a thread from entering the library while it is inside already: from a signal handler, or
//! from an allocator or a tool that is itself timed. Such a call does nothing.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, compiler_fence};

/// What a [`FastPath`] points to begins with this. The first word is odd while the thread is on the
/// hot path, and the second while it must keep off it.
type Head = [AtomicU64; 2];

// The hot path finds these closed, and so needs no other test.
static NONE: Head = [AtomicU64::new(0), AtomicU64::new(1)];
static INSIDE: Head = [AtomicU64::new(1), AtomicU64::new(1)];

thread_local! {
    // Without a destructor, so that it costs one load and can be reached at any time.
    static SHORTCUT: AtomicPtr<Head> = const { AtomicPtr::new(ptr::from_ref(&NONE).cast_mut()) };
}

static IS_SHUT: AtomicBool = AtomicBool::new(false);

/// A thread's way to its own record.
#[derive(Clone, Copy, Debug)]
pub struct FastPath(*const Head);

impl FastPath {
    pub fn none() -> Self {
        Self(&NONE)
    }

    /// # Safety
    /// `record` begins with a [`Head`], and lives for as long as this is the thread's shortcut.
    pub unsafe fn to<T>(record: &T) -> Self {
        Self(ptr::from_ref(record).cast())
    }

    /// Inlined into the user's code, where reaching a thread-local takes no call.
    #[inline(always)]
    pub fn of_this_thread() -> Self {
        Self(SHORTCUT.with(|fast_path| fast_path.load(Relaxed)))
    }

    /// The record, if the hot path may use it now.
    #[inline(always)]
    pub fn open(self) -> Option<*const ()> {
        let [busy, closed] = self.head();
        // SAFETY: only this thread ever writes that word.
        ((unsafe { *busy.as_ptr() } | closed.load(Relaxed)) & 1 == 0).then_some(self.0.cast())
    }

    #[inline(always)]
    fn head(&self) -> &Head {
        // SAFETY: it is one of the statics, or `to` was promised so.
        unsafe { &*self.0 }
    }

    #[inline]
    fn install(self) {
        compiler_fence(SeqCst);
        SHORTCUT.with(|fast_path| fast_path.store(self.0.cast_mut(), Relaxed));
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
        (fast_path.head()[0].load(Relaxed) & 1 == 0 && !IS_SHUT.load(Relaxed)).then(|| {
            FastPath(&INSIDE).install();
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
pub fn thread_key() -> usize {
    SHORTCUT.with(|fast_path| ptr::from_ref(fast_path).addr())
}
