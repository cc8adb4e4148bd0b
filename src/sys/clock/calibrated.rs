//! The CPU's counter and the length of its tick, or else the system's monotonic clock.

use std::time::Instant;

use super::{Ticks, counter};

/// The length of a tick is a fixed-point number of nanoseconds, with this many bits of fraction.
const FRACTION: u32 = 48;
const CALIBRATION_NANOS: u64 = 1_000_000;

#[derive(Debug)]
pub struct Clock {
    /// `None` if the CPU's counter is used. Otherwise ticks are nanoseconds since this instant.
    epoch: Option<Instant>,
    tick: u64,
    first_reading: Ticks,
}

impl Clock {
    pub fn new() -> Self {
        let epoch = Instant::now();
        if !counter::is_steady() {
            return Self { epoch: Some(epoch), tick: 1 << FRACTION, first_reading: 0 };
        }
        let tick = measure_tick(counter::read, || nanos_since(epoch));
        Self { epoch: None, tick, first_reading: counter::read() }
    }

    pub fn first_reading(&self) -> Ticks {
        self.first_reading
    }

    pub fn is_counter(&self) -> bool {
        self.epoch.is_none()
    }

    #[inline]
    pub fn now(&self) -> Ticks {
        self.epoch.map_or_else(counter::read, nanos_since)
    }

    pub fn nanos(&self, ticks: Ticks) -> u64 {
        ((u128::from(ticks) * u128::from(self.tick)) >> FRACTION).try_into().unwrap_or(u64::MAX)
    }
}

fn nanos_since(epoch: Instant) -> u64 {
    epoch.elapsed().as_nanos() as u64
}

/// Measures the length of a tick, by reading both clocks at the two ends of a millisecond.
///
/// The thread may be descheduled between its reads of the two clocks, which would put the result
/// off by percents. So each end is read many times, and the try whose reads were closest together
/// counts.
fn measure_tick(counter: impl Fn() -> Ticks, nanos: impl Fn() -> u64) -> u64 {
    let both = || {
        let tries = (0..32).map(|_| {
            let (before, nanos, after) = (counter(), nanos(), counter());
            (after.wrapping_sub(before), before.midpoint(after), nanos)
        });
        tries.min().unwrap_or_default()
    };
    let (_, first_ticks, first_nanos) = both();
    while nanos() < first_nanos + CALIBRATION_NANOS {}
    let (_, ticks, nanos) = both();
    let ticks = u128::from(ticks.saturating_sub(first_ticks).max(1));
    ((u128::from(nanos - first_nanos) << FRACTION) / ticks).try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::{FRACTION, measure_tick};

    #[test]
    fn a_stall_before_any_read_leaves_the_tick_exact() {
        for stalled_read in 0..1300 {
            let (reads, now) = (Cell::new(0), Cell::new(0u64));
            let nanos = || {
                let is_stalled = reads.replace(reads.get() + 1) == stalled_read;
                now.set(now.get() + if is_stalled { 3_000_000 } else { 1000 });
                now.get()
            };
            assert_eq!(measure_tick(|| 4 * nanos(), nanos), 1 << (FRACTION - 2), "{stalled_read}");
        }
    }
}
