//! A value that one thread updates without a lock, and any thread can read whole.
//!
//! The sequence number is odd during an update, and a reader that sees it change reads again. To
//! keep a busy writer from starving it, the reader also takes the mailbox's lock and calls for
//! attention, which sends the writer to that lock before its next update.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AtomicBool, AtomicU64, Guard, Lock, UnsafeCell, fence, yield_now};

/// Whatever [`update`](Self::update) changes in a `T` and readers look at must be atomic.
#[derive(Debug)]
pub struct SeqLock<T, Letter> {
    sequence: AtomicU64,
    /// There is mail or a reader. Written only under the mailbox's lock.
    attention: AtomicBool,
    value: UnsafeCell<T>,
    mailbox: Lock<Vec<Letter>>,
}

// SAFETY: `&mut T` exists only under the lock that readers hold. Beside the writer's `&T`, they
// touch only atomics and what does not change, which `Reader::read` makes its callers promise.
unsafe impl<T: Send, Letter: Send> Sync for SeqLock<T, Letter> {}

impl<T, Letter> SeqLock<T, Letter> {
    pub fn new(value: T) -> Self {
        Self {
            sequence: AtomicU64::new(0),
            attention: AtomicBool::new(false),
            value: UnsafeCell::new(value),
            mailbox: Lock::new(Vec::new()),
        }
    }

    /// Whether the writer should [`restructure`](Self::restructure) before it updates.
    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        self.attention.load(Relaxed)
    }

    /// Runs `change`, which also gets an even number greater than any before it.
    ///
    /// # Safety
    /// Only one thread ever calls this and `restructure`, and never one call inside another.
    #[inline(always)]
    pub unsafe fn update<R>(&self, change: impl FnOnce(&T, u64) -> R) -> R {
        let next = self.sequence.load(Relaxed).wrapping_add(2);
        self.sequence.store(next.wrapping_sub(1), Relaxed);
        fence(Release);
        let result = self.value.with(
            #[inline(always)]
            // SAFETY: only `restructure` makes a `&mut T`, and the caller is not in it.
            |value| change(unsafe { &*value }, next),
        );
        self.sequence.store(next, Release);
        result
    }

    /// Runs `change` with readers locked out, and hands it the mail.
    ///
    /// # Safety
    /// As for `update`.
    pub unsafe fn restructure<R>(
        &self,
        change: impl FnOnce(&mut T, std::vec::Drain<'_, Letter>) -> R,
    ) -> R {
        let mut mailbox = self.mailbox.lock();
        self.attention.store(false, Relaxed);
        // SAFETY: readers hold the lock while they look, and the caller is not in `update`.
        self.value.with_mut(|value| change(unsafe { &mut *value }, mailbox.drain(..)))
    }

    /// Stops the writer at its next update, until the reader is dropped.
    pub fn reader(&self) -> Reader<'_, T, Letter> {
        let mail = self.mailbox.lock();
        self.attention.store(true, Relaxed);
        Reader { lock: self, mail }
    }
}

#[derive(Debug)]
pub struct Reader<'a, T, Letter> {
    lock: &'a SeqLock<T, Letter>,
    /// What the writer has yet to act on.
    pub mail: Guard<'a, Vec<Letter>>,
}

impl<T, Letter> Reader<'_, T, Letter> {
    /// What `look` makes of the value between two updates. It may first be shown torn values.
    ///
    /// # Safety
    /// `look` touches nothing that an update may change, other than atomics.
    pub unsafe fn read<R>(&self, look: impl Fn(&T) -> R) -> R {
        loop {
            let before = self.lock.sequence.load(Acquire);
            if before.is_multiple_of(2) {
                // SAFETY: we hold the lock, so there is no `&mut T`.
                let seen = self.lock.value.with(|value| look(unsafe { &*value }));
                fence(Acquire);
                if self.lock.sequence.load(Relaxed) == before {
                    return seen;
                }
            }
            yield_now();
        }
    }
}

impl<T, Letter> Drop for Reader<'_, T, Letter> {
    fn drop(&mut self) {
        self.lock.attention.store(!self.mail.is_empty(), Relaxed);
    }
}
