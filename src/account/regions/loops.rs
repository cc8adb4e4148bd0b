//! The turns of a loop. They are a region that also keeps a series of their lengths, and that tells
//! all other timers which turn it is.
//!
//! A series has a bounded number of bins. When the turns outgrow them, neighbouring bins merge in
//! pairs.

use super::{CallTree, Name, Node, NodeKind, TURN};
use crate::account::cells::RelaxedU64;
use crate::account::{Edge, NO_RANGE, NO_TURN, RangeId, Source};
use crate::report::steps::{BinSums, FEWEST_BINS, MAX_BINS, MAX_PARTS, MAX_WORDS, Steps, halve};
use crate::sys::clock;
use crate::sys::sort;

#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    /// The number of the latest turn.
    pub number: RelaxedU64,
    shift: u32,
    is_outermost: bool,
    /// For each bin: its turns, their sum and their maximum.
    bins: Vec<[RelaxedU64; 3]>,
    slowest: RelaxedU64,
    parts: Vec<TrackedRegion>,
}

/// A region directly inside an outermost loop, and its time in each bin.
#[derive(Clone, Debug)]
struct TrackedRegion {
    node: usize,
    /// How much of the region's total is in the bins. The rest is added when the loop moves to
    /// another bin.
    booked: RelaxedU64,
    bins: Vec<RelaxedU64>,
}

impl Series {
    #[inline(always)]
    fn bin_of(&self, number: u64) -> usize {
        (number >> self.shift) as usize
    }

    #[inline(always)]
    fn covers(&self, number: u64) -> bool {
        self.bin_of(number) < self.bins.len()
    }

    /// Makes sure that there is a bin for this turn, and returns how many words of memory that
    /// took.
    fn cover(&mut self, number: u64, may_grow: bool) -> usize {
        let (before, most) =
            (self.bins.len(), if may_grow { MAX_BINS } else { self.bins.len().max(FEWEST_BINS) });
        while self.bin_of(number) >= most {
            self.shift += 1;
            halve(&mut self.bins, |[turns, total, max], other| {
                turns.add(other[0].get());
                total.add(other[1].get());
                max.set(max.get().max(other[2].get()));
            });
            self.parts
                .iter_mut()
                .for_each(|part| halve(&mut part.bins, |sum, more| sum.add(more.get())));
        }
        let bins = (self.bin_of(number) + 1).next_power_of_two().max(before).max(FEWEST_BINS);
        self.bins.resize_with(bins, Default::default);
        self.parts.iter_mut().for_each(|part| part.bins.resize_with(bins, RelaxedU64::default));
        (bins - before) * (3 + self.parts.len())
    }

    /// Follows a region's time from now on, and returns how many words of memory that took.
    pub fn add_part(&mut self, node: usize, may_grow: bool) -> usize {
        let has_room = self.parts.len() < MAX_PARTS && (may_grow || self.bins.len() <= FEWEST_BINS);
        if !(self.is_outermost && has_room) {
            return 0;
        }
        self.parts.push(TrackedRegion {
            node,
            booked: RelaxedU64::default(),
            bins: vec![RelaxedU64::default(); self.bins.len()],
        });
        self.bins.len()
    }
}

impl CallTree {
    /// Ends the turn with this id, and begins the one with this number.
    #[inline(always)]
    pub fn lap(&self, range_id: RangeId, number: u64, edge: &mut Edge<'_>) -> Option<RangeId> {
        let (index, node) = (self.current.get_as_owner() as usize, self.current());
        let series = node
            .series()
            .filter(|series| node.range_id.get_as_owner() == range_id && series.covers(number))?;
        self.end_turn(node, series, Some(number), edge)?;
        Some(self.begin_turn(index, node, series, number, edge))
    }

    /// Ends the turn with this id, as its loop's last.
    #[inline(always)]
    pub fn last_turn(&self, range_id: RangeId, edge: &mut Edge<'_>) -> Option<()> {
        let node = Some(self.current()).filter(|node| node.range_id.get_as_owner() == range_id)?;
        self.end_turn(node, node.series()?, None, edge)
    }

