//! The figures of one timer, as they are stored and as users read them. `figures.rs` describes each
//! of them for merging and for the formats.

use std::time::Duration;

use super::figures::{FIGURES, Rule};
use super::{RankSpread, Spread, ThreadSpread, duration};

/// The figures of one kind, global timer or region, summed over threads and ranks.
///
/// An open interval adds its time so far to [`total`](Self::total) and
/// [`self_time`](Self::self_time). The count, mean, extremes, percentiles and deviation cover finished
/// intervals only, and are `None` while there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub(crate) count: u64,
    // Sums are wide because a large job passes 2⁶⁴ nanoseconds in days, and 2⁶⁴ flops in seconds.
    pub(crate) total: u128,
    pub(crate) self_time: u128,
    /// The sum of its own intervals, open ones too.
    pub(crate) elapsed: u128,
    /// The sum of the `count` finished intervals.
    pub(crate) finished: u128,
    /// The sum of their squared lengths, from which the deviation follows.
    pub(crate) squares: Option<u128>,
    pub(crate) extremes: Option<Extremes>,
    /// The median, p90 and p99. They follow from the row's histogram.
    pub(crate) percentiles: Option<[u64; 3]>,
    pub(crate) running: bool,
    /// Other threads have worked here, so its self time may include waiting for them.
    pub(crate) has_workers: bool,
    pub(crate) flops: u128,
    pub(crate) bytes: u128,
    pub(crate) device_time: u128,
    /// The intervals that `device_time` covers.
    pub(crate) device_count: u64,
    /// How many threads timed it. It is kept only for regions and for TOTAL.
    pub(crate) threads: u64,
    /// The part of the self time that was waiting. It and the next three are `None` where a report
    /// of version 1 or 2 went in.
    pub(crate) waiting: Option<u128>,
    /// The wall time that it accounts for: see [`super::walls`].
    pub(crate) wall: Option<u128>,
    /// Its own part of its tree's wall time, and that part less its waiting.
    pub(crate) self_wall: Option<u128>,
    pub(crate) work: Option<u128>,
    /// Its `work` and `idle` on the rank that was busy for longest. This one is no sum.
    pub(crate) slowest_ranks_work: u128,
    /// For a region that workers entered: how many, and the wall time that their work leaves.
    pub(crate) team: u64,
    pub(crate) idle: u128,
    /// It ran beside the rows that add up to the wall time, and is not one of them.
    pub(crate) overlaps: bool,
    /// How many threads had it as their innermost open region.
    pub(crate) threads_here: u64,
    /// How many other processes its report has than the first, whether they had the row or not.
    pub(crate) other_processes: u64,
    pub(crate) over_threads: Spread,
    pub(crate) ranks: Spread,
}

/// The shortest and the longest interval, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extremes {
    pub min: u64,
    pub max: u64,
    /// The turn of the outermost loop in which the longest interval ended.
    pub turn: Option<u64>,
}

impl Extremes {
    fn merge(self, other: Self) -> Self {
        let longest = std::cmp::max_by_key(self, other, |side| (side.max, side.turn));
        Self { min: self.min.min(other.min), ..longest }
    }
}

impl Stats {
    /// The number of finished intervals.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// For a kind, the time from start to stop, summed. For a region, the self time of it and all
    /// below it, on all threads.
    pub fn total(&self) -> Duration {
        duration(self.total)
    }

    /// The sum of its own intervals, from opening to closing. It differs from the
    /// [`total`](Self::total) only for regions with [workers](crate::here) or [futures](crate::future).
    pub fn elapsed(&self) -> Duration {
        duration(self.elapsed)
    }

    /// For a kind, the time during which it was the latest opened of those running. For TOTAL,
    /// the time during which no kind ran. For a region, the time outside its children.
    pub fn self_time(&self) -> Duration {
        duration(self.self_time)
    }

