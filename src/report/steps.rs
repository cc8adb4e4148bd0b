//! How the turns of a loop went, in memory that does not grow with their number.
//!
//! Consecutive turns share a bin. When a loop has more turns than its bins cover, neighbouring bins
//! are joined in pairs: 256 turns take 256 bins of one turn each, and 1,000 take 250 bins of four.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

/// The most bins that a series has.
pub(crate) const MAX_BINS: usize = 256;
/// A series follows at most this many regions directly inside its turns, and as many deeper ones.
pub(crate) const MAX_INNER: usize = 64;
/// A bound on the memory of all series, in 64-bit words. Once those of a thread, or of all threads
/// together, take this much, none gets more bins, and a new one gets only [`FEWEST_BINS`].
pub(crate) const MAX_WORDS: usize = 1 << 21;
pub(crate) const FEWEST_BINS: usize = 8;
/// What each bin takes for each region that a series follows, once it is in a report.
pub(crate) const WORDS_PER_REGION: usize = 4;

/// The series of a loop of [`iterations`](crate::iterations), from [`Report::steps`](crate::Report::steps).
///
/// Turns are numbered from 0, or from [`starting_at`](crate::Iterations::starting_at). Those with one
/// number add up, over all threads and ranks and however often the loop ran.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Steps {
    pub(crate) scale: Scale,
    pub(crate) bins: Vec<BinSums>,
    /// The longest turn's nanoseconds, and its number.
    pub(crate) slowest: (u64, u64),
    pub(crate) is_outermost: bool,
    /// The regions inside an outermost loop, sorted by path.
    pub(crate) inner: Vec<InnerRegion>,
    /// The rank whose peak memory had grown most by the end.
    pub(crate) memory_rank: u32,
}

/// Which turns the bins of a series stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Scale {
    /// The number at which the first bin begins.
    pub first: u64,
    /// Each bin covers 2 to the power of this many turns.
    pub shift: u32,
}

/// A region inside a loop's turns, with its elapsed nanoseconds and its calls in each bin.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InnerRegion {
    /// It begins below the turn.
    pub path: Vec<Box<str>>,
    pub times: Vec<u64>,
    /// This and the rest are empty in a report of version 2.
    pub calls: Vec<u64>,
    /// The times, less the waiting in them.
    pub work: Vec<u64>,
    /// The part of that work which each bin's slowest rank did.
    pub of_slowest: Vec<u64>,
}

