//! How a time differs between processes, and between threads.
//!
//! A row holds sums, which hide that one rank took twice as long as the rest. So for each of
//! [`COMPARED_TIMES`] it also keeps the least and the most that anyone had, and who had the most.
//! That takes the same room for any number of ranks. The mean follows from the sum.

use std::time::Duration;

use super::figures::Getter;
use super::{Stats, duration, saturate};

/// The times of a row that are compared between ranks, by their keys in a saved spread. Where a row
/// does not know one, its range stays at the default and is not saved.
///
/// To compare one more, give it a line here and a place in [`Spread::ranges`].
pub(crate) const COMPARED_TIMES: [(&str, Getter); 4] = [
    ("total", |stats| Some(stats.total)),
    ("self", |stats| Some(stats.self_time)),
    ("device", |stats| (stats.device_time > 0).then_some(stats.device_time)),
    ("work", |stats| stats.work),
];

/// The nanoseconds of one rank or thread, in the order of [`COMPARED_TIMES`].
pub(crate) type Times = [u64; COMPARED_TIMES.len()];

pub(super) fn times_of(stats: &Stats) -> Times {
    COMPARED_TIMES.map(|(_, get)| get(stats).map_or(0, saturate))
}

/// One time over the ranks that had its timer, or over merged repeats of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankSpread {
    /// How many ranks had the timer.
    pub ranks: u64,
    /// The time on the fastest of them.
    pub min: Duration,
    /// The mean time over them.
    pub mean: Duration,
    /// The time on the slowest of them.
    pub max: Duration,
    /// The number of that rank; the lowest, in a tie.
    pub slowest_rank: u32,
}

/// One time over the threads that had its timer, on all ranks.
///
/// A process numbers its threads from 0 as they first use the library, and a new one takes over the
/// number, and the figures, of a finished one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadSpread {
    /// How many threads had the timer.
    pub threads: u64,
    /// The time on the least busy of them.
    pub min: Duration,
    /// The mean time over them.
    pub mean: Duration,
    /// The time on the busiest of them.
    pub max: Duration,
    /// The number of that thread; the lowest, in a tie.
    pub busiest_thread: u32,
    /// The rank that it belongs to.
    pub busiest_rank: u32,
}

impl RankSpread {
    pub(super) fn new(span: MinMax, sum: u128, ranks: u64) -> Option<Self> {
        let [min, mean, max] = span.times(sum, ranks)?;
        Some(Self { ranks, min, mean, max, slowest_rank: span.slowest })
    }

    /// The maximum over the mean: 1 is perfect balance.
    pub fn imbalance(&self) -> f64 {
        imbalance(self.max, self.mean)
    }
}

impl ThreadSpread {
    pub(super) fn new(span: MinMax, sum: u128, threads: u64) -> Option<Self> {
        let [min, mean, max] = span.times(sum, threads)?;
        Some(Self {
            threads,
            min,
            mean,
            max,
            busiest_thread: span.thread,
            busiest_rank: span.slowest,
        })
    }

    /// The maximum over the mean: 1 is perfect balance.
    pub fn imbalance(&self) -> f64 {
        imbalance(self.max, self.mean)
    }
}

fn imbalance(max: Duration, mean: Duration) -> f64 {
    if mean.is_zero() { 1.0 } else { max.div_duration_f64(mean) }
}

/// A row's times over its ranks, or over its threads. It stays empty until all the threads of a
/// process have been added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spread {
    /// How many ranks or threads had the row. It is 0 if that is not known.
    pub count: u64,
    pub total: MinMax,
    pub self_time: MinMax,
    pub device_time: MinMax,
    pub work: MinMax,
}

/// The least and the most of one time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MinMax {
    pub min: u64,
    pub max: u64,
    /// The rank that had the maximum, and over threads, its thread.
    pub slowest: u32,
    pub thread: u32,
}

impl Spread {
    /// In the order of [`COMPARED_TIMES`].
    pub fn ranges(&mut self) -> [&mut MinMax; COMPARED_TIMES.len()] {
        [&mut self.total, &mut self.self_time, &mut self.device_time, &mut self.work]
    }

    pub fn of_one(times: Times, rank: u32, thread: u32) -> Self {
        let mut spread = Self { count: 1, ..Self::default() };
        for (range, nanos) in spread.ranges().into_iter().zip(times) {
            *range = MinMax { min: nanos, max: nanos, slowest: rank, thread };
        }
        spread
    }

    pub fn of_one_rank(stats: &Stats, rank: u32) -> Self {
        Self::of_one(times_of(stats), rank, 0).known_in(stats)
    }

    /// Turns a spread over ranks into that over threads, if each rank had the row on this thread only.
    #[cfg(feature = "json")]
    pub fn on_thread(self, thread: u32) -> Self {
        self.between_threads(|range| MinMax { thread, ..range })
    }

    /// Says that all the threads in it are of one rank.
    pub fn on_rank(self, rank: u32) -> Self {
        self.between_threads(|range| MinMax { slowest: rank, ..range })
    }

    /// Keeps only the times that are compared between threads, each as `locate` gives it.
    fn between_threads(self, locate: impl Fn(MinMax) -> MinMax) -> Self {
        let (total, self_time) = (locate(self.total), locate(self.self_time));
        Self { count: self.count, total, self_time, ..Self::default() }
    }

    /// Clears the ranges of the times that its row does not know.
    pub fn known_in(mut self, stats: &Stats) -> Self {
        for (range, (_, get)) in self.ranges().into_iter().zip(COMPARED_TIMES) {
            if get(stats).is_none() {
                *range = MinMax::default();
            }
        }
        self
    }

    pub fn merge(&mut self, mut other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            self.count = self.count.saturating_add(other.count);
            for (ours, theirs) in self.ranges().into_iter().zip(other.ranges()) {
                ours.merge(*theirs);
            }
        }
    }
}

impl MinMax {
    /// In a tie the lowest rank and thread win, so that the order of merging does not matter.
    pub fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        if (other.max, self.slowest, self.thread) > (self.max, other.slowest, other.thread) {
            *self = Self { min: self.min, ..other };
        }
    }

    /// The minimum, the mean and the maximum.
    fn times(self, sum: u128, count: u64) -> Option<[Duration; 3]> {
        Some([self.min.into(), sum.checked_div(count.into())?, self.max.into()].map(duration))
    }
}
