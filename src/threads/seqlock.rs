//! A value that one thread updates without a lock, and any thread can read whole.
//!
//! The sequence number is odd during an update, and a reader that sees it change reads again. To
//! keep a busy writer from starving it, the reader also takes the lock of the requests and calls for
//! attention, which sends the writer to that lock before its next update.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::sync::{AtomicU64, Guard, Lock, UnsafeCell, fence, wait_for_writer};

/// Whatever [`update`](Self::update) changes in a `T` and readers look at must be atomic.
///
/// Its first two words are the head of a `FastPath`.
#[derive(Debug)]
#[repr(C)]
pub struct SeqLock<T, Request> {
    sequence: AtomicU64,
    /// 1 if there are requests or a reader. Written only under the lock of the requests.
    attention: AtomicU64,
    value: UnsafeCell<T>,
    requests: Lock<Vec<Request>>,
    /// An update that readers no longer wait for.
    stuck_at: AtomicU64,
}

// SAFETY: `&mut T` exists only under the lock that readers hold. Beside the writer's `&T`, they
// touch only atomics and what does not change, which `Reader::read` makes its callers promise.
unsafe impl<T: Send, Request: Send> Sync for SeqLock<T, Request> {}

impl<T, Request> SeqLock<T, Request> {
    pub fn new(value: T) -> Self {
        Self {
            sequence: AtomicU64::new(0),
            attention: AtomicU64::new(0),
            value: UnsafeCell::new(value),
            requests: Lock::new(Vec::new()),
            stuck_at: AtomicU64::new(0),
        }
    }

    /// Whether the writer should [`restructure`](Self::restructure) before it updates.
    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        self.attention.load(Relaxed) != 0
    }

    /// Runs `change` beside any readers.
    ///
    /// # Safety
    /// Only one thread ever calls this and `restructure`, and never one call inside another.
    #[inline(always)]
    pub unsafe fn update<R>(&self, change: impl FnOnce(&T) -> R) -> R {
        self.sequence.store(self.sequence.load(Relaxed).wrapping_add(1), Relaxed);
        fence(Release);
        let result = self.value.with(
            #[inline(always)]
            // SAFETY: only `restructure` makes a `&mut T`, and the caller is not in it.
            |value| change(unsafe { &*value }),
        );
        self.sequence.store(self.sequence.load(Relaxed).wrapping_add(1), Release);
        result
    }

    /// Runs `change` with readers locked out, and hands it the requests. Those that it leaves
    /// keep the writer at attention.
    ///
    /// # Safety
    /// As for `update`.
    pub unsafe fn restructure<R>(&self, change: impl FnOnce(&mut T, &mut Vec<Request>) -> R) -> R {
        let mut requests = self.requests.lock();
        // SAFETY: readers hold the lock while they look, and the caller is not in `update`.
        let result = self.value.with_mut(|value| change(unsafe { &mut *value }, &mut requests));
        self.attention.store((!requests.is_empty()).into(), Relaxed);
        result
    }

    /// No reader waits for the update that the writer may be in.
    pub fn give_up(&self) {
        self.stuck_at.store(self.sequence.load(Relaxed), Relaxed);
    }

    /// Stops the writer at its next update, until the reader is dropped.
    pub fn reader(&self) -> Reader<'_, T, Request> {
        let requests = self.requests.lock();
        self.attention.store(1, Relaxed);
        // So that at most the update that has begun goes unaware of this.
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
    /// Runs `look` beside the writer's updates, whatever they do meanwhile.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    pub unsafe fn peek<R>(&mut self, look: impl FnOnce(&T, &mut Vec<Request>) -> R) -> R {
        // SAFETY: we hold the lock, so there is no `&mut T`.
        self.lock.value.with(|value| look(unsafe { &*value }, &mut self.requests))
    }

    /// What `look` makes of the value between two updates. It may first be shown torn values.
    ///
    /// If the writer is stuck in an update, as under a signal handler, the error is what it makes
    /// of the value as that was left.
    ///
    /// # Safety
    /// `look` touches nothing that an update may change, other than atomics.
    pub unsafe fn read<R>(&self, look: impl Fn(&T) -> R) -> Result<R, R> {
        let mut waits = 0;
        loop {
            let before = self.lock.sequence.load(Acquire);
            let is_whole = before.is_multiple_of(2);
            if is_whole || before == self.lock.stuck_at.load(Relaxed) {
                // SAFETY: we hold the lock, so there is no `&mut T`.
                let seen = self.lock.value.with(|value| look(unsafe { &*value }));
                fence(Acquire);
                if self.lock.sequence.load(Relaxed) == before {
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
        self.lock.attention.store((!self.requests.is_empty()).into(), Relaxed);
    }
}
