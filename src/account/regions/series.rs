//! The series of a loop as its thread records it, in ticks.
//!
//! Each turn adds its length to a bin. An outermost loop also follows running totals: the thread's
//! waiting, its CPU time, and the time, calls and waiting of the regions inside. Those are read only when the
//! loop moves to another bin, and what each has grown by since goes to the bin that it leaves.

use super::{CallTree, Node, NodeKind};
use crate::account::Edge;
use crate::account::cells::RelaxedU64;
use crate::report::steps::{
    BinSums, FEWEST_BINS, InnerRegion, MAX_BINS, MAX_INNER, MAX_WORDS, Scale, Steps,
    WORDS_PER_REGION,
};
use crate::sys::{clock, scheduler, sort};

/// Regions further below a turn than this are not followed.
const MAX_INNER_DEPTH: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    /// The number of the latest turn.
    pub number: RelaxedU64,
    pub scale: Scale,
    pub is_outermost: bool,
    pub bins: Vec<LiveBin>,
    /// The number of the longest turn.
    pub slowest: RelaxedU64,
    followed: Vec<FollowedRegion>,
    /// The running totals, as they were last read.
    waiting: RelaxedU64,
    cpu_time: RelaxedU64,
    /// When the system was last asked, and the peak memory when it first was.
    asked_at: RelaxedU64,
    first_peak: RelaxedU64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct LiveBin {
    pub turns: RelaxedU64,
    pub total: RelaxedU64,
    pub max: RelaxedU64,
    waiting: RelaxedU64,
    /// In nanoseconds.
    cpu_time: RelaxedU64,
    memory_growth: RelaxedU64,
}

/// A region inside an outermost loop. Its three sums are its time, its calls and its own waiting.
#[derive(Clone, Debug)]
struct FollowedRegion {
    node: usize,
    is_direct: bool,
    /// What is in the bins already.
    booked: [RelaxedU64; 3],
    bins: Vec<[RelaxedU64; 3]>,
}

impl Series {
    pub fn new(first: u64, is_outermost: bool) -> Self {
        Self { scale: Scale { first, shift: 0 }, is_outermost, ..Self::default() }
    }

    #[inline(always)]
    pub fn covers(&self, number: u64) -> bool {
        self.scale.bin_of(number) < self.bins.len()
    }

    fn words(&self) -> usize {
        self.bins.len() * (size_of::<LiveBin>() / 8 + WORDS_PER_REGION * self.followed.len())
    }

    /// Makes sure that there is a bin for this turn, and returns how many words of memory that took.
    pub fn cover(&mut self, number: u64, may_grow: bool) -> usize {
        let (before, old) = (self.words(), self.scale);
        let most = if may_grow { MAX_BINS } else { self.bins.len().max(FEWEST_BINS) };
        let used = self.bins.iter().rposition(|bin| bin.turns.get() > 0).unwrap_or(0);
        let last = old.start_of(used).max(self.number.get()).max(number);
        let new = old.widened(number, last, most);
        let len = (new.bin_of(last) + 1).next_power_of_two().max(self.bins.len()).max(FEWEST_BINS);
        self.bins = new.rebinned(old, &self.bins, len, |sum: &mut LiveBin, more| {
            sum.turns.add(more.turns.get());
            sum.total.add(more.total.get());
            sum.waiting.add(more.waiting.get());
            sum.cpu_time.add(more.cpu_time.get());
            sum.max.set(sum.max.get().max(more.max.get()));
            sum.memory_growth.set(sum.memory_growth.get().max(more.memory_growth.get()));
        });
        for region in &mut self.followed {
            region.bins =
                new.rebinned(old, &region.bins, len, |sum: &mut [RelaxedU64; 3], more| {
                    sum.iter().zip(more).for_each(|(sum, more)| sum.add(more.get()));
                });
        }
        self.scale = new;
        self.words() - before
    }
}

impl CallTree {
    /// Has the outermost loop around a new node follow it, if there is one and it has room.
    pub(super) fn follow_in_loop(&mut self, node: usize) {
        let is_outermost = |node: &Node| node.series().is_some_and(|series| series.is_outermost);
        let own_path =
            self.open_path().take_while(|(_, it)| !matches!(it.role, NodeKind::Visit(_)));
        let found = own_path.take(MAX_INNER_DEPTH).find(|(_, node)| is_outermost(node));
        let Some((turn, _)) = found else { return };
        let (is_direct, may_grow) = (turn == self.current.index(), self.series_words < MAX_WORDS);
        let NodeKind::Turn(series) = &mut self.nodes[turn].role else { return };
        let alike = series.followed.iter().filter(|other| other.is_direct == is_direct).count();
        if alike < MAX_INNER && (may_grow || series.bins.len() <= FEWEST_BINS) {
            let bins = vec![Default::default(); series.bins.len()];
            series.followed.push(FollowedRegion {
                node,
                is_direct,
                booked: Default::default(),
                bins,
            });
            self.series_words += WORDS_PER_REGION * series.bins.len();
        }
    }

