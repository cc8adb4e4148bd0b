//! Why ranks wait.
//!
//! The mean rank's waiting is split in three. What the busiest rank works beyond the mean is the
//! fault of that rank. What the busiest rank of each step adds to that is imbalance that moves. The
//! rest is plain waiting, whose cause the report does not hold.

use super::cause::{self, Cause, with_descendants, without_children};
use super::loops::{self, Loss};
use super::summary::{Summary, time};
use super::{FindingKind, machine};
use crate::report::steps::InnerRegion;
use crate::report::{Activity, Row, Section, Steps, collected::THREADS};
use crate::sys::sort;

pub fn find(summary: &mut Summary<'_>, losses: &[Loss]) {
    let report = summary.report;
    let is_one_job = summary.has_ranks() && report.repeats() == 1;
    match report.measurements.activity.as_ref().filter(|_| summary.waiting > 0.0) {
        None if is_one_job => ranks_differ(summary),
        Some(activity) if is_one_job && report.processes == report.ranks() => {
            split_waiting(summary, activity, losses);
        }
        Some(_) if report.sources.forked() == 0 => {
            let why = match (report.is_of_job(), report.repeats()) {
                // A thread that waits for others of its process loses nothing while they work.
                (false, _) if report.collected_number(THREADS) > Some(summary.processes) => return,
                (false, _) => "",
                (true, 1) => " Only a report with all ranks can show whether one causes it.",
                (true, _) => " Only a report of one run can show whether a rank causes it.",
            };
            let told: f64 = losses.iter().map(|loss| loss.wall - loss.mean_work).sum();
            waiting(summary, summary.waiting - told, why);
        }
        _ => (),
    }
}

fn split_waiting(summary: &mut Summary<'_>, activity: &Activity, losses: &[Loss]) {
    let (report, ranks) = (summary.report, summary.processes);
    let (tree, slowest) = (&report.measurements.regions, activity.busy_range.slowest);
    let cut_off = report.cut_off();
    let mut fixed =
        (activity.busy_range.max as f64 - activity.busy as f64 / ranks - cut_off).max(0.0);
    if report.is_partial {
        // The others may not yet have got to wait for it.
        fixed = fixed.min(summary.waiting);
    }
    let excess = |row: &Row| match row.stats.overlaps {
        true => 0.0,
        false => {
            row.stats.slowest_ranks_work as f64
                - (cause::work(&row.stats) + row.stats.idle as f64) / ranks
        }
    };
    let excesses = with_descendants(tree, &tree.rows().iter().map(excess).collect::<Vec<_>>());

    let (mut moving, mut fixed_in_loops, mut worst) = (0.0, 0.0, None);
    let mut outside_turns = summary.waiting;
    for (turns, steps) in loops::outermost(report) {
        let in_steps: f64 = (0..steps.bins.len()).map(|at| imbalance(steps, at, ranks)).sum();
        let moved = (in_steps * loops::wall_share(&tree.rows()[turns]) - excesses[turns]).max(0.0);
        outside_turns -= steps.bins.iter().map(|bin| bin.waiting() as f64).sum::<f64>() / ranks;
        (moving, fixed_in_loops) = (moving + moved, fixed_in_loops + excesses[turns].max(0.0));
        if worst.is_none_or(|(most, _, _)| moved > most) {
            worst = Some((moved, turns, steps));
        }
    }
    // Ranks that differ in a step lose nothing unless they wait for each other.
    let mut rest = (summary.waiting - fixed).max(0.0);
    moving = (moving - cut_off).max(0.0).min(rest);
    rest -= moving;

    for loss in losses {
        let uneven = (loss.most_work - loss.mean_work).max(0.0);
        match loss.rank {
            Some(rank) if rank == slowest => fixed -= uneven,
            Some(_) => moving -= loss.most_work,
            None => moving -= uneven,
        }
        rest -= (loss.wall - loss.most_work).max(0.0);
    }
    // When the slow rank is drawn by lot, one of them is still drawn most often.
    let by_chance = fixed_in_loops.min(fixed).max(0.0);
    if moving > 2.0 * by_chance {
        (moving, fixed) = (moving + by_chance, fixed - by_chance);
    }

    // Ranks that share too few CPUs are all held up alike.
    let crowded = machine::crowded_ranks(&activity.run_queue);
    let is_held_up = crowded > 1.0 || activity.run_queue.rank == slowest;
    let held_up = if is_held_up { summary.run_queue * (1.0 - crowded / ranks) } else { 0.0 };
    if let Some(cost) = summary.beyond(fixed, held_up) {
        let mut cause = Cause::of(report, None, fixed, &excess);
        if cause.row.is_none() && activity.untimed[1] as f64 >= fixed / 2.0 {
            cause.words = ", partly outside every timer".to_owned();
        } else if cause.row.is_none() {
            // The other ranks' workers may idle while they communicate, which hides a part of the excess.
            cause = Cause::of(report, None, 0.0, &excess);
        }
        let [least, most] = [activity.busy_range.min, activity.busy_range.max].map(|it| it as f64);
        // Then several ranks must be nearly as slow, and the odd one is the one with little to do.
        let odd = (most - least - cut_off > 3.0 * (most - activity.busy as f64 / ranks))
            .then(|| format!(" It works {}, and another rank only {}.", time(most), time(least)));
        slow_rank(summary, slowest, cost, cause, &odd.unwrap_or_default());
    }
    if let Some(((_, turns, steps), cost)) = worst.zip(summary.beyond(moving, summary.held_up())) {
        imbalance_in_loop(summary, turns, steps, slowest, cost);
    }
    let why = match worst {
        _ if cut_off > 0.0 => "imbalance that the ranks' different lengths hide",
        None => "imbalance that moves between ranks, which a loop of `iterations` would show",
        Some(_) if outside_turns > rest / 2.0 => {
            "imbalance that moves between ranks, which a loop cannot show outside its turns or in a task"
        }
        Some(_) => "imbalance too brief to see",
    };
    let why = format!(" No rank is shown to cause it: it is the communication itself, or {why}.");
    waiting(summary, rest, &why);
}

