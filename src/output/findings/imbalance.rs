//! Where a job's ranks, or a process's threads, differ most.

use std::cmp::Reverse;

use super::{NEGLIGIBLE, wall};
use crate::report::{Report, Stats, ThreadSpread, Tree};
use crate::sys::sort;

/// The row whose self time, on its slowest rank, is furthest above the mean of all ranks. By
/// totals, the blame would always fall on an enclosing row.
#[derive(Clone, Copy, Debug)]
pub struct Imbalance {
    pub row: usize,
    pub rank: u32,
    pub excess: u128,
    /// The excess, over the mean rank's TOTAL.
    pub share: f64,
}

impl Imbalance {
    /// `rows` are all of one table, shown or not, and `whole` is its TOTAL.
    pub fn worst(
        report: &Report,
        tree: &Tree,
        rows: &[(usize, usize)],
        whole: u128,
    ) -> Option<Self> {
        let processes = u128::from(report.processes);
        // Forked workers do other work than ranks, so the mean process is no rank.
        if processes < 2 || report.ranks() < 2 || report.sources.forked() > 0 {
            return None;
        }
        let of_row = |&(row, _): &(usize, usize)| {
            let stats = &tree.rows()[row].stats;
            let span = stats.ranks.self_time;
            let excess = u128::from(span.max).saturating_sub(stats.self_time / processes);
            let share = excess as f64 / (whole / processes).max(1) as f64;
            Self { row, rank: span.slowest, excess, share }
        };
        let worst = rows.iter().rev().map(of_row).max_by_key(|found| found.excess);
        worst.filter(|worst| worst.share >= NEGLIGIBLE)
    }
}

/// A row whose self time, on its busiest thread, is above the mean of the threads that had it.
#[derive(Clone, Copy, Debug)]
pub struct ThreadImbalance {
    pub row: usize,
    pub spread: ThreadSpread,
    pub excess: u128,
}

impl ThreadImbalance {
    /// Those that cost enough to tell, the costliest first. `None` if no row has threads to compare.
    ///
    /// `rows` are all of one table, and `per_thread` is its TOTAL on the mean thread.
    pub fn all(
        report: &Report,
        tree: &Tree,
        rows: &[(usize, usize)],
        per_thread: f64,
    ) -> Option<Vec<Self>> {
        let least = NEGLIGIBLE * wall(report).map_or(per_thread, |wall| wall.min(per_thread));
        let is_callers = tree.callers_rows();
        let rows = rows.iter().map(|&(row, _)| (row, &tree.rows()[row].stats));
        let mut rows =
            rows.filter(|(row, stats)| is_threaded(stats) && !is_callers[*row]).peekable();
        rows.peek()?;
        let of_row = |(row, stats): (usize, &Stats)| {
            let spread = stats.self_time_over_threads()?;
            // The threads of a slow rank are all above the job's mean, however well they share.
            let on_slowest_rank = stats.ranks.self_time.max / (spread.threads / ranks(stats));
            let within_rank = spread.max.as_nanos().saturating_sub(on_slowest_rank.into());
            let excess = spread.max.saturating_sub(spread.mean).as_nanos();
            (within_rank.min(excess) as f64 > least).then_some(Self { row, spread, excess })
        };
        let mut found: Vec<_> = rows.filter_map(of_row).collect();
        sort::by_key(&mut found, |found| Reverse(found.excess));
        Some(found)
    }

    /// The costliest row in parallel work that one thread had alone, and which so has no mean to be
    /// above. Its excess is all of its self time.
    pub fn lone(report: &Report, tree: &Tree, rows: &[(usize, usize)]) -> Option<Self> {
        let (least, is_callers) = (NEGLIGIBLE * wall(report)?, tree.callers_rows());
        let mut is_parallel: Vec<bool> = Vec::with_capacity(is_callers.len());
        for row in tree.rows() {
            let is_below = row.parent.is_some_and(|parent| is_parallel[parent]);
            is_parallel.push(is_below || row.stats.has_workers);
        }
        let of_row = |&(row, _): &(usize, usize)| {
            let stats = &tree.rows()[row].stats;
            let is_lone = is_parallel[row] && !is_callers[row] && !is_threaded(stats);
            let spread = stats.self_time_over_threads().filter(|_| is_lone)?;
            Some(Self { row, spread, excess: spread.max.as_nanos() })
        };
        let worst = rows.iter().rev().filter_map(of_row).max_by_key(|found| found.excess);
        worst.filter(|worst| worst.excess as f64 > least)
    }
}

/// Whether some process is known to have had the row on several threads.
pub fn is_threaded(stats: &Stats) -> bool {
    stats.over_threads.count > ranks(stats)
}

fn ranks(stats: &Stats) -> u64 {
    stats.ranks.count.max(1)
}
