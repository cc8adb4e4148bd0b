//! The hash table in which kinds and regions look up what an action does in a state.
//!
//! A hit takes a dozen instructions and one cache line. `hashbrown` takes three times as many, and
//! two.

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
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Transitions<T, Alignment = ()> {
    entries: Box<[Entry<T, Alignment>]>,
    /// The place of the last entry, in bytes. The length and an entry's size are powers of two, so it
    /// also serves as a mask.
    last_place: u32,
    len: u32,
}

impl<T: Default, Alignment> Default for Transitions<T, Alignment> {
    fn default() -> Self {
        Self::with_entries(SMALLEST)
    }
}

impl<T: Default, Alignment> Transitions<T, Alignment> {
    const ENTRY: usize = {
        assert!(size_of::<Entry<T, Alignment>>().is_power_of_two());
        size_of::<Entry<T, Alignment>>()
    };

    fn with_entries(entries: usize) -> Self {
        let vacant = |_| Entry { key: [VACANT; 2], value: T::default(), _alignment: [] };
        Self {
            entries: (0..entries).map(vacant).collect(),

            len: 0,
            last_place: ((entries - 1) * Self::ENTRY) as u32,
        }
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
            super::unlikely();
            (found[0] != VACANT).then_some(())?;
            place += Self::ENTRY as u32;
        }
    }

    /// # Safety
    /// The place is one that [`locate`](Self::locate) has given since the table last changed.
    #[inline(always)]
    pub unsafe fn at(&self, place: u32) -> (&Key, &T) {
        // SAFETY: such a place is that of an entry.
        let entry = unsafe { &*self.entries.as_ptr().byte_add(place as usize) };
        (&entry.key, &entry.value)
    }

    pub fn insert(&mut self, key: Key, value: T) {
        if 2 * self.len() >= self.entries.len() {
            self.retain(|_| true);
        }
        self.put(Entry { key, value, _alignment: [] });
    }

    fn put(&mut self, entry: Entry<T, Alignment>) {
        let at = self.probe(entry.key, |_| false);
        self.entries[at] = entry;
        self.len += 1;
    }

    pub fn remove(&mut self, key: Key) {
        let mut at = self.probe(key, |found| found == key);
        if self.take(at).is_none() {
            return;
        }
        // A search for one of the entries that follow would now stop at the gap, so they go in afresh.
        while let Some((key, value)) = self.take((at + 1) % self.entries.len()) {
            self.put(Entry { key, value, _alignment: [] });
            at += 1;
        }
        // Every report copies the table, so one that has emptied is made small again.
        if SMALLEST.max(32 * self.len()) < self.entries.len() {
            self.retain(|_| true);
        }
    }

    fn take(&mut self, at: usize) -> Option<(Key, T)> {
        let entry = Some(&mut self.entries[at]).filter(|entry| entry.key[0] != VACANT)?;
        self.len -= 1;
        Some((std::mem::replace(&mut entry.key, [VACANT; 2]), std::mem::take(&mut entry.value)))
    }

    /// It also gives the table the size that suits its entries.
    pub fn retain(&mut self, keeps: impl Fn(Key) -> bool) {
        let entries = (3 * self.len()).next_power_of_two().max(SMALLEST);
        let old = std::mem::replace(self, Self::with_entries(entries)).entries.into_iter();
        for entry in old.filter(|entry| entry.key[0] != VACANT && keeps(entry.key)) {
            self.put(entry);
        }
    }

    pub fn clear(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.key[0] = VACANT);
        self.len = 0;
    }

    /// The first entry, in the search for a key, that is vacant or `stops` it.
    fn probe(&self, key: Key, stops: impl Fn(Key) -> bool) -> usize {
        let mut places = (Self::home(key) / Self::ENTRY..).map(|at| at & (self.entries.len() - 1));
        places
            .find(|&at| self.entries[at].key[0] == VACANT || stops(self.entries[at].key))
            .unwrap_or(0)
    }

    /// Where the search for a key begins, as a place that is yet to be masked.
    #[inline(always)]
    fn home([state, action]: Key) -> usize {
        (state.wrapping_add(action).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 37) as usize
    }
}
