//! The sizes of MPI's predefined types, which cost a fifth of a hook to ask for. A derived type must
//! be asked each time, since its handle may be freed and given to another.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SIZE_BITS: u32 = 8;
const INDEX_BITS: u32 = 6;

/// Each entry is a handle above a size, so that one load reads both. Types that meet in an entry
/// only displace each other.
pub struct TypeSizes([AtomicU64; 1 << INDEX_BITS]);

impl TypeSizes {
    pub const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; 1 << INDEX_BITS])
    }

    #[inline(always)]
    fn entry(&self, handle: u64) -> &AtomicU64 {
        &self.0[((handle as u32).wrapping_mul(0x9E37_79B9) >> (32 - INDEX_BITS)) as usize]
    }

    #[inline(always)]
    pub fn get(&self, handle: u64) -> Option<u64> {
        let size = self.entry(handle).load(Relaxed) ^ handle << SIZE_BITS;
        (size < 1 << SIZE_BITS).then_some(size)
    }

    pub fn insert(&self, handle: u64, size: u64) {
        if size < 1 << SIZE_BITS {
            self.entry(handle).store(handle << SIZE_BITS | size, Relaxed);
        }
    }
}
