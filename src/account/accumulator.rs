//! The sums of a series of intervals, in ticks: the heart of every kind, region and `Timer`.
//!
//! A stop touches only the first 48 bytes, and one count of the histogram. So the sums are split: those
//! bytes have their low halves, and a rare carry goes to the high halves behind them.

use super::buckets::{self, BucketCounts, Last};
use super::cells::{RelaxedU32, RelaxedU64};
use super::{Edge, NO_TURN, unlikely};
use crate::report::coverage::LONG_NANOS;
use crate::report::{Detail, Extremes, Stats, squares_of_mean};
use crate::sys::clock::{self, TickLength, Ticks};

#[derive(Clone, Debug)]
#[repr(C)]
pub struct Accumulator {
    started: RelaxedU64,
    squares: RelaxedU64,
    /// The intervals since the buckets last spilt. While it fits in 32 bits, so do their counts.
    count: RelaxedU32,
    total: RelaxedU32,
    /// Of the intervals that were not long. Only one outside these can be a new extreme, or long.
    shortest_short: RelaxedU32,
    longest_short: RelaxedU32,
    buckets: BucketCounts,
    high_squares: RelaxedU64,
    earlier_count: u64,
    high_total: RelaxedU32,
    min: RelaxedU64,
    max: RelaxedU64,
    /// The turn of the outermost loop in which the longest interval ended.
    turn: RelaxedU64,
    /// The rest of the interval that a reset cut. It is time, but no call.
    cut: RelaxedU64,
}

impl Default for Accumulator {
    fn default() -> Self {
        let (started, squares, count, total, longest_short, buckets) = Default::default();
        let (high_squares, earlier_count, high_total, max, turn, cut) = Default::default();
        Self {
            started,
            squares,
            count,
            total,
            shortest_short: RelaxedU32::new(u32::MAX),
            longest_short,
            buckets,
            high_squares,
            earlier_count,
            high_total,
            min: RelaxedU64::new(Ticks::MAX),
            max,
            turn,
            cut,
        }
    }
}

impl Accumulator {
    #[inline(always)]
    pub fn start(&self, now: Ticks) {
        self.started.set(now);
    }

    /// Ends the open interval, and gives its length. It gives `None`, and changes no figure, if it has
    /// to [make room](Self::make_room) first. On the fast path it also does so for the first
    /// interval, for a long one, and for the one after any of 2³¹ ticks or more.
    #[inline(always)]
    pub fn stop(&self, edge: &Edge<'_>) -> Option<Ticks> {
        let interval = || edge.now.wrapping_sub(self.started.get_as_owner());
        let turn = || edge.turn.get_as_owner();
        if self.add_short(interval, turn, edge.tick).is_none() {
            unlikely();
            edge.is_slow.then(|| self.add_any(interval(), turn(), *edge.tick))??;
        }
        Some(interval())
    }

    /// Adds an interval that ended in this `turn`. `None` if it has to make room first.
    #[inline(always)]
    pub fn add(&self, interval: Ticks, turn: u64, tick: TickLength) -> Option<()> {
        self.add_short(|| interval, || turn, &tick).or_else(|| self.add_any(interval, turn, tick))
    }

    #[inline(always)]
    fn add_short(
        &self,
        interval: impl Fn() -> Ticks,
        turn: impl Fn() -> u64,
        tick: &TickLength,
    ) -> Option<()> {
        self.has_count_left().then_some(())?;
        self.buckets.count_last_if_short(*tick)?;
        let interval = interval();
        if interval > self.longest_short.get_as_owner().into() {
            unlikely();
            if i32::try_from(interval)
                .map_or(true, |ticks| tick.nanos(ticks.into()) >= LONG_NANOS as i64)
            {
                // It must not be counted twice.
                self.buckets.set_last(Last::None);
                return None;
            }
            self.longest_short.set(interval as u32);
            self.raise_max(interval, turn());
        }
        let short = interval as u32;
        self.buckets.set_short_last(short);
        self.count.add(1);
        if short < self.shortest_short.get_as_owner() {
            unlikely();
            self.shortest_short.set(short);
            self.min.set(self.min.get().min(interval));
        }
        self.total.add_with_carry(short, &self.high_total);
        self.squares.add_with_carry(interval * interval, &self.high_squares);
        Some(())
    }

