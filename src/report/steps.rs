//! How the turns of a loop went, in memory that does not grow with their number.
//!
//! Consecutive turns share a bin. When a loop has more turns than its bins cover, neighbouring bins
//! are joined in pairs: 256 turns take 256 bins of one turn each, and 1,000 take 250 bins of four.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

/// The most bins that a series has.
pub(crate) const MAX_BINS: usize = 256;
/// The most regions directly inside a loop whose times its series keeps.
pub(crate) const MAX_PARTS: usize = 64;
/// A bound on the memory of all series, in 64-bit words. Once those of a thread, or of all threads
/// together, take this much, none gets more bins, and a new one gets only [`FEWEST_BINS`].
pub(crate) const MAX_WORDS: usize = 1 << 21;
pub(crate) const FEWEST_BINS: usize = 8;

/// The series of a loop of [`iterations`](crate::iterations), from [`Report::steps`](crate::Report::steps).
///
/// Turns are numbered from 0. Those with one number add up, over all threads and ranks and however
/// often the loop ran.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Steps {
    /// Each bin covers 2 to the power of this many turns.
    pub(crate) shift: u32,
    pub(crate) bins: Vec<BinSums>,
    /// The longest turn's nanoseconds, and its number.
    pub(crate) slowest: (u64, u64),
    pub(crate) is_outermost: bool,
    /// The regions directly inside an outermost loop, sorted by name, and their nanoseconds in each
    /// bin.
    pub(crate) parts: Vec<(Box<str>, Vec<u64>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct BinSums {
    pub turns: u64,
    pub total: u64,
    pub max: u64,
}

/// Neighbouring turns of a loop, from [`Steps::bins`].
#[derive(Clone, Copy, Debug)]
pub struct Bin<'a> {
    steps: &'a Steps,
    at: usize,
}

impl Steps {
    /// The number of the longest turn.
    pub fn slowest_turn(&self) -> u64 {
        self.slowest.1
    }

    /// The length of that turn.
    pub fn slowest_time(&self) -> Duration {
        Duration::from_nanos(self.slowest.0)
    }

    /// At most 256, in order and all of one width. Those without a finished turn are left out.
    pub fn bins(&self) -> impl DoubleEndedIterator<Item = Bin<'_>> + Clone {
        (0..self.bins.len()).filter(|&at| self.bins[at].turns > 0).map(|at| Bin { steps: self, at })
    }

    /// The memory that it takes, in 64-bit words.
    pub(crate) fn words(&self) -> usize {
        self.bins.len() * (3 + self.parts.len())
    }

    pub(crate) fn shrink_to(&mut self, words: usize) {
        while self.words() > words && self.bins.len() > FEWEST_BINS {
            self.widen_bins();
        }
    }

    fn widen_bins(&mut self) {
        self.shift += 1;
        halve(&mut self.bins, BinSums::add);
        self.parts.iter_mut().for_each(|(_, times)| halve(times, add_times));
    }

    /// The numbers of its first and last turn. They are exact if all runs of it were equally long.
    pub(crate) fn numbers(&self) -> RangeInclusive<u64> {
        let bins = self.bins();
        let (Some(first), Some(last)) = (bins.clone().next(), bins.clone().next_back()) else {
            return 0..=0;
        };
        let (width, full) = (1u64 << self.shift, bins.map(|bin| bin.turns()).max());
        let filled = |bin: Bin<'_>| bin.turns().div_ceil(full.unwrap_or(1).div_ceil(width));
        let end = last.numbers().start.saturating_add(filled(last) - 1);
        let start = first.numbers().end.saturating_sub(filled(first));
        start.min(self.slowest_turn())..=end.max(self.slowest_turn())
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        while self.shift < other.shift {
            self.widen_bins();
        }
        let finer_by = self.shift - other.shift;
        add_into(&mut self.bins, &other.bins, finer_by, BinSums::add);
        for (name, times) in &other.parts {
            let (Ok(at) | Err(at)) = self.parts.binary_search_by(|(ours, _)| ours.cmp(name));
            if self.parts.get(at).is_none_or(|(ours, _)| ours != name) {
                if self.parts.len() >= MAX_PARTS {
                    continue;
                }
                self.parts.insert(at, (name.clone(), Vec::new()));
            }
            add_into(&mut self.parts[at].1, times, finer_by, add_times);
        }
        // In a tie the earlier turn wins, so that the order of merging does not matter.
        if (other.slowest.0, self.slowest.1) > (self.slowest.0, other.slowest.1) {
            self.slowest = other.slowest;
        }
        self.is_outermost |= other.is_outermost;
    }
}

impl BinSums {
    pub fn add(&mut self, other: &Self) {
        self.turns = self.turns.saturating_add(other.turns);
        self.total = self.total.saturating_add(other.total);
        self.max = self.max.max(other.max);
    }
}

fn add_times(sum: &mut u64, more: &u64) {
    *sum = sum.saturating_add(*more);
}

/// Merges neighbours in pairs.
pub(crate) fn halve<T: Default>(bins: &mut Vec<T>, add: impl Fn(&mut T, &T)) {
    let fine = std::mem::take(bins);
    add_into(bins, &fine, 1, add);
}

/// Adds their bins to ours, each of which covers 2 to the power of `finer_by` of theirs.
fn add_into<T: Default>(ours: &mut Vec<T>, theirs: &[T], finer_by: u32, add: impl Fn(&mut T, &T)) {
    for (at, bin) in theirs.iter().enumerate() {
        let at = at.checked_shr(finer_by).unwrap_or(0);
        if ours.len() <= at {
            ours.resize_with(at + 1, T::default);
        }
        add(&mut ours[at], bin);
    }
}

impl<'a> Bin<'a> {
    /// The numbers that it covers. The loop may have ended before the last.
    pub fn numbers(&self) -> Range<u64> {
        let start = |at: usize| (at as u64).saturating_mul(1 << self.steps.shift);
        start(self.at)..start(self.at + 1)
    }

    /// How many turns with those numbers have finished.
    pub fn turns(&self) -> u64 {
        self.steps.bins[self.at].turns
    }

    /// The sum of their lengths.
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.steps.bins[self.at].total)
    }

    /// The longest of them.
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.steps.bins[self.at].max)
    }

    /// For an outermost loop, the first 64 regions directly inside its turns, by name, and their
    /// elapsed time in this bin.
    pub fn regions(&self) -> impl Iterator<Item = (&'a str, Duration)> + use<'a> {
        let at = self.at;
        let time = move |times: &[u64]| Duration::from_nanos(times.get(at).copied().unwrap_or(0));
        self.steps.parts.iter().map(move |(name, times)| (&**name, time(times)))
    }
}
