//! What has been found out about an address, kept for good.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// A hash map that only grows. It takes no lock, so `fork` is safe at any moment, and a hit writes
/// nothing shared. With one bucket and one key it is a value that is made once.
pub struct AddressMap<T: 'static, const BUCKETS: usize>([AtomicPtr<Entry<T>>; BUCKETS]);

struct Entry<T: 'static> {
    address: usize,
    value: T,
    next: Option<&'static Entry<T>>,
}

impl<T: Sync, const BUCKETS: usize> AddressMap<T, BUCKETS> {
    pub const fn new() -> Self {
        Self([const { AtomicPtr::new(ptr::null_mut()) }; BUCKETS])
    }

    /// Threads that race may each call `make`, but all get the same value.
    #[inline(always)]
    pub fn get_or_insert(&self, address: usize, make: impl FnOnce() -> T) -> &'static T {
        // Functions are aligned to 16 bytes.
        let bucket = &self.0[(address >> 4) % BUCKETS];
        find(bucket.load(Acquire), address)
            .unwrap_or_else(|| crate::keeping_errno(move || insert(bucket, address, make())))
    }
}

#[inline(always)]
fn find<T>(first: *const Entry<T>, address: usize) -> Option<&'static T> {
    // SAFETY: a bucket holds null, or an entry that is never changed or freed.
    let mut entry = unsafe { first.as_ref() }?;
    while entry.address != address {
        entry = entry.next?;
    }
    Some(&entry.value)
}

fn insert<T>(bucket: &AtomicPtr<Entry<T>>, address: usize, value: T) -> &'static T {
    let ours = Box::leak(Box::new(Entry { address, value, next: None }));
    loop {
        let first = bucket.load(Acquire);
        if let Some(theirs) = find(first, address) {
            return theirs;
        }
        // SAFETY: as in `find`.
        ours.next = unsafe { first.as_ref() };
        if bucket.compare_exchange(first, ours, AcqRel, Acquire).is_ok() {
            return &ours.value;
        }
    }
}

#[test]
fn threads_that_race_agree_on_each_value() {
    static MAP: AddressMap<(usize, usize), 4> = AddressMap::new();
    let fill = |thread| (0..500).map(|key| *MAP.get_or_insert(key, || (key, thread))).collect();
    let threads = [0, 1, 2, 3].map(|thread| std::thread::spawn(move || fill(thread)));
    let seen: [Vec<_>; 4] = threads.map(|thread| thread.join().unwrap());
    assert!(seen.iter().all(|values| *values == seen[0]));
    assert!(seen[0].iter().map(|value| value.0).eq(0..500));
}
