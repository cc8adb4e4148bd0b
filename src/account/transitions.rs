//! The hash table in which kinds and regions look up what an action does in a state.
//!
//! A hit takes a dozen instructions and one cache line. `hashbrown` takes three times as many, and
//! two.

use std::ptr::NonNull;

/// A state and an action. The first word must not be [`VACANT`]. The hash is of their sum, so
/// states and actions should differ in different bits.
pub type Key = [u64; 2];

const VACANT: u64 = u64::MAX;
const SMALLEST: usize = 64;

#[derive(Clone, Debug)]
#[repr(C, align(32))]
struct Entry<T, Alignment> {
    key: Key,
    value: T,
    _alignment: [Alignment; 0],
}

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct CacheLine;

/// Open addressing with linear probing. It is never more than half full.
#[derive(Debug)]
pub struct Transitions<T, Alignment = ()> {
    /// A boxed slice without its length, for which an account's first cache line has no room.
    entries: NonNull<Entry<T, Alignment>>,
    /// The place of the last entry, in bytes. The length and an entry's size are powers of two, so it
    /// also serves as a mask.
    last_place: u32,
    len: u32,
}

// SAFETY: it owns its entries, as a box does.
unsafe impl<T: Send, Alignment> Send for Transitions<T, Alignment> {}

impl<T, Alignment> Drop for Transitions<T, Alignment> {
    fn drop(&mut self) {
        // SAFETY: `of` has leaked that box.
        drop(unsafe { Box::from_raw(self.entries_mut()) });
    }
}

impl<T: Clone, Alignment: Clone> Clone for Transitions<T, Alignment> {
    fn clone(&self) -> Self {
        // SAFETY: there are that many.
        Self::of(unsafe { self.all().as_ref() }.into(), self.len)
    }
}

impl<T: Default, Alignment> Default for Transitions<T, Alignment> {
    fn default() -> Self {
        Self::with_entries(SMALLEST)
    }
}

impl<T, Alignment> Transitions<T, Alignment> {
    const ENTRY: usize = {
        assert!(size_of::<Entry<T, Alignment>>().is_power_of_two());
        size_of::<Entry<T, Alignment>>()
    };

    fn of(entries: Box<[Entry<T, Alignment>]>, len: u32) -> Self {
        let last_place = ((entries.len() - 1) * Self::ENTRY) as u32;
        Self { entries: NonNull::from(Box::leak(entries)).cast(), last_place, len }
    }

    fn all(&self) -> NonNull<[Entry<T, Alignment>]> {
        NonNull::slice_from_raw_parts(self.entries, self.last_place as usize / Self::ENTRY + 1)
    }

    fn entries_mut(&mut self) -> &mut [Entry<T, Alignment>] {
        // SAFETY: there are that many.
        unsafe { self.all().as_mut() }
    }
}

impl<T: Default, Alignment> Transitions<T, Alignment> {
    fn with_entries(entries: usize) -> Self {
        let vacant = |_| Entry { key: [VACANT; 2], value: T::default(), _alignment: [] };
        Self::of((0..entries).map(vacant).collect(), 0)
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&T> {
        Some(self.locate(key, |_| true)?.1)
    }

    /// Gives a value and its place. `is_it` is for keys that are hashes of names, and so may collide.
    #[inline(always)]
    pub fn locate(&self, key: Key, is_it: impl Fn(&T) -> bool) -> Option<(u32, &T)> {
        let mut place = Self::home(key) as u32;
        loop {
            place &= self.last_place;
            // SAFETY: it is masked to that of an entry.
            let (found, value) = unsafe { self.at(place) };
            if found[0] == key[0] && found[1] == key[1] && is_it(value) {
                return Some((place, value));
            }
            super::detour();
            (found[0] != VACANT).then_some(())?;
            place += Self::ENTRY as u32;
        }
    }

    /// # Safety
    /// The place is one that [`locate`](Self::locate) has given since the table last changed.
    #[inline(always)]
    pub unsafe fn at(&self, place: u32) -> (&Key, &T) {
        // SAFETY: such a place is that of an entry.
        let entry =
            unsafe { &*super::in_one_register(self.entries.as_ptr().byte_add(place as usize)) };
        (&entry.key, &entry.value)
    }

    pub fn insert(&mut self, key: Key, value: T) {
        if 2 * self.len() >= self.all().len() {
            self.resize();
        }
        self.put((key, value));
    }

    fn put(&mut self, (key, value): (Key, T)) {
        let at = self.probe(key, |_| false);
        self.entries_mut()[at] = Entry { key, value, _alignment: [] };
        self.len += 1;
    }

    pub fn remove(&mut self, key: Key) {
        let mut at = self.probe(key, |found| found == key);
        if self.take(at).is_none() {
            return;
        }
        // A search for one of the entries that follow would now stop at the gap, so they go in afresh.
        while let Some(entry) = self.take((at + 1) % self.all().len()) {
            self.put(entry);
            at += 1;
        }
        // Every report copies the table, so one that has emptied is made small again.
        if SMALLEST.max(32 * self.len()) < self.all().len() {
            self.resize();
        }
    }

    fn take(&mut self, at: usize) -> Option<(Key, T)> {
        let entry = Some(&mut self.entries_mut()[at]).filter(|entry| entry.key[0] != VACANT)?;
        let taken =
            (std::mem::replace(&mut entry.key, [VACANT; 2]), std::mem::take(&mut entry.value));
        self.len -= 1;
        Some(taken)
    }

    /// Gives the table the size that suits its entries.
    fn resize(&mut self) {
        self.retain(|_| true);
    }

    /// It also resizes the table.
    pub fn retain(&mut self, keeps: impl Fn(Key) -> bool) {
        let entries = (3 * self.len()).next_power_of_two().max(SMALLEST);
        let mut old = std::mem::replace(self, Self::with_entries(entries));
        let all = (0..old.all().len()).filter_map(|at| old.take(at));
        all.filter(|&(key, _)| keeps(key)).for_each(|entry| self.put(entry));
    }

    pub fn clear(&mut self) {
        self.entries_mut().iter_mut().for_each(|entry| entry.key[0] = VACANT);
        self.len = 0;
    }

    /// The first entry, in the search for a key, that is vacant or `stops` it.
    fn probe(&mut self, key: Key, stops: impl Fn(Key) -> bool) -> usize {
        let entries = self.entries_mut();
        let mut places = (Self::home(key) / Self::ENTRY..).map(|at| at & (entries.len() - 1));
        places.find(|&at| entries[at].key[0] == VACANT || stops(entries[at].key)).unwrap_or(0)
    }

    /// Where the search for a key begins, as a place that is yet to be masked.
    #[inline(always)]
    fn home([state, action]: Key) -> usize {
        (state.wrapping_add(action).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 37) as usize
    }
}
