//! Teams whose threads are idle: with nothing to do, or waiting for each other at a barrier.

use super::cause::{self, is_shared};
use super::loops::Loss;
use super::summary::{MOST_FINDINGS, Summary, percent};
use super::{FindingKind, label};
use crate::report::{Activity, Measurements, MinMax, Section, Tree};
use crate::sys::sort;

/// A team that is idle for less of its time than this may only be starting and joining its threads.
const LEAST_IDLE: f64 = 0.1;

/// A region that workers entered. Times are those of the mean process.
#[derive(Clone, Copy, Default)]
struct Team {
    row: usize,
    idle: f64,
    /// Its process has more threads, but only one worked here.
    is_alone: bool,
    /// The row in which one thread is furthest above the team's mean, and by how much.
    most_uneven: (usize, f64),
    /// The region that holds the barrier in which its threads wait longest, and that time.
    longest_wait: (usize, f64),
}

pub fn find(summary: &mut Summary<'_>, losses: &[Loss]) {
    let Measurements { regions, activity: Some(activity), .. } = &summary.report.measurements
    else {
        return;
    };
    let (rows, (mut teams, team_of)) = (regions.rows(), measure(summary, regions, activity));
    // While one thread made a slow step slow, the others were idle.
    for loss in losses.iter().filter(|loss| loss.what == FindingKind::SlowStep) {
        if let Some(index) = loss.region.and_then(|at| team_of[at]) {
            teams[index].idle -= loss.mean_work;
        }
    }
    let wall = |team: &Team| rows[team.row].stats.wall_sum() as f64 / summary.processes;
    teams.retain(|team| team.idle >= LEAST_IDLE * wall(team));
    sort::by(&mut teams, |a, b| b.idle.total_cmp(&a.idle));
    // Teams that are too small for a finding each may still add up to one.
    let (large, small) =
        teams.split_at(teams.partition_point(|team| summary.matters(team.idle - held_up(summary))));
    large.chunks(1).take(MOST_FINDINGS).chain([small]).for_each(|teams| tell(summary, teams));
}

/// The teams, and for each row the index of the innermost one that it belongs to.
fn measure(
    summary: &Summary<'_>,
    regions: &Tree,
    activity: &Activity,
) -> (Vec<Team>, Vec<Option<usize>>) {
    let (rows, threads) =
        (regions.rows(), activity.thread_capacity as f64 / activity.busy.max(1) as f64);
    let mut has_team: Vec<_> =
        rows.iter().map(|row| row.stats.team > row.stats.ranks.count.max(1)).collect();
    regions.mark_ancestors(&mut has_team);
    // Workers that did not enter may have helped anywhere.
    let all_entered = !rows.iter().any(|row| row.parent.is_none() && row.stats.overlaps);
    let (mut teams, mut team_of) = (Vec::<Team>::new(), Vec::<Option<usize>>::new());
    for (at, row) in rows.iter().enumerate() {
        let stats = &row.stats;
        let mut index = row.parent.and_then(|parent| team_of[parent]);
        let is_alone = stats.team == summary.report.processes
            && !has_team[at]
            && index.is_none()
            && all_entered;
        if (stats.team > stats.ranks.count.max(1) || is_alone) && !stats.overlaps {
            index = Some(teams.len());
            let idle = if is_alone { 0.0 } else { stats.idle as f64 / summary.processes };
            teams.push(Team { row: at, idle, is_alone, ..Team::default() });
        }
        team_of.push(index);
        let Some(team) = index.map(|index| &mut teams[index]) else { continue };
        if team.is_alone {
            team.idle += cause::work(stats) * (1.0 - 1.0 / threads.max(1.0)) / summary.processes;
            continue;
        }
        if is_shared(row) {
            let waited = cause::waiting(stats) / summary.processes;
            team.idle += waited;
            // A region that is nearly all of the team's time says no more than the team's own.
            let place =
                row.parent.filter(|&around| cause::is_narrower(&rows[around], &rows[team.row]));
            if let Some(place) = place.filter(|_| waited > team.longest_wait.1) {
                team.longest_wait = (place, waited);
            }
        }
        let of_team = &rows[team.row].stats;
        if at != team.row {
            // While one thread waits for other ranks, the rest are not idle through their own fault.
            let others = of_team.team as f64 / of_team.ranks.count.max(1) as f64 - 1.0;
            team.idle -= others * cause::rank_waiting(row) / summary.processes;
        }
        let mean =
            stats.ranks.self_time.max as f64 * of_team.ranks.count as f64 / of_team.team as f64;
        let excess = stats.over_threads.self_time.max as f64 - mean;
        let is_work = cause::work(stats) > cause::waiting(stats);
        if at != team.row && is_work && excess > team.most_uneven.1 {
            team.most_uneven = (at, excess);
        }
    }
    (teams, team_of)
}

/// A team is held up only by the threads of its own process.
fn held_up(summary: &Summary<'_>) -> f64 {
    let of_run = summary.processes / summary.report.repeats().max(1) as f64;
    summary.run_queue.max(summary.held_up() / of_run)
}

/// Gives one finding for these teams, which names the first.
fn tell(summary: &mut Summary<'_>, teams: &[Team]) {
    let cost = summary.beyond(teams.iter().map(|team| team.idle).sum(), held_up(summary));
    let Some((team, cost)) = teams.first().zip(cost) else { return };
    let report = summary.report;
    let tree = &report.measurements.regions;
    let (place, waited) = team.longest_wait;
    let row = if waited > team.idle / 2.0 { place } else { team.row };
    let mostly = (row != team.row).then(|| format!(", mostly in {}", label(tree, row)));
    let share = team.idle * summary.processes / tree.rows()[team.row].stats.wall_sum() as f64;
    let name = label(tree, team.row);
    let (amount, others) =
        (summary.proven_amount(cost), "With the lesser losses of other teams, that");
    let idle = format!(
        "The threads of {name} are idle for {} of its time{}",
        percent(share),
        mostly.unwrap_or_default()
    );
    let alone = format!("Only one thread entered {name}, while other regions have several");
    let mut text = match (team.is_alone, teams.len() > 1) {
        (false, false) => format!("{idle}, which costs {amount}."),
        (false, true) => format!("{idle}. {others} costs {amount}."),
        (true, false) => format!("{alone}. If the rest were idle, that costs {amount}."),
        (true, true) => format!("{alone}. {others} costs {amount}."),
    };
    // Had the long task moved between threads, their sums would be even.
    let (uneven, excess) = team.most_uneven;
    let MinMax { slowest, thread, .. } = tree.rows()[uneven].stats.over_threads.self_time;
    let is_one_thread = excess >= 0.75 * team.idle;
    if is_one_thread {
        let rank = if summary.has_ranks() { format!(" of rank {slowest}") } else { String::new() };
        text += &format!(" Thread {thread}{rank} works most.");
    }
    let finding = summary.add(FindingKind::IdleThreads, cost, text);
    finding.at(report, Some((Section::Regions, row))).thread = is_one_thread.then_some(thread);
}
