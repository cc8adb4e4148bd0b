//! The outermost loops whose turns slowed: what that cost, and where the time went.

mod blame;
mod change;
mod echoes;
mod load;

use blame::Blame;
use change::Change;

use super::summary::{Summary, time};
use super::{FindingKind, label};
use crate::report::steps::{BinSums, InnerRegion};
use crate::report::{Report, Row, Section, Steps, Tree};
use crate::sys::sort;

/// What a finding on a loop has told, so that no other tells it again. Times are wall times.
pub struct Loss {
    pub what: FindingKind,
    /// How much longer the slow turns took.
    pub wall: f64,
    /// How much more the busiest rank worked in them, and the mean rank.
    pub most_work: f64,
    pub mean_work: f64,
    /// The rank and the region that were named for it.
    pub rank: Option<u32>,
    pub region: Option<usize>,
}

/// No run has this many losses of 3% each. A file may claim to, and each takes a pass over its tree.
const MOST_LOSSES: usize = 64;

pub(super) fn find(summary: &mut Summary<'_>) -> Vec<Loss> {
    let mut losses = Vec::new();
    for (turns, steps) in outermost(summary.report) {
        let Row { stats, .. } = &summary.report.measurements.regions.rows()[turns];
        // A loop in the background, or a short one, cannot have slowed the run.
        if stats.overlaps || !summary.matters(stats.wall_sum() as f64) {
            continue;
        }
        let is_loaded = summary.matters(summary.run_queue);
        let unloaded =
            is_loaded.then(|| load::without_load(steps, summary.held_up() * summary.processes));
        let changes = Change::all(steps, unloaded.as_ref().unwrap_or(steps));
        for change in changes.iter().take(MOST_LOSSES - losses.len()) {
            losses.extend(tell(summary, turns, change));
        }
    }
    losses
}

/// Adds the finding on a change of the loop whose turns have this row, if it is worth one.
fn tell(summary: &mut Summary<'_>, turns: usize, change: &Change<'_>) -> Option<Loss> {
    let (report, steps) = (summary.report, change.steps);
    let tree = &report.measurements.regions;
    let (share, ranks) =
        (wall_share(&tree.rows()[turns]), tree.rows()[turns].stats.ranks.count.max(1) as f64);
    let extra = |get: fn(&BinSums) -> u64| change.extra(&|at| get(&steps.bins[at]) as f64);
    let total = extra(|bin| bin.total);
    let is_slow_step = change.what == FindingKind::SlowStep;
    let cost = if is_slow_step { change.to - change.from } else { total * share / ranks };
    summary.matters(cost).then_some(())?;

    // Where no waiting was measured, all time passes for work, and all ranks look alike.
    let (work, most_work, waiting) = match summary.waiting > 0.0 {
        true => {
            let waiting = extra(BinSums::waiting);
            (extra(|bin| bin.work), extra(|bin| bin.most_work), waiting)
        }
        false => (total, total / ranks, 0.0),
    };
    // A rank that waits may spin, so only the CPU time beyond the waiting shows more work.
    let has_cpu_time = steps.bins.iter().any(|bin| bin.cpu > 0);
    let used_more_cpu = extra(|bin| bin.cpu) - waiting > work / 4.0;
    // The load that was taken out of the series cannot explain what is left of them.
    let length = |steps: &Steps| steps.bins.iter().map(|bin| bin.total as f64).sum::<f64>();
    let taken_out = length(tree.rows()[turns].detail.steps.as_deref()?) - length(steps);
    let held_up = summary.held_up() - taken_out / summary.processes;
    if has_cpu_time && !used_more_cpu && held_up >= 0.75 * cost {
        summary.has_excused = true;
        return None;
    }

    let is_waiting = most_work < total / ranks / 2.0;
    let is_uneven = summary.has_ranks() && !is_waiting && work / ranks < 0.75 * most_work;
    let slowed_first = if is_slow_step { &change.slow[..1] } else { &change.slow };
    let is_slow = |at| f64::from(slowed_first.iter().any(|bins| bins.contains(&at)));
    let rank = usually_slowest(steps, &is_slow).filter(|_| is_uneven);
    let (loss, slowed) = match rank {
        Some(_) => (most_work, 1.0),
        None if is_waiting => (waiting, ranks),
        None => (work, (work / most_work).max(1.0)),
    };
    let is_one_rank = rank.is_some();
    let blame = Blame { summary, change, turns, loss, is_waiting, is_one_rank, slowed };
    let (cause, calls, turn_of_call) = blame.cause();

    let what_happened = describe(change, &name(tree, turns), turn_of_call);
    let how = match rank {
        Some(rank) => format!(" on rank {rank}"),
        None => if is_waiting { " in waiting" } else { "" }.to_owned(),
    };
    let text =
        format!("{what_happened}. That lost {}{how}{}.{calls}", summary.amount(cost), cause.words);
    let finding = summary.add(change.what, cost, text);
    finding.at(report, cause.row.or(tree.rows()[turns].parent.map(|at| (Section::Regions, at))));
    (finding.turn, finding.turns_row) = (turn_of_call.or(change.turn), Some(turns));
    finding.rank = rank.filter(|_| is_slow_step);
    Some(Loss {
        what: change.what,
        wall: total * share / summary.processes,
        most_work: most_work * share,
        mean_work: work * share / summary.processes,
        rank,
        region: cause.row.filter(|(section, _)| *section == Section::Regions).map(|(_, at)| at),
    })
}

