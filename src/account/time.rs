//! One thread's time, which never goes back, though the clock may.

use super::Account;
use super::cells::RelaxedU64;
use crate::sys::clock::{self, Ticks};

/// A smaller step back is taken for the skew between two cores: time stands still until the clock
/// has caught up.
const JUMP_NANOS: u64 = 1_000_000;

/// How far the clock has jumped back in all, which is added to each reading, and how often.
#[derive(Clone, Debug, Default)]
pub struct Jumps {
    offset: RelaxedU64,
    pub count: RelaxedU64,
}

impl Account {
    /// The time of the latest edge.
    #[inline]
    pub fn latest(&self) -> Ticks {
        self.latest.get()
    }

    /// The time at a reading that was just taken. If the clock has jumped back, time goes on from
    /// where it was.
    #[inline]
    pub fn present(&self, reading: Ticks) -> Ticks {
        let (now, latest) = (reading.wrapping_add(self.jumps.offset.get()), self.latest());
        if now < latest && clock::nanos(latest - now) >= JUMP_NANOS {
            self.jumps.offset.add(latest - now);
            self.jumps.count.add(1);
        }
        now.max(latest)
    }

    #[inline]
    pub fn has_jumped(&self) -> bool {
        self.jumps.offset.get() != 0
    }

    /// The time at an earlier reading, such as a request's, unless this thread is past that already.
    pub fn time_at(&self, reading: Ticks) -> Ticks {
        reading.wrapping_add(self.jumps.offset.get()).max(self.latest())
    }
}