/// By how much the busiest rank of a bin worked more than the mean rank.
fn imbalance(steps: &Steps, at: usize, ranks: f64) -> f64 {
    (steps.bins[at].most_work as f64 - steps.bins[at].work as f64 / ranks).max(0.0)
}

fn slow_rank(summary: &mut Summary<'_>, rank: u32, cost: f64, cause: Cause, remark: &str) {
    let text = format!(
        "Rank {rank} is the slowest{}.{remark} Spreading the work evenly would save {}.",
        cause.words,
        summary.proven_amount(cost)
    );
    let report = summary.report;
    summary.add(FindingKind::SlowRank, cost, text).at(report, cause.row).rank = Some(rank);
}

/// Tells of the imbalance in a loop that is not the fault of `slowest`, the busiest rank of the run.
fn imbalance_in_loop(
    summary: &mut Summary<'_>,
    turns: usize,
    steps: &Steps,
    slowest: u32,
    cost: f64,
) {
    let (report, ranks) = (summary.report, summary.processes);
    let tree = &report.measurements.regions;
    // The cap keeps one slow step from outvoting all others.
    let weight = |at| imbalance(steps, at, ranks).min(cost / steps.bins.len() as f64);
    if let Some(rank) = loops::usually_slowest(steps, &weight).filter(|&rank| rank != slowest) {
        let excess = |row: &Row| match row.stats.ranks.work {
            work if work.slowest == rank => work.max as f64 - cause::work(&row.stats) / ranks,
            _ => 0.0,
        };
        let mut cause = Cause::of(report, Some(turns), 0.0, &excess);
        cause.words.insert_str(0, &format!(" in {}", loops::name(tree, turns)));
        return slow_rank(summary, rank, cost, cause, "");
    }
    let cause = where_it_moves(summary, turns, steps, slowest);
    let text = format!(
        "The slowest rank changes from turn to turn of {}, which costs {}{}.",
        loops::name(tree, turns),
        summary.proven_amount(cost),
        cause.words
    );
    let row = cause.row.or(tree.rows()[turns].parent.map(|at| (Section::Regions, at)));
    summary.add(FindingKind::MovingImbalance, cost, text).at(report, row);
}