    /// The part of the [`self_time`](Self::self_time) that was waiting for other ranks or threads: in
    /// a [`wait!`](crate::wait!), or with `Comms`, `CommsStart` or `CommsQuery` as the latest kind.
    /// It is zero in reports that 0.2.0 or earlier saved.
    pub fn waiting(&self) -> Duration {
        duration(self.waiting.unwrap_or(0).min(self.self_time))
    }

    /// The wall time that it accounts for, on the mean rank.
    ///
    /// On one thread that is the total. A region that [workers](crate::here) entered has its caller's
    /// elapsed time, and each row that they opened has its total over their number. Otherwise it is
    /// the time in which at least one thread was in the row. In reports that 0.2.0 or earlier saved,
    /// it is the total of the mean thread.
    pub fn wall(&self) -> Duration {
        duration(self.wall_sum() / (u128::from(self.other_processes) + 1))
    }

    /// The wall time, summed over the processes.
    pub(crate) fn wall_sum(&self) -> u128 {
        self.wall.unwrap_or(self.total / self.threads_per_process())
    }

    /// Its own part of its tree's wall time, summed over the processes.
    pub(crate) fn self_wall_sum(&self) -> u128 {
        self.self_wall.unwrap_or(self.self_time / self.threads_per_process())
    }

    fn threads_per_process(&self) -> u128 {
        (self.over_threads.count.max(self.threads) / self.ranks.count.max(1)).max(1).into()
    }

    /// Whether an interval was open on any thread.
    pub fn is_running(&self) -> bool {
        self.running
    }

    /// The shortest interval. Global timers and [`Report::since`](crate::Report::since) have none.
    pub fn min(&self) -> Option<Duration> {
        self.extremes.map(|extremes| Duration::from_nanos(extremes.min))
    }

    /// The longest interval. Global timers and [`Report::since`](crate::Report::since) have none.
    pub fn max(&self) -> Option<Duration> {
        self.extremes.map(|extremes| Duration::from_nanos(extremes.max))
    }

    /// The number of the turn of the outermost loop of [`iterations`](crate::iterations) in which
    /// the longest interval ended, if it ended in one.
    pub fn turn_of_max(&self) -> Option<u64> {
        self.extremes?.turn
    }

    /// The mean interval.
    pub fn mean(&self) -> Option<Duration> {
        self.finished.checked_div(self.count.into()).map(duration)
    }

    /// The length that half of the intervals did not pass, within 3.2%. Global timers have none, and
    /// neither do reports that 0.1 saved.
    pub fn median(&self) -> Option<Duration> {
        self.percentiles.map(|[median, ..]| Duration::from_nanos(median))
    }

    /// As the [`median`](Self::median), for 90% of the intervals.
    pub fn p90(&self) -> Option<Duration> {
        self.percentiles.map(|[_, p90, _]| Duration::from_nanos(p90))
    }

    /// As the [`median`](Self::median), for 99% of the intervals.
    pub fn p99(&self) -> Option<Duration> {
        self.percentiles.map(|[.., p99]| Duration::from_nanos(p99))
    }

    /// The population standard deviation of the intervals. Global timers have none.
    pub fn stddev(&self) -> Option<Duration> {
        let squares = self.squares.filter(|_| self.count > 0)?;
        let deviations = squares.saturating_sub(squares_of_mean(self.finished, self.count));
        Some(duration((deviations / u128::from(self.count)).isqrt()))
    }

    /// The sum of [`add_flops`](crate::TimeProfile::add_flops).
    pub fn flops(&self) -> u128 {
        self.flops
    }

    /// The sum of [`add_bytes`](crate::TimeProfile::add_bytes).
    pub fn bytes(&self) -> u128 {
        self.bytes
    }

    /// The time that the GPU took, if `TimeProfile::scope_on` measured any.
    pub fn device_time(&self) -> Option<Duration> {
        (self.device_count > 0).then(|| duration(self.device_time))
    }

