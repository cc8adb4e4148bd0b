//! The hash table in which kinds and regions look up what an action does in a state.
//!
//! A hit takes a dozen instructions and one cache line. `hashbrown` takes three times as many, and
//! two.

/// A state and an action. The first word must be below [`REMOVED`]. The hash is of their sum, so
/// states and actions should differ in different bits.
pub type Key = [u64; 2];

const VACANT: u64 = u64::MAX;
const REMOVED: u64 = u64::MAX - 1;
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
    /// The byte offset of the last entry. The length and an entry's size are powers of two, so it
    /// also serves as a mask.
    last_offset: usize,
    /// The hash's constant. As a field, it saves the instruction that loads a 64-bit literal.
    multiplier: u64,
    len: usize,
    removed: usize,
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
            last_offset: (entries - 1) * Self::ENTRY,
            multiplier: 0x9E37_79B9_7F4A_7C15,
            len: 0,
            removed: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&T> {
        self.find(key, |_| true)
    }

    /// Finds the value for which `is_it` holds. This is for keys that are hashes of names, and so
    /// may collide.
    #[inline(always)]
    pub fn find(&self, key: Key, is_it: impl Fn(&T) -> bool) -> Option<&T> {
        let mut offset = self.home(key);
        loop {
            // SAFETY: an offset is masked to that of an entry.
            let entry = unsafe { &*self.entries.as_ptr().byte_add(offset & self.last_offset) };
            if entry.key[0] == key[0] && entry.key[1] == key[1] && is_it(&entry.value) {
                return Some(&entry.value);
            }
            (entry.key[0] != VACANT).then_some(())?;
            offset = std::ptr::from_ref(entry).addr() - self.entries.as_ptr().addr() + Self::ENTRY;
        }
    }

    pub fn insert(&mut self, key: Key, value: T) {
        if 2 * (self.len + self.removed) >= self.entries.len() {
            self.rebuild();
        }
        let at = self.probe(key, |found| found[0] >= REMOVED);
        self.removed -= usize::from(self.entries[at].key[0] == REMOVED);
        self.entries[at] = Entry { key, value, _alignment: [] };
        self.len += 1;
    }

    pub fn remove(&mut self, key: Key) {
        let at = self.probe(key, |found| found == key || found[0] == VACANT);
        if self.entries[at].key == key {
            // A marker is needed only if a search may have to go on past this entry.
            let is_last = self.entries[(at + 1) & (self.entries.len() - 1)].key[0] == VACANT;
            self.entries[at].key[0] = if is_last { VACANT } else { REMOVED };
            (self.len, self.removed) = (self.len - 1, self.removed + usize::from(!is_last));
        }
        // Every report copies the table, so one that has emptied is made small again.
        if SMALLEST.max(32 * self.len) < self.entries.len() {
            self.rebuild();
        }
    }

    fn rebuild(&mut self) {
        let entries = (3 * self.len).next_power_of_two().max(SMALLEST);
        let old = std::mem::replace(self, Self::with_entries(entries));
        for entry in old.entries.into_iter().filter(|entry| entry.key[0] < REMOVED) {
            self.insert(entry.key, entry.value);
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(Key) -> bool) {
        for entry in
            self.entries.iter_mut().filter(|entry| entry.key[0] < REMOVED && !keeps(entry.key))
        {
            entry.key[0] = REMOVED;
            (self.len, self.removed) = (self.len - 1, self.removed + 1);
        }
    }

    pub fn clear(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.key[0] = VACANT);
        (self.len, self.removed) = (0, 0);
    }

    fn probe(&self, key: Key, stops: impl Fn(Key) -> bool) -> usize {
        let mut places = (self.home(key) / Self::ENTRY..).map(|at| at & (self.entries.len() - 1));
        places.find(|&at| stops(self.entries[at].key)).unwrap_or(0)
    }

    /// Where the search for a key begins, as a byte offset that is yet to be masked.
    #[inline(always)]
    fn home(&self, [state, action]: Key) -> usize {
        (state.wrapping_add(action).wrapping_mul(self.multiplier) >> 37) as usize
    }
}
