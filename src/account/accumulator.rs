//! The sums of a series of intervals, in ticks: the heart of every kind, region and `Timer`.

use super::word::{WideWord, Word};
use crate::report::{Extremes, Stats, squares_of_mean};
use crate::sys::clock::{self, Ticks};

#[derive(Clone, Debug)]
pub struct Accumulator {
    started: Word,
    count: Word,
    total: Word,
    min: Word,
    max: Word,
    squares: WideWord,
}

impl Default for Accumulator {
    #[inline]
    fn default() -> Self {
        Self::started_at(0)
    }
}

impl Accumulator {
    #[inline]
    pub fn started_at(now: Ticks) -> Self {
        Self {
            started: Word::new(now),
            count: Word::default(),
            total: Word::default(),
            min: Word::new(Ticks::MAX),
            max: Word::default(),
            squares: WideWord::default(),
        }
    }

    #[inline(always)]
    pub fn start(&self, now: Ticks) {
        self.started.set(now);
    }

    /// The caller sees to it that `now` never goes back.
    #[inline(always)]
    pub fn elapsed(&self, now: Ticks) -> Ticks {
        now.wrapping_sub(self.started.get())
    }

    /// Ends the interval, and keeps only its count and length.
    #[inline(always)]
    pub fn stop_without_spread(&self, now: Ticks) -> Ticks {
        let interval = self.elapsed(now);
        self.count.add(1);
        self.total.add(interval);
        interval
    }

    #[inline(always)]
    pub fn stop(&self, now: Ticks) -> Ticks {
        let interval = self.stop_without_spread(now);
        self.squares.add(u128::from(interval) * u128::from(interval));
        if interval < self.min.get() {
            self.min.set(interval);
        }
        if interval > self.max.get() {
            self.max.set(interval);
        }
        interval
    }

    #[inline]
    pub fn count(&self) -> u64 {
        self.count.get()
    }

    /// The figures at `now`, with all of the time as self time.
    pub fn stats(&self, running: bool, now: Ticks) -> Stats {
        let (count, ticks) = (self.count.get(), self.total.get());
        let finished = clock::nanos(ticks).into();
        let open = running.then(|| clock::nanos(ticks.wrapping_add(self.elapsed(now))));
        let total = open.map_or(finished, u128::from);
        let mut stats =
            Stats { count, total, self_time: total, finished, running, ..Stats::default() };

        let (min, max) = (self.min.get(), self.max.get());
        if min <= max {
            stats.extremes = Some(Extremes { min: clock::nanos(min), max: clock::nanos(max) });
            // Scaling the squares as a whole would drown a small deviation in the sum's rounding.
            let deviations =
                self.squares.get().saturating_sub(squares_of_mean(ticks.into(), count));
            let scaled = match deviations {
                0 => 0,
                _ => (deviations as f64 * clock::nanos_per_tick().powi(2)) as u128,
            };
            stats.squares = Some(squares_of_mean(finished, count).saturating_add(scaled));
        }
        stats
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn with_sums(count: u64, total: Ticks) -> Self {
        Self { count: Word::new(count), total: Word::new(total), ..Self::default() }
    }
}
