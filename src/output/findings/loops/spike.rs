//! A turn that took far longer than those around it, and the timers that it spent the time in.

use super::{JITTER, means, outermost, quantile, region_time};
use crate::output::findings::{NEGLIGIBLE, label};
use crate::output::names::shorten;
use crate::report::{Bin, Report, Role, Stats, Steps, Tree};
use crate::sys::sort;

/// A busy machine can hold a thread up for this many nanoseconds.
const STALL: f64 = 1e8;
/// A turn that lost more than `STALL` is a spike at this many times the usual length.
const LEAST_RATIO: f64 = 2.0;
/// The less a turn lost, the larger the ratio must be, up to this.
const SURE_RATIO: f64 = 20.0;
/// A spike must lose this many times as much as the loop's other slow turns.
const STANDING_OUT: f64 = 2.5;
/// Losing this many nanoseconds matters in a loop of any length.
const ALWAYS_MATTERS: f64 = 1e9;
/// The usual length is taken from this many bins on each side, so that a drift is no spike.
const NEIGHBOURS: usize = 8;
const MOST_CULPRITS: usize = 3;

/// A loop's slowest turn. Times are in nanoseconds.
#[derive(Clone, Debug)]
pub struct Spike {
    pub turn: u64,
    pub time: f64,
    /// The median length of the turns around it.
    pub usual: f64,
    /// The names of the innermost timers that each lost at least half of what the turn did, and what
    /// they lost.
    pub culprits: Vec<(String, f64)>,
}

impl Spike {
    /// The slowest of `steps`, if it stands out. `turns` is the row that `steps` belongs to.
    pub(super) fn of(
        report: &Report,
        turns: usize,
        steps: &Steps,
        bins: &[Bin<'_>],
    ) -> Option<Self> {
        let (turn, time) = (steps.slowest_turn(), steps.slowest_time().as_nanos() as f64);
        let at = bins.iter().position(|bin| bin.numbers().contains(&turn))?;
        let around =
            |at: usize| &bins[at.saturating_sub(NEIGHBOURS)..bins.len().min(at + NEIGHBOURS + 1)];
        // The slower side counts: after a lasting change of pace, no turn is a spike.
        let (before, after) = around(at).split_at(at.min(NEIGHBOURS));
        let usual = quantile(means(before), 0.5).max(quantile(means(&after[1..]), 0.5));
        let lost = time - usual;

        let stats = &report.measurements.regions.rows()[turns].stats;
        let whole = stats.finished as f64 / stats.ranks.count.max(1) as f64;
        let is_long = lost >= STALL;
        let ratio = (LEAST_RATIO * (STALL / lost).powi(2)).clamp(LEAST_RATIO, SURE_RATIO);
        let is_slow = bins.len() >= 4
            && usual > 0.0
            && time >= ratio * usual
            && lost >= (NEGLIGIBLE * whole).clamp(JITTER, ALWAYS_MATTERS);
        is_slow.then_some(())?;
        let others = (0..bins.len())
            .filter(|&other| other != at)
            .map(|other| bins[other].max().as_nanos() as f64 - quantile(means(around(other)), 0.5));
        (lost >= STANDING_OUT * quantile(others, if is_long { 0.9 } else { 0.98 })).then_some(())?;

        let mut spike = Self { turn, time, usual, culprits: Vec::new() };
        let regions = &report.measurements.regions;
        let mut rows = spike.regions_with_long_call(regions, turns);
        if rows.is_empty() {
            rows = spike.regions_with_many_calls(regions, turns, &bins[at], around(at));
        }
        let named = rows.into_iter().map(|(row, lost)| (label(regions, row), lost));
        spike.culprits =
            named.chain(spike.kinds_with_long_call(report, turns)).take(MOST_CULPRITS).collect();
        Some(spike)
    }

    /// What a timer lost in this turn. Every timer has its longest interval somewhere, so being
    /// here is not enough: that interval must explain the turn.
    fn loss_of(&self, stats: &Stats) -> Option<f64> {
        let longest = stats.max().filter(|_| stats.turn_of_max() == Some(self.turn))?.as_nanos();
        let others = stats.finished.saturating_sub(longest) / u128::from(stats.count.max(2) - 1);
        let often = stats.p90().filter(|_| stats.count >= 20).unwrap_or_default().as_nanos();
        let lost = longest as f64 - others.max(often) as f64;
        (longest as f64 <= self.time && lost >= (self.time - self.usual) / 2.0).then_some(lost)
    }

    /// The innermost regions below `turns` in which one call explains the spike, and what each lost.
    fn regions_with_long_call(&self, tree: &Tree, turns: usize) -> Vec<(usize, f64)> {
        let rows = tree.rows();
        let ancestors = |at: usize| std::iter::successors(rows[at].parent, |&at| rows[at].parent);
        let (mut found, mut has_culprit_inside) = (Vec::new(), vec![false; rows.len()]);
        for (at, row) in rows.iter().enumerate().rev() {
            if let Some(lost) = self.loss_of(&row.stats).filter(|_| !has_culprit_inside[at])
                && ancestors(at).any(|outer| outer == turns)
            {
                ancestors(at).for_each(|outer| has_culprit_inside[outer] = true);
                found.push((at, lost));
            }
        }
        sort::by(&mut found, |a, b| b.1.total_cmp(&a.1));
        found
    }

    /// A region may also have been slow by being called more often. `bin` tells that only of the
    /// regions directly inside the turn.
    fn regions_with_many_calls(
        &self,
        tree: &Tree,
        turns: usize,
        bin: &Bin<'_>,
        around: &[Bin<'_>],
    ) -> Vec<(usize, f64)> {
        let count = bin.turns() as f64;
        let lost = self.time - self.usual;
        let least = lost.max(bin.total().as_nanos() as f64 - count * self.usual) / 2.0;
        let losses = bin.regions().enumerate().filter_map(|(place, (name, time))| {
            let usual = around.iter().map(|bin| region_time(bin, place) / bin.turns() as f64);
            let in_bin = time.as_nanos() as f64 - count * quantile(usual, 0.5);
            (in_bin >= least).then_some(())?;
            Some((tree.find(Some(turns), name)?, in_bin.min(lost)))
        });
        losses.collect()
    }

    /// The kinds of profiles in which one call explains the spike, and what each lost.
    fn kinds_with_long_call(&self, report: &Report, turns: usize) -> Vec<(String, f64)> {
        // A kind knows the number of its slowest turn, but not the loop. So its call must be too long
        // for the turn with that number in any other loop.
        let rivals = outermost(report).filter(|(row, _)| *row != turns);
        let rivals = rivals.flat_map(|(_, steps)| steps.bins());
        let rival = rivals.filter(|bin| bin.numbers().contains(&self.turn)).map(|bin| bin.max());
        let (rival, rows) = (rival.max(), report.measurements.profiles.rows());
        let kinds = rows.iter().filter(|row| row.role != Role::Total && row.stats.max() > rival);
        let named = kinds.filter_map(|row| {
            let (lost, profile) = (self.loss_of(&row.stats)?, &rows[row.parent?].name);
            Some((format!("{} of {}", shorten(&row.name, 30), shorten(profile, 30)), lost))
        });
        named.collect()
    }
}
