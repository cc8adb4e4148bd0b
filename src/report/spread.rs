//! How a time differs between processes.

use std::time::Duration;

use super::{Stats, duration, saturate};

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

impl RankSpread {
    pub(super) fn new(span: Span, sum: u128, ranks: u64) -> Option<Self> {
        Some(Self {
            ranks,
            min: Duration::from_nanos(span.min),
            mean: duration(sum.checked_div(ranks.into())?),
            max: Duration::from_nanos(span.max),
            slowest_rank: span.slowest,
        })
    }

    /// The maximum over the mean: 1 is perfect balance.
    pub fn imbalance(&self) -> f64 {
        if self.mean.is_zero() { 1.0 } else { self.max.div_duration_f64(self.mean) }
    }
}

/// Empty while a process's threads are being added up, and set once they all are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ranks {
    pub count: u64,
    pub total: Span,
    pub self_time: Span,
    pub device_time: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub min: u64,
    pub max: u64,
    pub slowest: u32,
}

impl Ranks {
    pub fn of_one(stats: &Stats, rank: u32) -> Self {
        let span = |time| Span { min: saturate(time), max: saturate(time), slowest: rank };
        Self {
            count: 1,
            total: span(stats.total),
            self_time: span(stats.self_time),
            device_time: if stats.device_time > 0 {
                span(stats.device_time)
            } else {
                Span::default()
            },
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

impl Span {
    fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        if other.max > self.max || (other.max == self.max && other.slowest < self.slowest) {
            (self.max, self.slowest) = (other.max, other.slowest);
        }
    }
}