/// Says how the turns of the loop `name` changed. The turn of a long call is surer than the loop's
/// longest turn, which in a wide bin may be one in which another rank waited for that call.
fn describe(change: &Change<'_>, name: &str, turn_of_call: Option<u64>) -> String {
    let (steps, from, to) = (change.steps, time(change.from), time(change.to));
    let Some(turn) = turn_of_call.or(change.turn) else {
        return format!("The turns of {name} grew steadily, from {from} to {to}");
    };
    let is_exact = steps.scale.shift == 0;
    let which = match change.what {
        FindingKind::SlowStep
            if is_exact || turn_of_call.is_some() || turn == steps.slowest_turn() =>
        {
            format!("Turn {turn}")
        }
        FindingKind::SlowStep => format!("At about turn {turn}, a turn"),
        _ if is_exact => format!("From turn {turn} on, a turn"),
        _ => format!("From about turn {turn} on, a turn"),
    };
    format!("{which} of {name} took {to} in place of {from}")
}

/// For each outermost loop, the row of its turns and their times.
pub fn outermost(report: &Report) -> impl Iterator<Item = (usize, &Steps)> {
    let rows = report.measurements.regions.rows().iter().enumerate();
    rows.filter_map(|(at, row)| Some((at, row.detail.steps.as_deref()?)))
        .filter(|(_, steps)| steps.is_outermost)
}

/// For each row of the tree, its series in the loop whose turns have the row `turns`.
pub(super) fn series_by_row<'a>(
    tree: &Tree,
    turns: usize,
    steps: &'a Steps,
) -> Vec<Option<&'a InnerRegion>> {
    let mut series = vec![None; tree.rows().len()];
    for inner in &steps.inner {
        let row = inner.path.iter().try_fold(turns, |at, name| tree.find(Some(at), name));
        row.inspect(|&row| series[row] = Some(inner));
    }
    series
}

/// One bin's sum in a region's series, which may end before the loop's does.
pub(super) fn sum_in(sums: &[u64], bin: usize) -> f64 {
    sums.get(bin).map_or(0.0, |&sum| sum as f64)
}

/// The name of the loop whose turns have this row.
pub(super) fn name(tree: &Tree, turns: usize) -> String {
    label(tree, tree.rows()[turns].parent.unwrap_or(turns))
}

/// The wall time that a nanosecond of these turns stands for. It is less than 1 if threads ran the
/// loop side by side, and 0 if the loop ran in the background.
pub(super) fn wall_share(Row { stats, .. }: &Row) -> f64 {
    if stats.overlaps { 0.0 } else { (stats.wall_sum() as f64 / stats.elapsed as f64).min(1.0) }
}

/// The rank that worked most in three quarters of the bins, each counted with its `weight`.
pub(super) fn usually_slowest(steps: &Steps, weight: &dyn Fn(usize) -> f64) -> Option<u32> {
    let weights: Vec<_> = (0..steps.bins.len()).map(weight).collect();
    let of_rank = |rank| {
        let bins = steps.bins.iter().zip(&weights);
        bins.map(|(bin, weight)| if bin.slowest_rank == rank { *weight } else { 0.0 }).sum::<f64>()
    };
    let enough = 0.75 * weights.iter().sum::<f64>();
    steps.bins.iter().map(|bin| bin.slowest_rank).find(|&rank| of_rank(rank) > enough)
}

/// The value that this fraction of `values` lie below, or 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    sort::by(&mut values, f64::total_cmp);
    let at = fraction * values.len().saturating_sub(1) as f64;
    let value = |at: f64| values.get(at as usize).copied().unwrap_or(0.0);
    value(at) + (value(at.ceil()) - value(at)) * at.fract()
}
