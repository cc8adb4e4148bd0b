//! Keeps a thread from entering the library while it is inside already: from a signal handler, or
//! from an allocator or a tool that is itself timed. Such a call does nothing.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, compiler_fence};

const INSIDE: *mut () = ptr::without_provenance_mut(1);

thread_local! {
    // Without a destructor, so that it costs one load and can be reached at any time.
    static DOOR: Door = const { Door(AtomicPtr::new(ptr::null_mut())) };
}

static IS_SHUT: AtomicBool = AtomicBool::new(false);

/// One word for each thread. It is [`INSIDE`], or else the thread's shortcut: a pointer for the hot
/// path, or null if the next call must take the slow one.
#[derive(Debug)]
pub struct Door(AtomicPtr<()>);

impl Door {
    /// Inlined into the caller, where reaching a thread-local takes no call.
    #[inline(always)]
    pub fn with<R>(enter: impl FnOnce(&Self) -> R) -> R {
        let door = DOOR.with(ptr::from_ref);
        // SAFETY: it has no destructor, and so lives as long as this thread.
        enter(unsafe { &*door })
    }

    /// Enters, if this thread is outside and has a shortcut.
    #[inline(always)]
    pub fn by_shortcut<R>(&self, act: impl FnOnce(*const ()) -> Option<R>) -> Option<R> {
        let shortcut = self.0.load(Relaxed);
        if shortcut <= INSIDE {
            return None;
        }
        self.set(INSIDE);
        let result = act(shortcut);
        self.set(shortcut);
        result
    }

    #[inline(always)]
    fn set(&self, word: *mut ()) {
        compiler_fence(SeqCst);
        self.0.store(word, Relaxed);
        compiler_fence(SeqCst);
    }
}

/// While it lives, this thread's other calls do nothing.
#[derive(Debug)]
pub struct Inside {
    pub shortcut_afterwards: *const (),
}

impl Inside {
    /// `None` if the thread is inside already.
    #[inline]
    pub fn enter() -> Option<Self> {
        Door::with(|door| {
            let shortcut = door.0.load(Relaxed);
            (shortcut != INSIDE && !IS_SHUT.load(Relaxed)).then(|| {
                door.set(INSIDE);
                Self { shortcut_afterwards: shortcut }
            })
        })
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        Door::with(|door| door.set(self.shortcut_afterwards.cast_mut()));
    }
}

/// Whether a call made now would do nothing.
#[inline]
pub fn is_inside() -> bool {
    Inside::enter().is_none()
}

/// Lets no thread in again: for a forked child whose locks may be held by threads that it lacks.
#[cfg(unix)]
pub fn shut() {
    IS_SHUT.store(true, SeqCst);
}

/// Differs between any two living threads, and stays the same through `fork`.
pub fn thread_key() -> usize {
    Door::with(|door| ptr::from_ref(door).addr())
}
