//! The only module that reads the clock. Everything else takes ticks as arguments.

use std::time::Duration;

#[cfg_attr(test, allow(dead_code, reason = "the unit tests script their clock"))]
mod calibrated;
#[cfg_attr(test, allow(dead_code, reason = "the unit tests script their clock"))]
mod counter;
#[cfg(all(test, feature = "enable"))]
pub mod scripted;
#[cfg(all(test, feature = "enable"))]
pub use scripted::{Clock, read_counter};
#[cfg(not(all(test, feature = "enable")))]
pub use {calibrated::Clock, counter::read as read_counter};

use super::lock::Lazy;

/// A reading of the clock, or the distance between two.
pub type Ticks = u64;

static CLOCK: Lazy<Clock> = Lazy::new(|| {
    let _ = *super::process::FIRST_USE;
    Clock::new()
});

#[inline]
pub fn now() -> Ticks {
    CLOCK.now()
}

/// The reading at which the process first used the clock.
pub fn first_reading() -> Ticks {
    CLOCK.first_reading()
}

/// Whether [`read_counter`] gives the same as [`now`].
pub fn is_counter() -> bool {
    CLOCK.is_counter()
}

/// Rounds down, so converted parts never exceed their converted sum.
pub fn nanos(ticks: Ticks) -> u64 {
    CLOCK.nanos(ticks)
}

pub fn duration(ticks: Ticks) -> Duration {
    Duration::from_nanos(nanos(ticks))
}

pub fn nanos_per_tick() -> f64 {
    const MANY: Ticks = 1 << 48;
    nanos(MANY) as f64 / MANY as f64
}

/// The length of a tick, in so few bits that one multiplication applies it. It is right to a few
/// parts in a million, which is enough to choose a bucket.
#[derive(Clone, Copy, Debug)]
pub struct TickLength(u64);

const TICK_FRACTION: u32 = 22;

pub fn tick_length() -> TickLength {
    TickLength(nanos(1 << TICK_FRACTION).min(u32::MAX.into()))
}

impl TickLength {
    /// For ticks that fit in 32 bits, with their sign.
    #[inline(always)]
    pub fn nanos(self, ticks: i64) -> i64 {
        (ticks * self.0.cast_signed()) >> TICK_FRACTION
    }

    #[inline(always)]
    pub fn long_nanos(self, ticks: Ticks) -> u64 {
        ((u128::from(ticks) * u128::from(self.0)) >> TICK_FRACTION) as u64
    }
}

/// The name of the clock, for a report's metadata.
pub fn source() -> &'static str {
    if is_counter() { counter::NAME } else { "monotonic" }
}