    /// How the total differs between the ranks of a report.
    pub fn total_over_ranks(&self) -> Option<RankSpread> {
        RankSpread::new(self.ranks.total, self.total, self.ranks.count)
    }

    /// How the self time differs between the ranks of a report.
    pub fn self_time_over_ranks(&self) -> Option<RankSpread> {
        RankSpread::new(self.ranks.self_time, self.self_time, self.ranks.count)
    }

    /// How the total differs between the threads that had the timer, on all ranks. A report that
    /// 0.1 saved does not know, and neither does [`since`](crate::Report::since) of saved reports.
    pub fn total_over_threads(&self) -> Option<ThreadSpread> {
        ThreadSpread::new(self.over_threads.total, self.total, self.over_threads.count)
    }

    /// The same for the self time.
    pub fn self_time_over_threads(&self) -> Option<ThreadSpread> {
        ThreadSpread::new(self.over_threads.self_time, self.self_time, self.over_threads.count)
    }

    /// Whether any thread has timed it. A row can exist without that, if a thread only counted flops.
    pub(crate) fn was_timed(&self) -> bool {
        self.count > 0 || self.total > 0 || self.running
    }

    pub(crate) fn has_partial_device_time(&self) -> bool {
        (1..self.count).contains(&self.device_count)
    }

    /// Whether there is nothing to show.
    pub(crate) fn is_empty(&self) -> bool {
        let sums = self.total | self.self_time | self.elapsed | self.flops | self.bytes;
        sums == 0 && self.count == 0 && self.device_count == 0 && !self.running
    }

    pub(super) fn merge(&mut self, other: &Self) {
        // Most merges are into a row that has just been made.
        if *self == Self::default() {
            *self = *other;
            return;
        }
        let ours = *self;
        for figure in FIGURES.iter().filter(|figure| figure.rule != Rule::Special) {
            (figure.set)(self, figure.merged(&ours, other));
        }
        if ours.count == 0 {
            (self.squares, self.extremes) = (other.squares, other.extremes);
        } else if other.count > 0 {
            self.squares = self.squares.zip(other.squares).map(|(a, b)| a.saturating_add(b));
            self.extremes = (self.extremes.zip(other.extremes)).map(|(a, b)| a.merge(b));
        }
        // The busiest of only some threads must not pass for the busiest of all.
        if [&ours, other].iter().any(|side| side.was_timed() && side.over_threads.count == 0) {
            self.over_threads = Spread::default();
        } else {
            self.over_threads.merge(other.over_threads);
        }
        self.ranks.merge(other.ranks);
        (self.ranks, self.over_threads) =
            (self.ranks.known_in(self), self.over_threads.known_in(self));
    }

    /// What was added after `earlier`. Minima and maxima cannot be subtracted, so it has none.
    pub(super) fn since(&self, earlier: &Self) -> Self {
        let (extremes, ranks, over_threads) = Default::default();
        let mut step = Self { extremes, ranks, over_threads, ..*self };
        for figure in FIGURES.iter().filter(|figure| figure.rule == Rule::Sum) {
            (figure.set)(&mut step, figure.growth(earlier, self));
        }
        let before = if earlier.count == 0 { Some(0) } else { earlier.squares };
        step.squares = match (step.count, self.squares.zip(before)) {
            (0, _) | (_, None) => None,
            // One interval has no deviation, but the rounding of both sides would give it one.
            (1, _) => Some(squares_of_mean(step.finished, 1)),
            (_, Some((now, before))) => Some(now.saturating_sub(before)),
        };
        step
    }
}

/// `sum² / count`: the sum of squares, had all intervals been equal. `sum²` itself may not fit.
pub(crate) fn squares_of_mean(sum: u128, count: u64) -> u128 {
    let count = u128::from(count.max(1));
    let (mean, rest) = (sum / count, sum % count);
    mean.saturating_mul(sum.saturating_add(rest)).saturating_add(rest * rest / count)
}
