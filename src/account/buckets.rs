//! The buckets of one timer's histogram, as counts that the fast path can raise without allocating.
//!
//! A bucket's number is the top bits of the length as a float: see [`Histogram`]. A timer keeps
//! only a contiguous range of buckets, which grows on the slow path.
//!
//! An interval is counted only at the next stop. A store whose address waits for the clock would hold
//! up the loads after it, and cost more than all the rest.

use super::cells::{RelaxedU32, RelaxedU64};
use crate::report::histogram::{FLOAT_OF_FIRST, FLOAT_SHIFT, Histogram};
use crate::sys::clock::{self, TickLength, Ticks};

/// They cover lengths of up to 18 minutes, in 2.5 KiB.
const PREALLOCATED_BUCKETS: u64 = 40 << 4;
/// When the range grows, it reaches this many buckets past the new length.
const SLACK: u64 = 8;

/// A thread's first kinds and first paths, this many of each, get all their buckets at once.
/// Further ones begin with none, so that 100,000 paths stay small.
pub const PREALLOCATED_TIMERS: usize = 1024;

/// The interval that has yet to be counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Last {
    None,
    /// None, and the open interval is one that a reset has cut.
    Cut,
    Length(Ticks),
}

// As signed numbers these are negative lengths, which have no bucket.
const NONE: u32 = 1 << 31;
const CUT: u32 = NONE + 1;
const LONG: u32 = NONE + 2;

/// A stop reads only its first 16 bytes.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct BucketCounts {
    /// The last interval if it was short, or else one of the constants above.
    short_last: RelaxedU32,
    /// The top bits of the float that belongs to the first count, and the length of `counts`.
    first: u16,
    len: u16,
    counts: Box<[RelaxedU32]>,
    long_last: RelaxedU64,
    /// What was spilt, or came from another timer.
    overflow: Option<Box<Histogram>>,
}

impl Default for BucketCounts {
    fn default() -> Self {
        let (counts, long_last, overflow) = Default::default();
        Self { short_last: RelaxedU32::new(NONE), first: 0, len: 0, counts, long_last, overflow }
    }
}

impl BucketCounts {
    #[inline(always)]
    fn count_of(&self, float_bits: u64) -> Option<&RelaxedU32> {
        let at = Some((float_bits as u16).wrapping_sub(self.first)).filter(|&at| at < self.len)?;
        // SAFETY: `len` is the length of `counts`.
        Some(unsafe { self.counts.get_unchecked(usize::from(at)) })
    }

    /// `None` unless the last interval is short and has room.
    #[inline(always)]
    pub fn count_last_if_short(&self, tick: TickLength) -> Option<()> {
        let last = self.short_last.get_as_owner();
        self.count_of(bits_of_nanos(tick.nanos(last.cast_signed().into())))?.add(1);
        Some(())
    }

    /// Counts the last interval, and keeps this one in its place. `None` if there is no room.
    pub fn replace_last(&self, interval: Ticks, tick: TickLength) -> Option<()> {
        if let Last::Length(last) = self.last() {
            self.count_of(float_bits(last, tick))?.add(1);
        }
        self.set_last(Last::Length(interval));
        Some(())
    }

    #[inline(always)]
    pub fn set_short_last(&self, length: u32) {
        self.short_last.set(length);
    }

    #[inline(always)]
    pub fn set_last(&self, last: Last) {
        self.short_last.set(match last {
            Last::None => NONE,
            Last::Cut => CUT,
            Last::Length(length) if length < NONE.into() => length as u32,
            Last::Length(length) => {
                self.long_last.set(length);
                LONG
            }
        });
    }

    #[inline]
    pub fn last(&self) -> Last {
        match self.short_last.get() {
            NONE => Last::None,
            CUT => Last::Cut,
            LONG => Last::Length(self.long_last.get()),
            short => Last::Length(short.into()),
        }
    }

    pub fn has_room(&self, tick: TickLength) -> bool {
        !matches!(self.last(), Last::Length(last) if self.count_of(float_bits(last, tick)).is_none())
    }

    /// Makes room for the last interval, and if `preallocates`, for all that follow.
    pub fn make_room(&mut self, preallocates: bool) {
        if preallocates && u64::from(self.len) < PREALLOCATED_BUCKETS {
            self.cover(FLOAT_OF_FIRST, FLOAT_OF_FIRST + PREALLOCATED_BUCKETS);
        }
        let Last::Length(last) = self.last() else { return };
        let bits = float_bits(last, clock::tick_length());
        if self.count_of(bits).is_none() {
            self.cover((bits - SLACK).max(FLOAT_OF_FIRST), bits + SLACK);
        }
    }

    /// Moves all counts to where they cannot overflow.
    pub fn spill(&mut self, extremes: (Ticks, Ticks)) {
        self.overflow = Some(Box::new(self.histogram(extremes)));
        self.counts.fill_with(RelaxedU32::default);
    }

    fn cover(&mut self, first: u64, end: u64) {
        let old_first = if self.counts.is_empty() { first } else { self.first.into() };
        let (first, end) = (first.min(old_first), end.max(old_first + u64::from(self.len)));
        let old = |bits: u64| self.counts.get(bits.wrapping_sub(old_first) as usize).cloned();
        self.counts = (first..end).map(|bits| old(bits).unwrap_or_default()).collect();
        (self.first, self.len) = (first as u16, self.counts.len() as u16);
    }

    /// Sets all counts to zero. No length lies outside the `extremes`, so only that part is
    /// touched.
    pub fn clear(&mut self, extremes: (Ticks, Ticks)) {
        let used = self.between(extremes);
        self.counts[used].fill_with(RelaxedU32::default);
        self.set_last(Last::None);
        self.overflow = None;
    }

    pub fn add_overflow(&mut self, more: &Histogram) {
        self.overflow.get_or_insert_default().merge(more);
    }

    /// A copy for a report, without the last interval. No length lies outside the `extremes`.
    pub fn histogram(&self, extremes: (Ticks, Ticks)) -> Histogram {
        let first = u64::from(self.first);
        let count = |at: usize| (bucket(first + at as u64), self.counts[at].get().into());
        let mut histogram: Histogram = self.between(extremes).map(count).collect();
        self.overflow.iter().for_each(|overflow| histogram.merge(overflow));
        histogram
    }

    fn between(&self, (min, max): (Ticks, Ticks)) -> std::ops::Range<usize> {
        if min > max {
            return 0..0;
        }
        let [first, last] = [min, max].map(|ticks| {
            float_bits(ticks, clock::tick_length()).saturating_sub(self.first.into()) as usize
        });
        let end = (last + 1).min(self.counts.len());
        first.min(end)..end
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn fill(&self, ticks: Ticks, count: u32) {
        self.count_of(float_bits(ticks, clock::tick_length())).unwrap().set(count);
    }
}

pub fn of_one(ticks: Ticks) -> Histogram {
    [(bucket(float_bits(ticks, clock::tick_length())), 1)].into_iter().collect()
}

fn float_bits(ticks: Ticks, tick: TickLength) -> u64 {
    bits_of_nanos(tick.long_nanos(ticks).min(1 << 62).cast_signed())
}

#[inline(always)]
fn bits_of_nanos(nanos: i64) -> u64 {
    ((nanos + 1) as f64).to_bits() >> FLOAT_SHIFT
}

fn bucket(float_bits: u64) -> u16 {
    float_bits.wrapping_sub(FLOAT_OF_FIRST) as u16
}
