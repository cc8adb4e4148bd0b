//! Where a job's ranks differ most.

use super::NEGLIGIBLE;
use crate::report::{Report, Tree};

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
        if processes < 2 || report.ranks() < 2 {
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