    /// Begins a turn of the innermost region, if that has the id `whole`.
    #[inline(always)]
    pub fn first_turn(&self, whole: RangeId, number: u64, edge: &mut Edge<'_>) -> Option<RangeId> {
        (self.current().range_id.get_as_owner() == whole).then_some(())?;
        let index = self.child(Name::new(TURN))?;
        let node = self.nodes.get(index)?;
        Some(self.begin_turn(
            index,
            node,
            node.series().filter(|series| series.covers(number))?,
            number,
            edge,
        ))
    }

    /// Ends the turn `range_id` and begins another in any case, unless the loop was closed from outside.
    pub fn learn_turn(
        &mut self,
        [whole, range_id]: [RangeId; 2],
        number: u64,
        source: Source,
        edge: &mut Edge<'_>,
    ) -> RangeId {
        self.close_with_inner(range_id, edge);
        if self.is_open(whole) && !self.decide(source) {
            self.open_turn(number, edge)
        } else {
            NO_RANGE
        }
    }

    pub(super) fn open_turn(&mut self, number: u64, edge: &mut Edge<'_>) -> RangeId {
        let Some(index) = self.add_child(Name::new(TURN), None) else {
            return self.open_untimed();
        };
        if let role @ NodeKind::Region = &mut self.nodes[index].role {
            *role = NodeKind::Turn(Box::new(Series {
                is_outermost: self.turn.get() == NO_TURN,
                ..Series::default()
            }));
        }
        if let NodeKind::Turn(series) = &mut self.nodes[index].role {
            self.series_words += series.cover(number, self.series_words < MAX_WORDS);
        }
        let node = &self.nodes[index];
        node.series().map_or(0, |series| self.begin_turn(index, node, series, number, edge))
    }

    #[inline(always)]
    fn begin_turn(
        &self,
        index: usize,
        node: &Node,
        series: &Series,
        number: u64,
        edge: &mut Edge<'_>,
    ) -> RangeId {
        series.number.set(number);
        if series.is_outermost {
            self.turn.set(number);
        }
        let range_id = self.arrive(index, node, super::IN_LOOP, edge.now);
        node.tell_opened(range_id, Some(number), edge);
        range_id
    }

    #[inline(always)]
    fn end_turn(
        &self,
        node: &Node,
        series: &Series,
        next: Option<u64>,
        edge: &mut Edge<'_>,
    ) -> Option<()> {
        let number = series.number.get_as_owner();
        let bin = series.bin_of(number);
        let [turns, total, max] = series.bins.get(bin)?;
        let longest = node.intervals.max();
        let length = self.leave(node, edge)?;
        turns.add(1);
        total.add(length);
        if length > max.get_as_owner() {
            max.set(length);
            if length > longest {
                series.slowest.set(number);
            }
        }
        if series.is_outermost && next.is_none_or(|next| series.bin_of(next) != bin) {
            self.turn.set(NO_TURN);
            self.book_parts(series);
        }
        Some(())
    }

    #[inline(always)]
    fn book_parts(&self, series: &Series) {
        for part in &series.parts {
            if let Some((node, bin)) =
                self.nodes.get(part.node).zip(part.bins.get(series.bin_of(series.number.get())))
            {
                bin.add(
                    node.intervals
                        .total()
                        .wrapping_sub(part.booked.replace(node.intervals.total())),
                );
            }
        }
    }

    /// The series in nanoseconds. This writes to the last bin, so it is only for a copy of the
    /// tree.
    pub(super) fn steps(&self, node: &Node) -> Option<Box<Steps>> {
        let series = node.series()?;
        self.book_parts(series);
        let used = series.bins.iter().rposition(|[turns, ..]| turns.get() > 0)? + 1;
        let nanos = |ticks: &RelaxedU64| clock::nanos(ticks.get());
        let bin = |[turns, total, max]: &[RelaxedU64; 3]| BinSums {
            turns: turns.get(),
            total: nanos(total),
            max: nanos(max),
        };
        let part = |part: &TrackedRegion| {
            ((*self.nodes[part.node].name).into(), part.bins[..used].iter().map(nanos).collect())
        };
        let mut parts: Vec<_> = series.parts.iter().map(part).collect();
        sort::ascending(&mut parts);
        Some(Box::new(Steps {
            shift: series.shift,
            bins: series.bins[..used].iter().map(bin).collect(),
            slowest: (clock::nanos(node.intervals.max()), series.slowest.get()),
            is_outermost: series.is_outermost,
            parts,
        }))
    }
}
