//! The sums of a series of intervals, in ticks: the heart of every kind, region and `Timer`.

use super::word::{WideWord, Word};
use crate::report::{Extremes, Stats, squares_of_mean};
use crate::sys::clock::{self, Ticks};

#[derive(Clone, Debug)]
#[repr(C)]
pub struct Accumulator {
    started: Word,
    last: Word,
    count: Word,
    total: Word,
    min: Word,
    max: Word,
    squares: WideWord,
}

impl Default for Accumulator {
    fn default() -> Self {
        let (started, last, count, total, max, squares) = Default::default();
        Self { started, last, count, total, min: Word::new(Ticks::MAX), max, squares }
    }
}

impl Accumulator {
    #[inline(always)]
    pub fn start(&self, now: Ticks) {
        self.started.set(now);
    }

    /// The caller sees to it that `now` is not before the start.
    #[inline(always)]
    pub fn stop(&self, now: Ticks) -> Ticks {
        let interval = now.wrapping_sub(self.started.own());
        self.last.set(interval);
        self.count.add(1);
        self.total.add(interval);
        self.squares.add(u128::from(interval) * u128::from(interval));
        if interval < self.min.own() {
            self.min.set(interval);
        }
        if interval > self.max.own() {
            self.max.set(interval);
        }
        interval
    }

    /// An open interval goes on from `now`.
    pub fn reset(&mut self, now: Ticks) {
        *self = Self { started: Word::new(now), ..Self::default() };
    }

    #[inline]
    pub fn started(&self) -> Ticks {
        self.started.get()
    }

    #[inline]
    pub fn elapsed(&self, now: Ticks) -> Ticks {
        now.saturating_sub(self.started.get())
    }

    #[inline]
    pub fn count(&self) -> u64 {
        self.count.get()
    }

    #[inline]
    pub fn last(&self) -> Ticks {
        self.last.get()
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn with_sums(count: u64, total: Ticks) -> Self {
        Self { count: Word::new(count), total: Word::new(total), ..Self::default() }
    }
}

/// The finished intervals of several accumulators, still in ticks, so that they are rounded once.
#[derive(Debug, Default)]
pub struct Intervals {
    count: u64,
    total: Ticks,
    extremes: Option<(Ticks, Ticks)>,
    squares: u128,
}

impl Intervals {
    pub fn of(accumulator: &Accumulator) -> Self {
        let mut intervals = Self::default();
        intervals.add(accumulator);
        intervals
    }

    pub fn add(&mut self, more: &Accumulator) {
        self.count += more.count.get();
        self.total = self.total.wrapping_add(more.total.get());
        self.squares = self.squares.wrapping_add(more.squares.get());
        let (min, max) = (more.min.get(), more.max.get());
        if min <= max {
            let (least, most) = self.extremes.unwrap_or((min, max));
            self.extremes = Some((least.min(min), most.max(max)));
        }
    }

    /// The figures with an `open` interval of this length, and all of the time as self time.
    pub fn stats(&self, open: Option<Ticks>) -> Stats {
        let (count, finished) = (self.count, clock::nanos(self.total).into());
        let total =
            open.map_or(finished, |open| clock::nanos(self.total.wrapping_add(open)).into());
        let running = open.is_some();
        let mut stats =
            Stats { count, total, self_time: total, finished, running, ..Stats::default() };
        if let Some((min, max)) = self.extremes {
            stats.extremes = Some(Extremes { min: clock::nanos(min), max: clock::nanos(max) });
            // Scaling the squares as a whole would drown a small deviation in the sum's rounding.
            let scaled =
                match self.squares.saturating_sub(squares_of_mean(self.total.into(), count)) {
                    0 => 0,
                    deviations => (deviations as f64 * clock::nanos_per_tick().powi(2)) as u128,
                };
            stats.squares = Some(squares_of_mean(finished, count).saturating_add(scaled));
        }
        stats
    }
}
