//! The only locks of the library: `clippy.toml` forbids the standard ones elsewhere.
//!
//! They add two guarantees to the standard locks. A thread that holds one also holds the
//! [`ReentryGuard`], so a signal handler or a timed allocator that calls the library on that thread
//! does nothing, and cannot deadlock. And the thread holds a [`NoFork`], so a forked child never
//! inherits a lock that is taken.
//!
//! Since `fork` waits for them, nobody may hold one of these locks while waiting for a file, a
//! stream or the user's code.

#![allow(clippy::disallowed_types)]

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::fork::NoFork;
use super::reentry::ReentryGuard;

/// What a thread holds along with any lock. The fields drop in this order.
#[derive(Debug)]
struct CriticalSection {
    _no_fork: NoFork,
    _reentry_guard: Option<ReentryGuard>,
}

impl CriticalSection {
    fn new() -> Self {
        Self { _reentry_guard: ReentryGuard::enter(), _no_fork: NoFork::default() }
    }
}

/// A mutex that ignores poisoning and is fair to a waiting thread. With the standard one, a thread
/// that takes reports in a loop could lock it again and again, and starve the others.
///
/// A public function takes the [`ReentryGuard`] before it locks, and does nothing if it cannot.
#[derive(Debug, Default)]
pub struct Lock<T> {
    /// Held by the thread that gets the value next. Whoever has just unlocked must wait behind it.
    queue: Mutex<()>,
    value: Mutex<T>,
}

/// Gives access to the value of a [`Lock`], and unlocks it when dropped.
#[derive(Debug)]
pub struct Guard<'a, T> {
    value: MutexGuard<'a, T>,
    _section: CriticalSection,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self { queue: Mutex::new(()), value: Mutex::new(value) }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        let _section = CriticalSection::new();
        let _next = self.queue.lock();
        Guard { value: self.value.lock().unwrap_or_else(PoisonError::into_inner), _section }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// A value that is set once. Setting it counts as holding a lock. Reading it afterwards takes none.
#[derive(Debug, Default)]
pub struct Once<T>(OnceLock<T>);

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.init(make))
    }

    /// For a value whose making may block, as loading a library does. It is made with no lock held,
    /// so several threads may each make one, and all but one are dropped.
    #[inline]
    pub fn get_or_race(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let made = make();
            self.init(|| made)
        })
    }

    #[cold]
    fn init(&self, make: impl FnOnce() -> T) -> &T {
        let _section = CriticalSection::new();
        self.0.get_or_init(make)
    }
}

/// Keeps the first value that it is given. Unlike [`Once`], it never waits, so a signal handler may
/// set it.
#[derive(Debug)]
pub struct FirstValue<T> {
    is_claimed: AtomicBool,
    value: OnceLock<T>,
}

impl<T: Copy> FirstValue<T> {
    pub const fn new() -> Self {
        Self { is_claimed: AtomicBool::new(false), value: OnceLock::new() }
    }
    /// Returns whether this was the first.
    pub fn set(&self, value: T) -> bool {
        !self.is_claimed.swap(true, Relaxed) && self.value.set(value).is_ok()
    }

    pub fn get(&self) -> Option<T> {
        self.value.get().copied()
    }
}

/// A value that is made at its first use.
#[derive(Debug)]
pub struct Lazy<T>(Once<T>, fn() -> T);

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self(Once::new(), make)
    }

    #[cfg(feature = "bindings")]
    pub fn ready(value: T) -> Self {
        Self(Once(value.into()), || unreachable!("it is made already"))
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get_or_init(self.1)
    }
}