/// Times are in nanoseconds. From `work` on, all is 0 in an inner loop, and in a report of version 2.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct BinSums {
    pub turns: u64,
    pub total: u64,
    pub max: u64,
    /// The total, less the waiting in it.
    pub work: u64,
    /// The most work that one rank did here, and that rank.
    pub most_work: u64,
    pub slowest_rank: u32,
    /// The CPU time of the threads that ran the loop. It is read at most once a millisecond.
    pub cpu: u64,
    /// The bytes by which the peak memory had grown since the loop began, on the rank where that is most.
    pub memory_growth: u64,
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
        self.filled().map(|at| Bin { steps: self, at })
    }

    /// The indices of the bins that have a finished turn.
    pub(crate) fn filled(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.bins.len()).filter(|&at| self.bins[at].turns > 0)
    }

    /// The memory that it takes, in 64-bit words.
    pub(crate) fn words(&self) -> usize {
        self.bins.len() * (size_of::<BinSums>() / 8 + WORDS_PER_REGION * self.inner.len())
    }

    pub(crate) fn shrink_to(&mut self, words: usize) {
        while self.words() > words && self.bins.len() > FEWEST_BINS {
            let wider = Scale { shift: self.scale.shift + 1, ..self.scale };
            *self = self.on_scale(wider.widened(wider.first, self.last_start(), MAX_BINS));
        }
    }

    /// The number at which its last bin begins.
    fn last_start(&self) -> u64 {
        self.scale.start_of(self.bins.len().saturating_sub(1))
    }

    /// The same turns in bins that are at least as wide, and begin no later.
    fn on_scale(&self, scale: Scale) -> Self {
        let len = scale.bin_of(self.last_start()).min(MAX_BINS - 1) + 1;
        let rebinned = |list: &[u64]| {
            scale.rebinned(self.scale, list, if list.is_empty() { 0 } else { len }, add)
        };
        let inner = self.inner.iter().map(|region| InnerRegion {
            path: region.path.clone(),
            times: rebinned(&region.times),
            calls: rebinned(&region.calls),
            work: rebinned(&region.work),
            of_slowest: rebinned(&region.of_slowest),
        });
        let bins = scale.rebinned(self.scale, &self.bins, len, BinSums::add_later);
        Self { scale, bins, inner: inner.collect(), ..*self }
    }

    /// Says whose it is, for that of one process.
    pub(crate) fn set_rank(&mut self, rank: u32) {
        for bin in self.bins.iter_mut().filter(|bin| bin.work > 0) {
            (bin.most_work, bin.slowest_rank) = (bin.work, rank);
        }
        self.inner.iter_mut().for_each(|region| region.of_slowest.clone_from(&region.work));
        self.memory_rank = if self.memory_growth() > 0 { rank } else { 0 };
    }

    fn memory_growth(&self) -> u64 {
        self.bins.last().map_or(0, |bin| bin.memory_growth)
    }

    /// The numbers of its first and last turn. They are exact if all runs of it were equally long.
    pub(crate) fn numbers(&self) -> RangeInclusive<u64> {
        let bins = self.bins();
        let (Some(first), Some(last)) = (bins.clone().next(), bins.clone().next_back()) else {
            return 0..=0;
        };
        let (width, full) = (1u64 << self.scale.shift, bins.map(|bin| bin.turns()).max());
        let filled = |bin: Bin<'_>| bin.turns().div_ceil(full.unwrap_or(1).div_ceil(width));
        let end = last.numbers().start.saturating_add(filled(last) - 1);
        let start = first.numbers().end.saturating_sub(filled(first));
        start.min(self.slowest_turn())..=end.max(self.slowest_turn())
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if self.scale != other.scale {
            let wider = Scale { shift: self.scale.shift.max(other.scale.shift), ..self.scale };
            let last = self.last_start().max(other.last_start());
            let scale = wider.widened(other.scale.first, last, MAX_BINS);
            *self = self.on_scale(scale);
            return self.merge(&other.on_scale(scale));
        }
        // In a tie the earlier turn or the lower rank wins, so that the order of merging does not matter.
        if (other.memory_growth(), self.memory_rank) > (self.memory_growth(), other.memory_rank) {
            self.memory_rank = other.memory_rank;
        }
        if (other.slowest.0, self.slowest.1) > (self.slowest.0, other.slowest.1) {
            self.slowest = other.slowest;
        }
        self.is_outermost |= other.is_outermost;
        for theirs in &other.inner {
            if let Some(ours) = self.inner_region(&theirs.path) {
                add_lists(&mut ours.times, &theirs.times, add);
                add_lists(&mut ours.calls, &theirs.calls, add);
                add_lists(&mut ours.work, &theirs.work, add);
            }
        }
        self.keep_work_of_slowest(other);
        add_lists(&mut self.bins, &other.bins, BinSums::add_beside);
    }

    /// Takes over the regions' work of their slowest rank, in the bins where that is slower than ours.
    fn keep_work_of_slowest(&mut self, other: &Self) {
        for ours in &mut self.inner {
            let found = other.inner.binary_search_by(|theirs| theirs.path.cmp(&ours.path));
            let theirs = found.map_or(&[][..], |at| &other.inner[at].of_slowest);
            ours.of_slowest.resize(ours.of_slowest.len().max(theirs.len()), 0);
            for (at, time) in ours.of_slowest.iter_mut().enumerate() {
                let [our_bin, their_bin] =
                    [&self.bins, &other.bins].map(|bins| bins.get(at).and_then(BinSums::slowness));
                (_, *time) =
                    (our_bin, *time).max((their_bin, theirs.get(at).copied().unwrap_or(0)));
            }
        }
    }

    /// The region with this path, which is added if there is room.
    pub(crate) fn inner_region(&mut self, path: &[Box<str>]) -> Option<&mut InnerRegion> {
        let at = self.inner.partition_point(|ours| *ours.path < *path);
        if self.inner.get(at).is_none_or(|ours| ours.path != path) {
            let alike = self.inner.iter().filter(|it| (it.path.len() == 1) == (path.len() == 1));
            (alike.count() < MAX_INNER).then_some(())?;
            self.inner.insert(at, InnerRegion { path: path.to_vec(), ..InnerRegion::default() });
        }
        self.inner.get_mut(at)
    }
}