    /// Whether the system should be asked at this edge of a bin. That happens at most once a
    /// millisecond, and only on the slow path.
    #[inline(always)]
    pub(super) fn is_due(series: &Series, edge: &Edge<'_>) -> bool {
        edge.is_long(edge.now.wrapping_sub(series.asked_at.get()) / 2)
    }

    /// Reads the running totals. What they have grown by goes to the `bin`, if one is ending.
    #[inline(always)]
    pub(super) fn read_totals(&self, series: &Series, bin: Option<usize>, edge: &Edge<'_>) {
        let bin = bin.and_then(|at| series.bins.get(at));
        let grown = self.waiting.get().wrapping_sub(series.waiting.replace(self.waiting.get()));
        bin.inspect(|bin| bin.waiting.add(grown));
        if edge.is_slow && (Self::is_due(series, edge) || series.asked_at.get() == 0) {
            let [cpu_time, peak] = scheduler::cpu_time_and_peak_memory();
            if series.asked_at.replace(edge.now.max(1)) == 0 {
                series.first_peak.set(peak);
            }
            let grown = cpu_time.saturating_sub(series.cpu_time.replace(cpu_time));
            bin.inspect(|bin| bin.cpu_time.add(grown));
            bin.inspect(|bin| bin.memory_growth.set(peak.saturating_sub(series.first_peak.get())));
        }
    }

    /// Adds to a bin, if there is one, what the regions inside have done since the last time.
    #[inline(always)]
    pub(super) fn book_regions(&self, series: &Series, bin: Option<usize>) {
        for region in &series.followed {
            let Some(node) = self.nodes.get(region.node) else { continue };
            let totals = [node.intervals.total(), node.intervals.count(), node.waiting.get()];
            let grown =
                [0, 1, 2].map(|it| totals[it].wrapping_sub(region.booked[it].replace(totals[it])));
            if let Some(bin) = bin.and_then(|at| region.bins.get(at)) {
                bin.iter().zip(grown).for_each(|(sum, grown)| sum.add(grown));
            }
        }
    }

    /// The series of the node at `turn`, in nanoseconds. This writes to the last bin, so it is only
    /// for a copy of the tree.
    pub(super) fn steps(&self, turn: usize) -> Option<Box<Steps>> {
        let (node, series) = (&self.nodes[turn], self.nodes[turn].series()?);
        self.book_regions(series, Some(series.scale.bin_of(series.number.get())));
        if series.is_outermost && self.open_path().any(|(at, _)| at == turn) {
            let unbooked = self.waiting.get().wrapping_sub(series.waiting.get());
            let bin = series.bins.get(series.scale.bin_of(series.number.get()));
            bin.inspect(|bin| bin.waiting.add(unbooked));
        }
        let used = series.bins.iter().rposition(|bin| bin.turns.get() > 0)? + 1;
        let nanos = |ticks: &RelaxedU64| clock::nanos(ticks.get());
        let mut peak = 0;
        let bin = |(at, bin): (usize, &LiveBin)| {
            // A bin in which the system was not asked has the peak of the one before it.
            peak = bin.memory_growth.get().max(peak);
            // The thread's own total leaves out what it waits in a task, as this whole loop may be.
            let in_regions = series.followed.iter().map(|region| nanos(&region.bins[at][2])).sum();
            let work = nanos(&bin.total).saturating_sub(nanos(&bin.waiting).max(in_regions));
            BinSums {
                turns: bin.turns.get(),
                total: nanos(&bin.total),
                max: nanos(&bin.max),
                work: if series.is_outermost { work } else { 0 },
                cpu: bin.cpu_time.get(),
                memory_growth: peak,
                ..BinSums::default()
            }
        };
        let inner = |region: &FollowedRegion| {
            let upwards =
                std::iter::successors(Some(region.node), |&at| Some(self.nodes[at].parent.index()));
            let names =
                upwards.take_while(|&at| at != turn).map(|at| (*self.nodes[at].name).into());
            let mut path: Vec<_> = names.collect();
            path.reverse();
            let bins = region.bins[..used].iter();
            let (times, calls): (Vec<_>, _) =
                bins.map(|[time, calls, _]| (nanos(time), calls.get())).unzip();
            InnerRegion { path, work: times.clone(), times, calls, of_slowest: Vec::new() }
        };
        let mut inner: Vec<_> = series.followed.iter().map(inner).collect();
        for (at, waits) in series.followed.iter().enumerate() {
            let path = inner[at].path.clone();
            for around in inner.iter_mut().filter(|around| path.starts_with(&around.path)) {
                for (work, [.., waiting]) in around.work.iter_mut().zip(&waits.bins) {
                    *work = work.saturating_sub(nanos(waiting));
                }
            }
        }
        sort::by(&mut inner, |a, b| a.path.cmp(&b.path));
        Some(Box::new(Steps {
            scale: series.scale,
            bins: series.bins[..used].iter().enumerate().map(bin).collect(),
            slowest: (clock::nanos(node.intervals.max()), series.slowest.get()),
            is_outermost: series.is_outermost,
            inner,
            memory_rank: 0,
        }))
    }
}
