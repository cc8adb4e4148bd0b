//! The sums of a series of intervals, in ticks: the heart of every kind, region and `Timer`.

use super::buckets::{self, BucketCounts};
use super::cells::{RelaxedU64, RelaxedU128};
use super::{Edge, NO_TURN, unlikely};
use crate::report::coverage::LONG_NANOS;
use crate::report::{Detail, Extremes, Stats, squares_of_mean};
use crate::sys::clock::{self, Ticks};

/// Stands for the last interval while there has been none. It is too long to have a bucket.
const NONE_YET: Ticks = Ticks::MAX << 32;
/// The same while the open interval is one that a reset has cut.
const CUT: Ticks = NONE_YET + 1;

#[derive(Clone, Debug)]
#[repr(C)]
pub struct Accumulator {
    started: RelaxedU64,
    /// The last interval. It is counted in its bucket only at the next stop: a store whose address
    /// waits for the clock would hold up the loads after it, and cost more than all the rest.
    last: RelaxedU64,
    count: RelaxedU64,
    total: RelaxedU64,
    min: RelaxedU64,
    /// The longest interval that was not long. Only one above it can be a new maximum, or long, so
    /// one comparison rules out both.
    longest_short: RelaxedU64,
    squares: RelaxedU128,
    buckets: BucketCounts,
    max: RelaxedU64,
    /// The turn of the outermost loop in which the longest interval ended.
    turn: RelaxedU64,
    /// The rest of the interval that a reset cut. It is time, but no call.
    cut: RelaxedU64,
}

impl Default for Accumulator {
    fn default() -> Self {
        let (started, count, total, max, squares, buckets, turn) = Default::default();
        Self {
            longest_short: RelaxedU64::new(0),
            cut: RelaxedU64::new(0),
            started,
            last: RelaxedU64::new(NONE_YET),
            count,
            total,
            min: RelaxedU64::new(Ticks::MAX),
            max,
            squares,
            buckets,
            turn,
        }
    }
}

impl Accumulator {
    #[inline(always)]
    pub fn start(&self, now: Ticks) {
        self.started.set(now);
    }

    /// Ends the open interval, and gives its length. It gives `None`, and changes no figure, if it has
    /// to [make room](Self::make_room) first, or if the interval is long and the edge is a fast one.
    #[inline(always)]
    pub fn stop(&self, edge: &Edge<'_>) -> Option<Ticks> {
        let interval = edge.now.wrapping_sub(self.started.get_as_owner());
        if edge.is_slow && self.is_cut() {
            self.add_cut(interval);
            self.last.set(NONE_YET);
            return Some(interval);
        }
        self.count_last_in_bucket()?;
        if interval > self.longest_short.get_as_owner() {
            unlikely();
            if !self.is_long(interval) {
                self.longest_short.set(interval);
            } else if !edge.is_slow {
                // The slow path comes here again, and must not count the last one twice.
                self.last.set(NONE_YET);
                return None;
            }
            self.raise_max(interval, edge.turn.get_as_owner());
        }
        self.add_to_sums(interval);
        Some(interval)
    }

    /// Marks the open interval of an accumulator that was just reset as no call.
    pub fn cut(&self) {
        self.last.set(CUT);
    }

    #[inline(always)]
    pub fn is_cut(&self) -> bool {
        self.last.get_as_owner() == CUT
    }

    /// Adds what a reset has left of an interval.
    pub fn add_cut(&self, interval: Ticks) {
        self.cut.add(interval);
    }

    /// Hands the open interval over to others, which have none.
    pub fn hand_over(&self, others: [&Self; 2]) {
        others.iter().for_each(|other| other.start(self.started()));
        if self.is_cut() {
            others.iter().for_each(|other| other.cut());
            self.last.set(NONE_YET);
        }
    }

    /// Adds an interval that ended in this `turn`. `None` if it has to make room first.
    #[inline(always)]
    pub fn add(&self, interval: Ticks, turn: u64) -> Option<()> {
        self.count_last_in_bucket()?;
        self.raise_max(interval, turn);
        self.add_to_sums(interval);
        Some(())
    }

    /// Whether an interval counts towards the coverage of wall time, which takes the slow path.
    #[inline(always)]
    pub fn is_long(&self, interval: Ticks) -> bool {
        self.buckets.nanos(interval) >= LONG_NANOS
    }

    #[inline(always)]
    fn raise_max(&self, interval: Ticks, turn: u64) {
        if interval > self.max.get_as_owner() {
            self.max.set(interval);
            self.turn.set(turn);
        }
    }

    /// Counts the last interval in its bucket. `None` if there is no room for it.
    #[inline(always)]
    fn count_last_in_bucket(&self) -> Option<()> {
        if self.buckets.raise(self.last.get_as_owner()).is_none() {
            unlikely();
            (self.last.get_as_owner() == NONE_YET).then_some(())?;
        }
        Some(())
    }

