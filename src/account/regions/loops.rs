//! The turns of a loop. They are a region that also keeps a [`Series`], and that tells all other
//! timers which turn it is.

use super::series::Series;
use super::{CallTree, Name, Node, NodeKind, TURN};
use crate::account::{Edge, NO_RANGE, NO_TURN, RangeId, Source};
use crate::report::steps::MAX_WORDS;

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
        let series = node.series().filter(|series| series.covers(number))?;
        if series.is_outermost {
            (edge.is_slow || !Self::is_due(series, edge)).then_some(())?;
            self.read_totals(series, None, edge);
        }
        Some(self.begin_turn(index, node, series, number, edge))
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
            *role = NodeKind::Turn(Box::new(Series::new(number, self.turn.get() == NO_TURN)));
        }
        if let NodeKind::Turn(series) = &mut self.nodes[index].role
            && !series.covers(number)
        {
            self.series_words += series.cover(number, self.series_words < MAX_WORDS);
        }
        let node = &self.nodes[index];
        let Some(series) = node.series() else { return NO_RANGE };
        if series.is_outermost {
            self.read_totals(series, None, edge);
        }
        self.begin_turn(index, node, series, number, edge)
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
        let at = series.scale.bin_of(number);
        let bin = series.bins.get(at)?;
        let ends_bin =
            series.is_outermost && next.is_none_or(|next| series.scale.bin_of(next) != at);
        if ends_bin && !edge.is_slow && Self::is_due(series, edge) {
            return None;
        }
        let (longest, is_cut) = (node.intervals.max(), edge.is_slow && node.intervals.is_cut());
        let length = self.leave(node, edge)?;
        if is_cut {
            // What a reset left of a turn belongs in no bin.
            if series.is_outermost {
                self.turn.set(NO_TURN);
                self.book_regions(series, None);
                self.read_totals(series, None, edge);
            }
            return Some(());
        }
        bin.turns.add(1);
        bin.total.add(length);
        if length > bin.max.get_as_owner() {
            bin.max.set(length);
            if length > longest {
                series.slowest.set(number);
            }
        }
        if ends_bin {
            self.turn.set(NO_TURN);
            self.book_regions(series, Some(at));
            self.read_totals(series, Some(at), edge);
        }
        Some(())
    }
}
