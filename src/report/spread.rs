//! How a time differs between processes, and between threads.
//!
//! A row holds sums, which hide that one rank took twice as long as the rest. So for each of
//! [`COMPARED_TIMES`] it also keeps the least and the most that anyone had, and who had the most.
//! That takes the same room for any number of ranks. The mean follows from the sum.

use std::time::Duration;

use super::figures::Getter;
use super::{Stats, duration, saturate};

/// A time of a row that is compared between ranks, and perhaps between threads.
#[cfg_attr(not(feature = "json"), allow(dead_code))]
pub(crate) struct ComparedTime {
    /// Its key in a saved spread.
    pub name: &'static str,
    /// Where this gives `None`, the time's range is left at its default and is not saved.
    pub get: Getter,
    pub range: fn(&mut Spread) -> &mut MinMax,
    pub is_by_thread: bool,
    /// Whether every saved spread has it, in every version of the format.
    pub is_required: bool,
}

/// To compare one more time, give it an entry here and a field in [`Spread`]. The total comes first.
pub(crate) const COMPARED_TIMES: [ComparedTime; 4] = [
    ComparedTime {
        name: "total",
        get: |stats| Some(stats.total),
        range: |spread| &mut spread.total,
        is_by_thread: true,
        is_required: true,
    },
    ComparedTime {
        name: "self",
        get: |stats| Some(stats.self_time),
        range: |spread| &mut spread.self_time,
        is_by_thread: true,
        is_required: true,
    },
    ComparedTime {
        name: "device",
        get: |stats| (stats.device_time > 0).then_some(stats.device_time),
        range: |spread| &mut spread.device_time,
        is_by_thread: false,
        is_required: false,
    },
    ComparedTime {
        name: "work",
        get: |stats| stats.work,
        range: |spread| &mut spread.work,
        is_by_thread: false,
        is_required: false,
    },
];

/// The nanoseconds of one rank or thread, in the order of [`COMPARED_TIMES`].
pub(crate) type Times = [u64; COMPARED_TIMES.len()];

pub(super) fn times_of(stats: &Stats) -> Times {
    let mut times = Times::default();
    for (nanos, time) in times.iter_mut().zip(&COMPARED_TIMES) {
        *nanos = (time.get)(stats).map_or(0, saturate);
    }
    times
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
    pub fn of_one(times: Times, rank: u32, thread: u32) -> Self {
        let mut spread = Self { count: 1, ..Self::default() };
        for (time, nanos) in COMPARED_TIMES.iter().zip(times) {
            *(time.range)(&mut spread) = MinMax { min: nanos, max: nanos, slowest: rank, thread };
        }
        spread
    }

    #[inline]
    pub fn of_one_rank(stats: &Stats, rank: u32) -> Self {
        Self::of_one(times_of(stats), rank, 0).known_in(stats)
    }

    /// Turns a spread over ranks into that over threads, if each rank had the row on this thread only.
    #[cfg(feature = "json")]
    pub fn on_thread(mut self, thread: u32, stats: &Stats) -> Self {
        COMPARED_TIMES.iter().for_each(|time| (time.range)(&mut self).thread = thread);
        self.known_by_thread_in(stats)
    }

    /// Says that all the threads in it are of one rank.
    pub fn on_rank(mut self, rank: u32, stats: &Stats) -> Self {
        COMPARED_TIMES.iter().for_each(|time| (time.range)(&mut self).slowest = rank);
        self.known_by_thread_in(stats)
    }

    /// Clears the ranges of the times that its row does not know.
    pub fn known_in(mut self, stats: &Stats) -> Self {
        for time in COMPARED_TIMES.iter().filter(|time| (time.get)(stats).is_none()) {
            *(time.range)(&mut self) = MinMax::default();
        }
        self
    }

    fn known_by_thread_in(mut self, stats: &Stats) -> Self {
        for time in COMPARED_TIMES.iter().filter(|time| !time.is_by_thread) {
            *(time.range)(&mut self) = MinMax::default();
        }
        self.known_in(stats)
    }

    pub fn merge(&mut self, mut other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            self.count = self.count.saturating_add(other.count);
            for time in &COMPARED_TIMES {
                (time.range)(self).merge(*(time.range)(&mut other));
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
