//! One thread's time, which never goes back, though the clock may.

use super::cells::RelaxedU64;
use crate::sys::clock::{self, Ticks};

/// A smaller step back is taken for the skew between two cores: time stands still until the clock
/// has caught up.
const JUMP_NANOS: u64 = 1_000_000;

#[derive(Clone, Debug)]
#[repr(C)]
pub struct Time {
    pub latest: RelaxedU64,
    /// Added to each reading: how far the clock has jumped back.
    offset: RelaxedU64,
    pub jumps: RelaxedU64,
    pub born: Ticks,
}

impl Time {
    pub fn new(reading: Ticks) -> Self {
        Self {
            latest: RelaxedU64::new(reading),
            offset: RelaxedU64::new(0),
            jumps: RelaxedU64::new(0),
            born: reading,
        }
    }

    /// The time at a reading that was just taken. If the clock has jumped back, time goes on from
    /// where it was.
    #[inline]
    pub fn present(&self, reading: Ticks) -> Ticks {
        let (now, latest) = (reading.wrapping_add(self.offset.get()), self.latest.get());
        if now < latest && clock::nanos(latest - now) >= JUMP_NANOS {
            self.offset.add(latest - now);
            self.jumps.add(1);
        }
        now.max(latest)
    }

    #[inline]
    pub fn has_jumped(&self) -> bool {
        self.offset.get() != 0
    }

    /// The time at an earlier reading, such as a request's, unless this thread is past that already.
    pub fn at(&self, reading: Ticks) -> Ticks {
        reading.wrapping_add(self.offset.get()).max(self.latest.get())
    }
}
