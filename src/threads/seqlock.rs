//! A sequence lock: a value that one thread, the writer, updates without locking, and that any
//! other thread can read whole.
//!
//! The writer marks itself as busy during an update, and counts its updates. A reader that finds
//! it busy, or sees the count change, reads again. A busy writer could starve a reader that way, so
//! the reader also locks the list of requests and raises a flag. The writer sees the flag before
//! its next update, and then waits for that lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::compiler_fence;

use super::sync::{
    AtomicU16, AtomicU32, AtomicU64, Guard, Lock, UnsafeCell, fence, wait_for_writer,
};

/// Whatever [`update`](Self::update) changes in a `T`, and readers look at, must be atomic.
///
/// The first two fields are the flags that a `FastPath` tests, so their order matters.
#[derive(Debug)]
#[repr(C)]
pub struct SeqLock<T, Request> {
    /// 1 during an update. A signal handler that finds it set must not begin another.
    is_busy: AtomicU16,
    /// 1 if there are requests or a reader. Written only under the lock of the requests.
    needs_attention: AtomicU16,
    /// How many updates have begun. It may wrap, since few can begin while there is a reader.
    updates: AtomicU32,
    value: UnsafeCell<T>,
    requests: Lock<Vec<Request>>,
    /// The number of an update that seems never to end, and that readers no longer wait for.
    stuck_at: AtomicU64,
}

// SAFETY: `&mut T` exists only under the lock that readers hold. Beside the writer's `&T`, they
// touch only atomics and what does not change, which `Reader::read` makes its callers promise.
unsafe impl<T: Send, Request: Send> Sync for SeqLock<T, Request> {}

impl<T, Request> SeqLock<T, Request> {
    pub fn new(value: T) -> Self {
        Self {
            is_busy: AtomicU16::new(0),
            needs_attention: AtomicU16::new(0),
            updates: AtomicU32::new(0),
            value: UnsafeCell::new(value),
            requests: Lock::new(Vec::new()),
            stuck_at: AtomicU64::new(u64::MAX),
        }
    }

    /// Whether the writer should [`restructure`](Self::restructure) before it updates.
    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        self.needs_attention.load(Relaxed) != 0
    }

    /// Whether the writer is in an update.
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Acquire) != 0
    }

    /// Runs `change` while readers may be looking.
    ///
    /// # Safety
    /// Only one thread ever calls this and `restructure`, and never one call inside another.
    #[inline(always)]
    pub unsafe fn update<R>(&self, change: impl FnOnce(&T) -> R) -> R {
        // The flag comes first. A signal handler's update between the load and the store of the
        // count would give two updates one number, and a reader would miss the second.
        self.is_busy.store(1, Relaxed);
        compiler_fence(SeqCst);
        fence(Release);
        self.updates.store(self.updates.load(Relaxed).wrapping_add(1), Relaxed);
        fence(Release);
        let result = self.value.with(
            #[inline(always)]
            // SAFETY: only `restructure` makes a `&mut T`, and the caller is not in it.
            |value| change(unsafe { &*value }),
        );
        self.is_busy.store(0, Release);
        result
    }

    /// Runs `change` with readers locked out, and hands it the requests. Requests left in the list
    /// keep the writer on the slow path.
    ///
    /// # Safety
    /// As for `update`.
    pub unsafe fn restructure<R>(&self, change: impl FnOnce(&mut T, &mut Vec<Request>) -> R) -> R {
        let mut requests = self.requests.lock();
        // SAFETY: readers hold the lock while they look, and the caller is not in `update`.
        let result = self.value.with_mut(|value| change(unsafe { &mut *value }, &mut requests));
        self.needs_attention.store((!requests.is_empty()).into(), Relaxed);
        result
    }

    /// Tells readers not to wait for the end of the update that the writer may be in.
    pub fn give_up(&self) {
        let update = self.updates.load(Relaxed);
        if self.is_busy() {
            self.stuck_at.store(update.into(), Relaxed);
        }
    }

    /// Stops the writer at its next update, until the reader is dropped.
    pub fn reader(&self) -> Reader<'_, T, Request> {
        let requests = self.requests.lock();
        self.needs_attention.store(1, Relaxed);
        // After this fence, only an update that has tested the flag already can be unaware of it.
        fence(SeqCst);
        Reader { lock: self, requests }
    }
}

#[derive(Debug)]
pub struct Reader<'a, T, Request> {
    lock: &'a SeqLock<T, Request>,
    /// What the writer has yet to act on.
    pub requests: Guard<'a, Vec<Request>>,
}

impl<T, Request> Reader<'_, T, Request> {
    /// Returns what `look` makes of the value between two updates. `look` may first be shown
    /// half-updated values, and those results are thrown away.
    ///
    /// If the writer is stuck in an update, as under a signal handler, the error holds what `look`
    /// makes of the value as the writer left it.
    ///
    /// # Safety
    /// `look` touches nothing that an update may change, other than atomics.
    pub unsafe fn read<R>(&self, look: impl Fn(&T) -> R) -> Result<R, R> {
        let mut waits = 0;
        loop {
            let before = self.lock.updates.load(Acquire);
            let is_whole = !self.lock.is_busy();
            if is_whole || u64::from(before) == self.lock.stuck_at.load(Relaxed) {
                // SAFETY: we hold the lock, so there is no `&mut T`.
                let seen = self.lock.value.with(|value| look(unsafe { &*value }));
                fence(Acquire);
                if self.lock.updates.load(Relaxed) == before {
                    return if is_whole { Ok(seen) } else { Err(seen) };
                }
            }
            if !wait_for_writer(&mut waits) {
                self.lock.give_up();
            }
        }
    }
}

impl<T, Request> Drop for Reader<'_, T, Request> {
    fn drop(&mut self) {
        self.lock.needs_attention.store((!self.requests.is_empty()).into(), Relaxed);
    }
}
