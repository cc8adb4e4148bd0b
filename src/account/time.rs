//! One thread's time, which never goes back, though the clock may.

use super::cells::RelaxedU64;
use crate::sys::clock::{self, Ticks};

/// A smaller step back is the skew between two cores, and is waited out.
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

    /// `None` if the clock has gone back. It does not make up for earlier jumps.
    #[inline(always)]
    pub fn advance(&self, now: Ticks) -> Option<Ticks> {
        (now >= self.latest.get_as_owner()).then(|| {
            self.latest.set(now);
            now
        })
    }

    /// For a reading that was taken after the latest. After a jump, time goes on from that one.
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

    /// For a reading that may be older than the latest.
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
