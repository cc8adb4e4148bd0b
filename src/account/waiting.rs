//! Telling waiting from work.
//!
//! A thread is waiting while its innermost region is a `wait!`, or its latest opened kind is one of
//! communication. Both can change only at an edge. So each edge first looks at the stretch of time
//! that it ends. If that was waiting, it is added to the innermost region and to the state of the
//! kinds alike, and that is why one annotation serves both tables.

use super::{Account, RangeId, WAITS};
use crate::sys::clock::Ticks;

/// Set in the state of the kinds while the latest is one that waits, and in the word beside it
/// while any `wait!` is open. An edge tests both at once, by the sign of a 32-bit number.
pub const MAY_WAIT: u32 = 1 << 31;

/// The labels of the kinds whose time is waiting, in any set of kinds.
pub const WAITING_KINDS: [&str; 3] = ["comms", "comms_start", "comms_query"];

impl Account {
    /// Moves the thread's time forward, to the moment of an edge.
    #[inline(always)]
    pub fn advance_to(&self, now: Ticks) -> Ticks {
        if (self.profiles.state_as_owner() | self.profiles.wait_flag.get_as_owner()) & MAY_WAIT != 0
        {
            super::detour();
            let stretch = || now - self.latest.get_as_owner();
            if self.regions.book_waiting(stretch, || self.profiles.is_waiting()) {
                self.profiles.book_waiting(stretch());
            } else {
                self.profiles.wait_flag.set(self.regions.wait_flag());
            }
            super::detour();
        }
        self.latest.set(now);
        now
    }

    /// Must follow the opening of a region with these flags.
    #[inline(always)]
    pub fn note_opened(&self, flags: RangeId) {
        if flags & WAITS != 0 {
            self.profiles.wait_flag.set(MAY_WAIT);
        }
    }

    /// The waiting since the last edge, which is not booked yet.
    pub fn unbooked_waiting(&self, now: Ticks) -> Ticks {
        let is_waiting = self.profiles.is_waiting() || self.regions.is_waiting();
        if is_waiting { now.saturating_sub(self.latest.get()) } else { 0 }
    }
}
