//! Handles of regions and of sets of kinds. The accounts know these by their address, so they are
//! never freed.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::handles::{CAPACITY, MARK, bad_handle, new_handle};
use super::refusal::{Fault, Status};
use crate::sys::lock::Lock;

/// The memory for the names in one table.
const MAX_MEBIBYTES: usize = 4;

/// All zeros at first, as [`super::handles::Handles`] is.
pub(super) struct Interned<T>([AtomicPtr<InternedEntry<T>>; CAPACITY]);

#[repr(C)]
struct InternedEntry<T> {
    value: T,
    handle: usize,
}

pub(super) struct Interner<T: 'static> {
    table: &'static Interned<T>,
    noun: &'static str,
    known: Lock<InternedNames>,
}

struct InternedNames {
    handles: BTreeMap<(&'static str, u64), usize>,
    bytes: usize,
}

impl<T> Interned<T> {
    pub const fn new() -> Self {
        Self([const { AtomicPtr::new(std::ptr::null_mut()) }; CAPACITY])
    }

    #[inline(always)]
    pub fn get(&'static self, handle: usize) -> Option<&'static T> {
        // SAFETY: it is null or was leaked.
        let entry = unsafe { self.0[handle % CAPACITY].load(Acquire).as_ref() }?;
        (entry.handle == handle).then_some(&entry.value)
    }
}

impl<T> Interner<T> {
    pub const fn new(table: &'static Interned<T>, noun: &'static str) -> Self {
        Self { table, noun, known: Lock::new(InternedNames { handles: BTreeMap::new(), bytes: 0 }) }
    }

    pub fn get(&self, handle: usize) -> Result<&'static T, Fault> {
        self.table.get(handle).ok_or_else(|| bad_handle(self.noun, handle))
    }

    /// The same text and number give the same handle.
    pub fn intern(
        &self,
        (text, number): (&str, u64),
        is_marked: bool,
        make: impl FnOnce(&'static str) -> T,
    ) -> Result<usize, Fault> {
        let mut known = self.known.lock();
        let handles: &BTreeMap<(&str, u64), usize> = &known.handles;
        if let Some(&handle) = handles.get(&(text, number)) {
            return Ok(handle);
        }
        let (index, bytes) = (handles.len(), known.bytes + text.len());
        if index == CAPACITY || bytes > MAX_MEBIBYTES << 20 {
            return Err(Status::PastLimit.because(format!(
                "cannot make a {}: the limit is {CAPACITY} distinct ones, with {MAX_MEBIBYTES} MiB of names",
                self.noun
            )));
        }
        let (text, handle) =
            (&*text.to_owned().leak(), new_handle(index) | if is_marked { MARK } else { 0 });
        self.table.0[index]
            .store(Box::leak(Box::new(InternedEntry { value: make(text), handle })), Release);
        known.handles.insert((text, number), handle);
        known.bytes = bytes;
        Ok(handle)
    }
}