impl BinSums {
    /// The part of its turns that was not work.
    pub fn waiting(&self) -> u64 {
        self.total.saturating_sub(self.work)
    }

    /// Orders bins by their slowest ranks. In a tie the lower rank wins, and a bin without turns is last.
    fn slowness(&self) -> Option<(u64, Reverse<u32>)> {
        (self.turns > 0).then_some((self.most_work, Reverse(self.slowest_rank)))
    }

    /// Adds the next turns of the same ranks.
    fn add_later(&mut self, other: &Self) {
        let most_work = self.most_work.saturating_add(other.most_work);
        self.add_beside(other);
        self.most_work = most_work;
    }

    /// Adds the same turns of other ranks or threads.
    fn add_beside(&mut self, other: &Self) {
        if other.slowness() > self.slowness() {
            (self.most_work, self.slowest_rank) = (other.most_work, other.slowest_rank);
        }
        add(&mut self.turns, &other.turns);
        add(&mut self.total, &other.total);
        add(&mut self.work, &other.work);
        add(&mut self.cpu, &other.cpu);
        self.max = self.max.max(other.max);
        self.memory_growth = self.memory_growth.max(other.memory_growth);
    }
}

fn add(sum: &mut u64, more: &u64) {
    *sum = sum.saturating_add(*more);
}

fn add_lists<T: Default>(ours: &mut Vec<T>, theirs: &[T], add: fn(&mut T, &T)) {
    ours.resize_with(ours.len().max(theirs.len()), T::default);
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| add(ours, theirs));
}

impl Scale {
    /// The bin of a turn. For one before the first, it is past all bins.
    #[inline(always)]
    pub fn bin_of(self, number: u64) -> usize {
        number.checked_sub(self.first).map_or(usize::MAX, |turns| (turns >> self.shift) as usize)
    }

    /// The number of a bin's first turn.
    pub fn start_of(self, bin: usize) -> u64 {
        self.first.saturating_add((bin as u64).saturating_mul(1 << self.shift))
    }

    /// The finest scale, no finer than this one, on which `most` bins also reach from `first` to `last`.
    pub fn widened(mut self, first: u64, last: u64, most: usize) -> Self {
        loop {
            // Bins begin at multiples of their width, so each lies wholly in one of a wider scale.
            self.first = self.first.min(first) >> self.shift << self.shift;
            if self.bin_of(last.max(self.first)) < most {
                return self;
            }
            self.shift += 1;
        }
    }

    /// Adds up bins of the `old` scale into `len` of this one. Any that lie beyond those are empty.
    pub fn rebinned<T: Default>(
        self,
        old: Self,
        bins: &[T],
        len: usize,
        add: fn(&mut T, &T),
    ) -> Vec<T> {
        let mut sums: Vec<T> = std::iter::repeat_with(T::default).take(len).collect();
        for (at, bin) in bins.iter().enumerate() {
            sums.get_mut(self.bin_of(old.start_of(at))).into_iter().for_each(|sum| add(sum, bin));
        }
        sums
    }
}

impl<'a> Bin<'a> {
    /// The numbers that it covers. The loop may have ended before the last.
    pub fn numbers(&self) -> Range<u64> {
        self.steps.scale.start_of(self.at)..self.steps.scale.start_of(self.at + 1)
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
        let direct = self.steps.inner.iter().filter(|region| region.path.len() == 1);
        direct.map(move |region| (&*region.path[0], time(&region.times)))
    }
}
