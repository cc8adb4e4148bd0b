//! The buckets of one timer's histogram, as counts that the fast path can raise without allocating.
//!
//! A bucket's number is the top bits of the length as a float: see [`Histogram`]. A timer keeps
//! only a contiguous range of buckets, which grows on the slow path.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::report::histogram::{FLOAT_OF_FIRST, FLOAT_SHIFT, Histogram};
use crate::sys::clock::{self, Ticks};

/// They cover lengths of up to 18 minutes, in 2.5 KiB.
const PREALLOCATED_BUCKETS: u64 = 40 << 4;
/// When the range grows, it reaches this many buckets past the new length.
const SLACK: u64 = 8;

/// A thread's first kinds and first paths, this many of each, get all their buckets at once.
/// Further ones begin with none, so that 100,000 paths stay small.
pub const PREALLOCATED_TIMERS: usize = 1024;

#[derive(Debug, Default)]
#[repr(C)]
pub struct BucketCounts {
    counts: Box<[AtomicU32]>,
    /// The top bits of the float that belongs to the first count.
    first: u64,
    nanos_per_tick: f64,
    /// What was moved out of a count that was full, or came from another timer.
    overflow: Option<Box<Histogram>>,
}

impl BucketCounts {
    /// The count for this length, and its value when raised. `None` if it has to [make
    /// room](Self::make_room) first.
    #[inline(always)]
    pub fn count_of(&self, ticks: Ticks) -> Option<(&AtomicU32, u32)> {
        let count = self
            .counts
            .get(float_bits(ticks, self.nanos_per_tick).wrapping_sub(self.first) as usize)?;
        // SAFETY: only the thread that stops the timer writes it, and that is this one.
        let raised = unsafe { *count.as_ptr() }.wrapping_add(1);
        (raised != 0).then_some((count, raised))
    }

    #[inline(always)]
    pub fn nanos(&self, ticks: Ticks) -> f64 {
        ticks.cast_signed() as f64 * self.nanos_per_tick
    }

    /// A timer without buckets does not know the length of a tick, which [`nanos`](Self::nanos) needs.
    pub fn learn_tick(&mut self) {
        self.nanos_per_tick = clock::nanos_per_tick();
    }

    #[inline]
    pub fn preallocate(&mut self) {
        if (self.counts.len() as u64) < PREALLOCATED_BUCKETS {
            self.cover(FLOAT_OF_FIRST, FLOAT_OF_FIRST + PREALLOCATED_BUCKETS);
        }
    }

    #[inline(always)]
    pub fn raise(&self, ticks: Ticks) -> Option<()> {
        self.count_of(ticks).map(|(count, raised)| count.store(raised, Relaxed))
    }

    pub fn make_room(&mut self, ticks: Ticks) {
        if self.count_of(ticks).is_some() {
            return;
        }
        let bits = float_bits(ticks, clock::nanos_per_tick());
        match self.counts.get_mut(bits.wrapping_sub(self.first) as usize) {
            Some(full) => {
                let taken = (bucket(bits), std::mem::take(full.get_mut()).into());
                self.add_overflow(&[taken].into_iter().collect());
            }
            None => self.cover((bits - SLACK).max(FLOAT_OF_FIRST), bits + SLACK),
        }
    }

    fn cover(&mut self, mut first: u64, mut end: u64) {
        if self.counts.is_empty() {
            self.first = first;
        }
        (first, end) = (first.min(self.first), end.max(self.first + self.counts.len() as u64));
        if (end - first) as usize > self.counts.len() {
            let old = |bits: u64| {
                self.counts
                    .get(bits.wrapping_sub(self.first) as usize)
                    .map_or(0, |count| count.load(Relaxed))
            };
            (self.counts, self.first) =
                ((first..end).map(old).map(AtomicU32::new).collect(), first);
        }
    }

    /// Sets all counts to zero. No length lies outside the `extremes`, so only that part is
    /// touched.
    pub fn clear(&mut self, extremes: (Ticks, Ticks)) {
        let used = self.between(extremes);
        self.counts[used].fill_with(AtomicU32::default);
        self.overflow = None;
    }

    pub fn add_overflow(&mut self, more: &Histogram) {
        self.overflow.get_or_insert_default().merge(more);
    }

    /// A copy for a report. No length lies outside the `extremes`.
    pub fn histogram(&self, extremes: (Ticks, Ticks)) -> Histogram {
        let count =
            |at: usize| (bucket(self.first + at as u64), self.counts[at].load(Relaxed).into());
        let mut histogram: Histogram = self.between(extremes).map(count).collect();
        self.overflow.iter().for_each(|overflow| histogram.merge(overflow));
        histogram
    }

    fn between(&self, (min, max): (Ticks, Ticks)) -> std::ops::Range<usize> {
        let [first, last] = [min, max].map(|ticks| {
            float_bits(ticks, self.nanos_per_tick).saturating_sub(self.first) as usize
        });
        let end = (last + 1).min(self.counts.len());
        first.min(end)..end
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn fill(&self, ticks: Ticks, count: u32) {
        self.count_of(ticks).unwrap().0.store(count, Relaxed);
    }
}

impl Clone for BucketCounts {
    fn clone(&self) -> Self {
        let counts = self.counts.iter().map(|count| AtomicU32::new(count.load(Relaxed))).collect();
        Self { counts, overflow: self.overflow.clone(), ..*self }
    }
}

pub fn of_one(ticks: Ticks) -> Histogram {
    [(bucket(float_bits(ticks, clock::nanos_per_tick())), 1)].into_iter().collect()
}

/// The length is converted as a signed number, which takes one instruction. No interval has the top
/// bit set.
#[inline(always)]
fn float_bits(ticks: Ticks, nanos_per_tick: f64) -> u64 {
    (ticks.cast_signed() as f64 * nanos_per_tick + 1.0).to_bits() >> FLOAT_SHIFT
}

fn bucket(float_bits: u64) -> u16 {
    float_bits.wrapping_sub(FLOAT_OF_FIRST) as u16
}
