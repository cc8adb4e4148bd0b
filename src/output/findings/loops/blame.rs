//! The row in which a loop's slow turns spent their extra time.
//!
//! If one of four ranks loses 2 s in `write`, then `barrier` takes 6 s longer. So a row is blamed only
//! for what is left once its waiting is taken away. The loop's series have that waiting. For a row
//! without a series, all that may have been waiting is taken away.

use super::change::Change;
use super::{series_by_row, sum_in};
use crate::output::findings::FindingKind;
use crate::output::findings::cause::{Cause, without_children};
use crate::output::findings::summary::{Summary, time};
use crate::report::steps::InnerRegion;
use crate::report::{Row, Section, Stats};

/// Times are sums over ranks.
pub struct Blame<'a> {
    pub summary: &'a Summary<'a>,
    pub change: &'a Change<'a>,
    pub turns: usize,
    /// The time to explain.
    pub loss: f64,
    /// No rank worked much more, so the row to name is where they waited.
    pub is_waiting: bool,
    /// The loss is the extra work of one rank.
    pub is_one_rank: bool,
    /// On how many ranks the turns were slow by themselves.
    pub slowed: f64,
}

impl Blame<'_> {
    /// The row, a sentence on its calls, and the turn of its longest call if that was the loss.
    pub fn cause(&self) -> (Cause, String, Option<u64>) {
        let report = self.summary.report;
        let (tree, kinds) = (&report.measurements.regions, report.measurements.profiles.rows());
        let series = series_by_row(tree, self.turns, self.change.steps);
        // The loop has no series of its workers' rows, nor of kinds. Those can show a long call.
        let extras = tree.rows().iter().zip(&series).map(|(row, series)| match series {
            Some(series) => {
                let longer = self.extra(&series.times);
                (longer, longer - self.extra(&series.work))
            }
            None => (self.long_call(&row.stats), 0.0),
        });
        let (longer, waited) = extras.unzip();
        let (mut in_regions, waited) =
            (without_children(tree, longer), without_children(tree, waited));
        for ((at, row), own) in tree.rows().iter().enumerate().zip(&mut in_regions) {
            let waiting = match series[at] {
                Some(_) if self.summary.waiting > 0.0 => waited[at],
                Some(_) => self.possible_waiting(&row.stats),
                None => self.possible_waiting(&row.stats) * self.slowed,
            };
            *own = self.part_to_blame(*own, waiting);
            if self.is_one_rank {
                // What all ranks did alike, such as output, is not what made that one slow.
                *own =
                    own.min(row.stats.ranks.self_time.max as f64 - self.on_every_rank(&row.stats));
            }
        }
        let of_kind = |Row { stats, .. }: &Row| {
            // A kind's call may be long through a kind inside it.
            let inside = stats.total.saturating_sub(stats.self_time) as f64;
            let own = self.long_call(stats) - inside * self.slowed;
            self.part_to_blame(own, self.possible_waiting(stats) * self.slowed)
        };
        let in_kinds: Vec<_> = kinds.iter().map(of_kind).collect();
        let cause = Cause::among(report, Some(self.turns), self.loss, &in_regions, &in_kinds);
        let (stats, series) = match cause.row {
            Some((Section::Regions, at)) => (&tree.rows()[at].stats, series[at]),
            Some((_, at)) => (&kinds[at].stats, None),
            None => return (cause, String::new(), None),
        };
        if let Some(more_calls) = series.and_then(|series| self.more_calls(series)) {
            return (cause, more_calls, None);
        }
        let Some(longest) = stats.max().filter(|_| self.long_call(stats) >= self.loss / 2.0) else {
            return (cause, String::new(), None);
        };
        (cause, format!(" One call took {}.", time(longest.as_nanos() as f64)), stats.turn_of_max())
    }

    /// The part of a row's `own` extra time to blame it for, if up to `waiting` of that was waiting.
    fn part_to_blame(&self, own: f64, waiting: f64) -> f64 {
        if self.is_waiting { own.min(waiting) } else { own - waiting.max(0.0) }.max(0.0)
    }

    /// The most that a row may have waited in the whole run.
    fn possible_waiting(&self, stats: &Stats) -> f64 {
        if self.summary.waiting > 0.0 || !self.summary.has_ranks() {
            return stats.waiting.unwrap_or(0) as f64;
        }
        // With no waiting measured, that is all the time that a rank had beyond the fastest.
        stats.self_time as f64 - self.on_every_rank(stats) * self.summary.processes
    }

    /// The self time that a row has on the rank where it has least.
    fn on_every_rank(&self, stats: &Stats) -> f64 {
        let is_on_all_ranks = stats.ranks.count >= self.summary.report.processes;
        if is_on_all_ranks { stats.ranks.self_time.min as f64 } else { 0.0 }
    }

    fn extra(&self, sums: &[u64]) -> f64 {
        self.change.extra(&|at| sum_in(sums, at))
    }

    /// What a row's longest call lost, if that fell in the slow step.
    fn long_call(&self, stats: &Stats) -> f64 {
        let Change { what, turn, to, steps, .. } = *self.change;
        let bin_of = |turn: Option<u64>| turn.map(|turn| steps.scale.bin_of(turn));
        let is_in_turn =
            what == FindingKind::SlowStep && bin_of(stats.turn_of_max()) == bin_of(turn);
        let longest = stats.extremes.map(|it| it.max as f64).filter(|&max| is_in_turn && max <= to);
        let usual = stats.median().filter(|_| stats.count as f64 > 2.0 * self.slowed);
        let usual = usual.unwrap_or_default().as_nanos() as f64;
        longest.map_or(0.0, |longest| (longest - usual) * self.slowed)
    }

    /// Says so if a row lost its time through more calls.
    fn more_calls(&self, InnerRegion { times, calls, .. }: &InnerRegion) -> Option<String> {
        let [time, usual] = [times, calls].map(|sums| self.change.usual(&|at| sum_in(sums, at)));
        let more = self.extra(calls);
        let now = usual + more / self.loss * (self.change.to - self.change.from);
        (usual > 0.0 && more * time / usual >= self.loss / 2.0)
            .then(|| format!(" It was called {now:.0} times in place of {usual:.0}."))
    }
}
