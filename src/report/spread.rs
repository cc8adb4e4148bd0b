//! How a time differs between processes, and between threads.

use std::time::Duration;

use super::{duration, saturate};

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

/// Over ranks or over threads. Empty while a process's threads are being added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spread {
    pub count: u64,
    pub total: MinMax,
    pub self_time: MinMax,
    /// Only over ranks.
    pub device_time: MinMax,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MinMax {
    pub min: u64,
    pub max: u64,
    /// The rank that had the maximum, and over threads, its thread.
    pub slowest: u32,
    pub thread: u32,
}

impl Spread {
    /// Of one total, self and device time.
    pub fn of_one([total, self_time, device_time]: [u128; 3], rank: u32, thread: u32) -> Self {
        let span =
            |time| MinMax { min: saturate(time), max: saturate(time), slowest: rank, thread };
        Self {
            count: 1,
            total: span(total),
            self_time: span(self_time),
            device_time: if device_time > 0 { span(device_time) } else { MinMax::default() },
        }
    }

    pub fn merge(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count > 0 {
            self.count = self.count.saturating_add(other.count);
            self.total.merge(other.total);
            self.self_time.merge(other.self_time);
            self.device_time.merge(other.device_time);
        }
    }
}

impl MinMax {
    fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        if (other.max, self.slowest, self.thread) > (self.max, other.slowest, other.thread) {
            *self = Self { min: self.min, ..other };
        }
    }

    fn times(self, sum: u128, count: u64) -> Option<[Duration; 3]> {
        Some([self.min.into(), sum.checked_div(count.into())?, self.max.into()].map(duration))
    }
}
