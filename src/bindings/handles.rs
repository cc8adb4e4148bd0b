//! Handles that can be freed. One is a number and not an address, so a wrong one does no harm.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::refusal::{Fault, Status};
use crate::sys::atomic_arc::AtomicArc;
use crate::sys::lock::Lock;

/// The low 16 bits of a handle are its index in a table.
pub(super) const CAPACITY: usize = 1 << 16;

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
    /// How many entries were ever used, and those of them that are free.
    indices: Lock<(usize, Vec<usize>)>,
}

/// Makes a handle for an index. Its other bits tell it from earlier handles, from other tables',
/// and from those of another copy of the library.
pub(super) fn new_handle(index: usize) -> usize {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    let salt = std::ptr::from_ref(&SERIAL).addr().wrapping_mul(0x9E37_79B9);
    (salt.wrapping_add(SERIAL.fetch_add(1, Relaxed)) << 16 | index) | 1 << (usize::BITS - 1)
}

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
        Self { table, noun, indices: Lock::new((0, Vec::new())) }
    }

    pub fn issue(&self, value: Arc<T>, word: u64) -> Result<usize, Fault> {
        let index = {
            let (used, free) = &mut *self.indices.lock();
            free.pop().or_else(|| (*used < CAPACITY).then(|| std::mem::replace(used, *used + 1)))
        };
        let index = index.ok_or_else(|| {
            let noun = self.noun;
            Status::PastLimit.because(format!(
                "cannot make a {noun}: {CAPACITY} are not freed, which is the limit"
            ))
        })?;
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

    /// As with C's `free`, null is allowed.
    pub fn free(&self, handle: usize) -> Result<(), Fault> {
        if handle != 0 {
            let entry = &self.table.entries[handle % CAPACITY];
            let taken = entry.handle.compare_exchange(handle, 0, Acquire, Relaxed);
            taken.map_err(|_| bad_handle(self.noun, handle))?;
            entry.word.store(0, Relaxed);
            entry.value.clear();
            self.indices.lock().1.push(handle % CAPACITY);
        }
        Ok(())
    }
}
