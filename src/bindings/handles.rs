//! Handles that can be freed. One is a number and not an address, so a wrong one does no harm.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::refusal::{Fault, Status};
use crate::sys::atomic_arc::AtomicArc;

/// The low 16 bits of a handle are its index in a table.
pub(super) const CAPACITY: usize = 1 << 16;

/// The next bit is left to the handle's maker, so that a fast path need not look the handle up.
pub(super) const MARK: usize = CAPACITY;

/// All zeros at first, so that it takes no room in the library's file, nor memory until it is used.
pub(super) struct Handles<T> {
    entries: [HandleEntry<T>; CAPACITY],
}

struct HandleEntry<T> {
    handle: AtomicUsize,
    word: AtomicU64,
    value: AtomicArc<T>,
}

/// Gives out and frees the handles of a table. It is apart from the table because it is not all
/// zeros.
pub(super) struct Issuer<T: 'static> {
    table: &'static Handles<T>,
    noun: &'static str,
    /// Where the search for a free entry begins: at the last one freed, or after the last one taken.
    next: AtomicUsize,
}

/// Makes a handle for an index. Its other bits tell it from earlier handles, from other tables',
/// and from those of another copy of the library.
pub(super) fn new_handle(index: usize) -> usize {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    let salt = std::ptr::from_ref(&SERIAL).addr().wrapping_mul(0x9E37_79B9);
    (salt.wrapping_add(SERIAL.fetch_add(1, Relaxed)).wrapping_mul(2 * MARK) | index)
        | 1 << (usize::BITS - 1)
}

#[cold]
pub(super) fn bad_handle(noun: &str, handle: usize) -> Fault {
    let problem = if handle == 0 { "is null" } else { "was freed, or is none of this library's" };
    Status::BadHandle.because(format!("the handle of a {noun} {problem}"))
}

impl<T> Handles<T> {
    pub const fn new() -> Self {
        let entries = [const {
            HandleEntry {
                handle: AtomicUsize::new(0),
                word: AtomicU64::new(0),
                value: AtomicArc::new(),
            }
        }; CAPACITY];
        Self { entries }
    }

    #[inline(always)]
    fn entry(&self, handle: usize) -> Option<&HandleEntry<T>> {
        Some(&self.entries[handle % CAPACITY]).filter(|entry| entry.handle.load(Acquire) == handle)
    }

    /// The word that was stored with a value, which is all that the fast path needs. A null handle
    /// may give zero.
    #[inline(always)]
    pub fn word(&self, handle: usize) -> Option<u64> {
        Some(self.entry(handle)?.word.load(Relaxed))
    }
}

impl<T> Issuer<T> {
    pub const fn new(table: &'static Handles<T>, noun: &'static str) -> Self {
        Self { table, noun, next: AtomicUsize::new(0) }
    }

    /// It takes no lock, since a `here` is issued for each parallel region.
    pub fn issue(&self, value: Arc<T>, word: u64) -> Result<usize, Fault> {
        // Until its value is stored, an entry holds a number that no handle with its index can equal.
        let reserve = |&index: &usize| {
            let handle = &self.table.entries[index].handle;
            handle.load(Relaxed) == 0
                && handle.compare_exchange(0, !index, Acquire, Relaxed).is_ok()
        };
        let first = self.next.load(Relaxed);
        let index = (first..first + CAPACITY).map(|index| index % CAPACITY).find(reserve);
        let index = index.ok_or_else(|| {
            let noun = self.noun;
            Status::PastLimit.because(format!(
                "cannot make a {noun}: {CAPACITY} are not freed, which is the limit"
            ))
        })?;
        self.next.store(index + 1, Relaxed);
        let (entry, handle) = (&self.table.entries[index], new_handle(index));
        entry.value.set(value);
        entry.word.store(word, Relaxed);
        entry.handle.store(handle, Release);
        Ok(handle)
    }

    pub fn get(&self, handle: usize) -> Result<Arc<T>, Fault> {
        let value = self.table.entry(handle).and_then(|entry| entry.value.get());
        value.ok_or_else(|| bad_handle(self.noun, handle))
    }

    /// As `get`, without counting one more reference.
    #[inline(always)]
    pub fn with<R>(&self, handle: usize, act: impl FnOnce(&T) -> R) -> Result<R, Fault> {
        let done = self.table.entry(handle).and_then(|entry| entry.value.with(act));
        done.ok_or_else(|| bad_handle(self.noun, handle))
    }

    /// As with C's `free`, null is allowed.
    pub fn free(&self, handle: usize) -> Result<(), Fault> {
        if handle != 0 {
            let index = handle % CAPACITY;
            let entry = &self.table.entries[index];
            let taken = entry.handle.compare_exchange(handle, !index, Acquire, Relaxed);
            taken.map_err(|_| bad_handle(self.noun, handle))?;
            entry.word.store(0, Relaxed);
            entry.value.clear();
            entry.handle.store(0, Release);
            self.next.store(index, Relaxed);
        }
        Ok(())
    }
}
