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

    /// Moves to `now`, or gives `None` if the clock has gone back. This is for the fast path, which
    /// is closed once the clock has jumped.
    #[inline(always)]
    pub fn advance(&self, now: Ticks) -> Option<Ticks> {
        (now >= self.latest.get_as_owner()).then(|| {
            self.latest.set(now);
            now
        })
    }

    /// Moves to a reading that was just taken. If the clock has jumped back, time goes on from
    /// where it was.
    #[inline]
    pub fn advance_to_present(&self, reading: Ticks) -> Ticks {
        let now = reading.wrapping_add(self.offset.get());
        self.advance(now).unwrap_or_else(|| {
            let behind = self.latest.get() - now;
            if clock::nanos(behind) >= JUMP_NANOS {
                self.offset.add(behind);
                self.jumps.add(1);
            }
            self.latest.get()
        })
    }

    /// Moves to the reading of a request, unless this thread is past that already.
    pub fn advance_to_past(&self, reading: Ticks) -> Ticks {
        self.latest.set(self.at(reading));
        self.latest.get()
    }

    #[inline]
    pub fn has_jumped(&self) -> bool {
        self.offset.get() != 0
    }

    pub fn is_ahead_of(&self, reading: Ticks) -> bool {
        reading.wrapping_add(self.offset.get()) < self.latest.get()
    }

    /// What [`advance_to_past`](Self::advance_to_past) would give.
    pub fn at(&self, reading: Ticks) -> Ticks {
        reading.wrapping_add(self.offset.get()).max(self.latest.get())
    }
}