    #[inline(always)]
    fn add_to_sums(&self, interval: Ticks) {
        self.last.set(interval);
        self.count.add(1);
        self.total.add(interval);
        self.squares.add(u128::from(interval) * u128::from(interval));
        if interval < self.min.get_as_owner() {
            unlikely();
            self.min.set(interval);
        }
    }

    pub fn has_room(&self) -> bool {
        self.last.get_as_owner() >= NONE_YET
            || self.buckets.count_of(self.last.get_as_owner()).is_some()
    }

    /// Sees that the next stop succeeds, and if `preallocates`, all that follow.
    pub fn make_room(&mut self, preallocates: bool) {
        self.buckets.learn_tick();
        if preallocates {
            self.buckets.preallocate();
        }
        if !self.has_room() {
            self.buckets.make_room(self.last.get());
        }
    }

    /// Adds the finished intervals of another.
    pub fn absorb(&mut self, more: &Self) {
        let (count, last, turn) = (more.count(), more.last(), more.turn.get());
        self.cut.add(more.cut.get());
        if count == 0 {
            return;
        }
        if more.max() > self.max() {
            self.max.set(more.max());
            self.turn.set(turn);
        }
        // Its last interval goes in as any other, and the rest as sums.
        self.make_room(false);
        self.add(last, turn);
        self.count.add(count - 1);
        self.total.add(more.total().wrapping_sub(last));
        self.squares.add(more.squares.get().wrapping_sub(u128::from(last) * u128::from(last)));
        self.min.set(self.min.get().min(more.min.get()));
        if count > 1 {
            self.buckets.add_overflow(&more.buckets.histogram((more.min.get(), more.max())));
        }
    }

    /// Forgets all intervals. An open one goes on from `now`.
    pub fn reset(&mut self, now: Ticks) {
        if self.count() == 0 {
            self.cut.set(0);
            self.last.set(NONE_YET);
            return self.start(now);
        }
        let mut buckets = std::mem::take(&mut self.buckets);
        buckets.clear((self.min.get(), self.max.get()));
        *self = Self { started: RelaxedU64::new(now), buckets, ..Self::default() };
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
    pub fn total(&self) -> Ticks {
        self.total.get()
    }

    #[inline]
    pub fn max(&self) -> Ticks {
        self.max.get()
    }

    #[inline]
    pub fn last(&self) -> Ticks {
        Some(self.last.get()).filter(|&last| last < NONE_YET).unwrap_or(0)
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn buckets(&self) -> &BucketCounts {
        &self.buckets
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn with_sums(count: u64, total: Ticks) -> Self {
        Self { count: RelaxedU64::new(count), total: RelaxedU64::new(total), ..Self::default() }
    }
}

/// The finished intervals of several accumulators, still in ticks, so that they are rounded once.
#[derive(Debug, Default)]
pub struct Intervals {
    count: u64,
    total: Ticks,
    cut: Ticks,
    extremes: Option<(Ticks, Ticks)>,
    turn: Option<u64>,
    squares: u128,
    detail: Detail,
}

impl Intervals {
    pub fn of(accumulator: &Accumulator) -> Self {
        let mut intervals = Self::default();
        intervals.add(accumulator);
        intervals
    }

    pub fn add(&mut self, more: &Accumulator) {
        self.count += more.count.get();
        self.cut += more.cut.get();
        self.total = self.total.wrapping_add(more.total.get());
        self.squares = self.squares.wrapping_add(more.squares.get());
        let (min, max) = (more.min.get(), more.max.get());
        if min <= max {
            let (least, most) = self.extremes.unwrap_or((min, max));
            if max >= most {
                self.turn = Some(more.turn.get()).filter(|&turn| turn != NO_TURN && max > 0);
            }
            self.extremes = Some((least.min(min), most.max(max)));
            self.detail.histogram.merge(&more.buckets.histogram((min, max)));
            if more.last.get() < NONE_YET {
                self.detail.histogram.merge(&buckets::of_one(more.last()));
            }
        }
    }

    /// Converts them to nanoseconds, with an `open` interval of this length. All of the time is
    /// given as self time, for the caller to correct.
    pub fn into_row(self, open: Option<Ticks>) -> (Stats, Detail) {
        let (count, finished) = (self.count, clock::nanos(self.total).into());
        let total = clock::nanos(self.total.wrapping_add(self.cut + open.unwrap_or(0))).into();
        let running = open.is_some();
        let mut stats = Stats {
            count,
            total,
            self_time: total,
            elapsed: total,
            finished,
            running,
            ..Stats::default()
        };
        if let Some((min, max)) = self.extremes {
            stats.extremes =
                Some(Extremes { min: clock::nanos(min), max: clock::nanos(max), turn: self.turn });
            // Scaling the squares as a whole would drown a small deviation in the sum's rounding.
            let scaled =
                match self.squares.saturating_sub(squares_of_mean(self.total.into(), count)) {
                    0 => 0,
                    deviations => (deviations as f64 * clock::nanos_per_tick().powi(2)) as u128,
                };
            stats.squares = Some(squares_of_mean(finished, count).saturating_add(scaled));
        }
        self.detail.set_percentiles(&mut stats);
        (stats, self.detail)
    }
}