/// The region in which each bin's slowest rank worked more than the mean rank. Bins that another
/// finding may tell of are left out: those of a slow step, and of `slowest`, the run's busiest rank.
fn where_it_moves(summary: &Summary<'_>, turns: usize, steps: &Steps, slowest: u32) -> Cause {
    let (report, ranks) = (summary.report, summary.processes);
    let tree = &report.measurements.regions;
    let mut bins: Vec<_> =
        (0..steps.bins.len()).filter(|&at| steps.bins[at].slowest_rank != slowest).collect();
    for step in summary
        .findings
        .iter()
        .filter(|it| it.what == FindingKind::SlowStep && it.turns_row == Some(turns))
    {
        bins.retain(|&at| step.turn.map(|turn| steps.scale.bin_of(turn)) != Some(at));
    }
    let loss: f64 = bins.iter().map(|&at| imbalance(steps, at, ranks)).sum();
    let sum = |times: &[u64]| bins.iter().map(|&at| loops::sum_in(times, at)).sum::<f64>();
    let excess = |region: &InnerRegion| sum(&region.of_slowest) - sum(&region.work) / ranks;
    let series = loops::series_by_row(tree, turns, steps);
    let excesses = series.into_iter().map(|series| series.map_or(0.0, excess));
    let own: Vec<_> =
        without_children(tree, excesses.collect()).iter().map(|own| own.max(0.0)).collect();
    let in_kinds = vec![0.0; report.measurements.profiles.rows().len()];
    Cause::among(report, Some(turns), loss, &own, &in_kinds)
}

fn waiting(summary: &mut Summary<'_>, cost: f64, why: &str) {
    // The waiting that other findings explain may have been in any row, so each is blamed only for
    // what it has beyond all of that.
    let (report, explained) = (summary.report, (summary.waiting - cost) * summary.processes);
    let unexplained = cost * summary.processes;
    if let Some(cost) = summary.beyond(cost, summary.held_up()) {
        let of_rank = |row: &Row| (cause::rank_waiting(row) - explained).max(0.0);
        let cause = Cause::of(report, None, unexplained, &of_rank);
        let text = format!("Waiting costs {}{}.{why}", summary.proven_amount(cost), cause.words);
        summary.add(FindingKind::Waiting, cost, text).at(report, cause.row);
    }
}

/// Without waiting timers, a rank that is long in a row may be slow there or may be waiting there.
fn ranks_differ(summary: &mut Summary<'_>) {
    let (report, cut_off) = (summary.report, summary.report.cut_off());
    let mut rows = Vec::new();
    // The kinds would tell the same story as the regions, so they are only a fallback.
    for section in [Section::Regions, Section::Profiles] {
        let tree = report.measurements.trees()[section as usize];
        for (at, Row { stats, .. }) in tree.rows().iter().enumerate() {
            // Self times are summed over threads, so they give only the proportion.
            let slowest = stats.ranks.self_time.max as f64 / stats.self_time.max(1) as f64;
            let excess = cause::work(stats) * (slowest - 1.0 / summary.processes);
            if summary.beyond(excess - cut_off, summary.held_up()).is_some() {
                rows.push((excess, at));
            }
        }
        sort::by(&mut rows, |a, b| b.0.total_cmp(&a.0));
        let Some(&(cost, first)) = rows.first() else { continue };
        let name = if section == Section::Regions { cause::region_name } else { cause::kind_name };
        let names: Vec<_> = rows.iter().take(3).map(|&(_, at)| name(tree, at)).collect();
        let text = format!(
            "Ranks differ by up to {} in {}. No waiting was measured, so this may be work or \
             waiting. To find the slow rank, time the communication with `wait!` or the kind `Comms`.",
            summary.amount(cost),
            names.join(", ")
        );
        summary.add(FindingKind::RanksDiffer, cost, text).at(report, Some((section, first)));
        return;
    }
}