    #[inline(never)]
    fn add_any(&self, interval: Ticks, turn: u64, tick: TickLength) -> Option<()> {
        if self.is_cut() {
            self.add_cut(interval);
            self.buckets.set_last(Last::None);
            return Some(());
        }
        self.has_count_left().then(|| self.buckets.replace_last(interval, tick))??;
        self.raise_max(interval, turn);
        self.min.set(self.min.get().min(interval));
        self.count.add(1);
        self.add_sums(interval, u128::from(interval).pow(2));
        Some(())
    }

    #[inline(always)]
    fn has_count_left(&self) -> bool {
        self.count.get_as_owner() < u32::MAX
    }

    fn add_sums(&self, total: Ticks, squares: u128) {
        self.total.add_wide(total, &self.high_total);
        self.squares.add_wide(squares, &self.high_squares);
    }

    #[inline(always)]
    fn raise_max(&self, interval: Ticks, turn: u64) {
        if interval > self.max.get_as_owner() {
            self.max.set(interval);
            self.turn.set(turn);
        }
    }

    /// Marks the open interval of an accumulator that was just reset as no call.
    pub fn cut(&self) {
        self.buckets.set_last(Last::Cut);
    }

    pub fn is_cut(&self) -> bool {
        self.buckets.last() == Last::Cut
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
            self.buckets.set_last(Last::None);
        }
    }

    pub fn has_room(&self, tick: TickLength) -> bool {
        self.has_count_left() && self.buckets.has_room(tick)
    }

    /// Sees that the next stop succeeds, and if `preallocates`, all that follow.
    pub fn make_room(&mut self, preallocates: bool) {
        self.buckets.make_room(preallocates);
        if !self.has_count_left() {
            self.buckets.spill((self.min.get(), self.max()));
            self.earlier_count += u64::from(self.count.replace(0));
        }
    }

    /// Adds the finished intervals of another.
    pub fn absorb(&mut self, more: &Self) {
        let (count, last, turn) = (more.count(), more.last(), more.turn.get());
        self.cut.add(more.cut.get());
        if count == 0 {
            return;
        }
        self.raise_max(more.max(), turn);
        // Its last interval goes in as any other, and the rest as sums.
        self.make_room(false);
        self.add_any(last, turn, clock::tick_length());
        let squares = more.squares().wrapping_sub(u128::from(last).pow(2));
        self.earlier_count += count - 1;
        self.add_sums(more.total().wrapping_sub(last), squares);
        self.min.set(self.min.get().min(more.min.get()));
        if count > 1 {
            self.buckets.add_overflow(&more.buckets.histogram((more.min.get(), more.max())));
        }
    }

    /// Forgets all intervals. An open one goes on from `now`.
    pub fn reset(&mut self, now: Ticks) {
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
        self.earlier_count + u64::from(self.count.get())
    }

    #[inline]
    pub fn total(&self) -> Ticks {
        self.total.get_wide(&self.high_total)
    }

    fn squares(&self) -> u128 {
        self.squares.get_wide(&self.high_squares)
    }

    #[inline]
    pub fn max(&self) -> Ticks {
        self.max.get()
    }

    #[inline]
    pub fn last(&self) -> Ticks {
        if let Last::Length(last) = self.buckets.last() { last } else { 0 }
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn of_equal_intervals(count: u32, length: Ticks) -> Self {
        let mut accumulator = Self::default();
        accumulator.make_room(true);
        accumulator.add(length, 0, clock::tick_length());
        accumulator.buckets.fill(length, count - 1);
        accumulator.count.set(count);
        let more = u64::from(count - 1);
        accumulator.add_sums(more * length, u128::from(more) * u128::from(length).pow(2));
        accumulator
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
        self.count += more.count();
        self.cut += more.cut.get();
        self.total = self.total.wrapping_add(more.total());
        self.squares = self.squares.wrapping_add(more.squares());
        let (min, max) = (more.min.get(), more.max.get());
        if min <= max {
            let (least, most) = self.extremes.unwrap_or((min, max));
            if max >= most {
                self.turn = Some(more.turn.get()).filter(|&turn| turn != NO_TURN && max > 0);
            }
            self.extremes = Some((least.min(min), most.max(max)));
            self.detail.histogram.merge(&more.buckets.histogram((min, max)));
            if let Last::Length(last) = more.buckets.last() {
                self.detail.histogram.merge(&buckets::of_one(last));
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
