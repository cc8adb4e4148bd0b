//! The lines of a table of timers, and the marks beside their names.

use super::grid::RowLabel;
use super::layout::Emphasis;
use super::units;
use crate::output::findings::{Breakdown, TreeLine, wall_or_total};
use crate::report::{Row, Stats, Tree};

/// A row is marked as distorted if its mean interval is less than this many times the timer's own
/// cost.
const SHORT_INTERVAL: f64 = 20.0;

/// One line of a table.
#[derive(Clone, Debug)]
pub struct TimerLine<'a> {
    pub label: RowLabel<'a>,
    /// `None` for time that has no intervals of its own.
    pub stats: Option<&'a Stats>,
    /// What stands in the column `self`.
    pub own: Breakdown,
}

impl<'a> TimerLine<'a> {
    pub fn of(tree: &'a Tree, line: TreeLine, depth: usize) -> Self {
        match line {
            TreeLine::Row(at) => Self::timer(&tree.rows()[at], depth),
            TreeLine::Idle(idle) => Self::rest(
                "(serial or idle)".to_owned(),
                depth,
                Breakdown { idle, ..Breakdown::default() },
            ),
            TreeLine::Hidden(hidden) => {
                Self::rest(format!("({} more)", units::count(hidden.rows)), depth, hidden.time)
            }
        }
    }

    pub fn timer(row: &'a Row, depth: usize) -> Self {
        let label = RowLabel { depth, ..RowLabel::new(&*row.name) };
        Self { label, stats: Some(&row.stats), own: Breakdown::of_self(&row.stats) }
    }

    pub fn rest(name: String, depth: usize, own: Breakdown) -> Self {
        let label = RowLabel { depth, emphasis: Emphasis::Faint, ..RowLabel::new(name) };
        Self { label, stats: None, own }
    }

    /// The last line, which the others add up to.
    pub fn total(stats: &'a Stats) -> Self {
        let label =
            RowLabel { emphasis: Emphasis::Strong, rule: Some(""), ..RowLabel::new("TOTAL") };
        Self {
            label,
            stats: Some(stats),
            own: Breakdown { work: wall_or_total(stats), ..Breakdown::default() },
        }
    }

    pub fn is_total(&self) -> bool {
        self.label.emphasis == Emphasis::Strong
    }

    pub fn overlaps(&self) -> bool {
        self.stats.is_some_and(|stats| stats.overlaps)
    }
}

/// Explains the [`marks`] that any of the `lines` has.
pub fn legend(lines: &[TimerLine<'_>], cost: f64) -> Vec<String> {
    let used: String = lines.iter().filter_map(|line| Some(marks(line.stats?, cost))).collect();
    let mut notes = vec![
        "+ ran at the same time as other rows, so it is not in TOTAL".to_owned(),
        "* still running: its time so far is included".to_owned(),
        format!("~ so short that the timer's own cost, {cost} ns a call, distorts it"),
        "! only some calls have a device time, so no rate is given".to_owned(),
    ];
    notes.retain(|note| used.contains(|sign| note.starts_with(sign)));
    notes
}

/// The signs after a row's name. `cost` is the nanoseconds that a start and a stop take.
pub fn marks(stats: &Stats, cost: f64) -> String {
    // A future's total is only its polls.
    let is_short =
        (stats.total.max(stats.finished) as f64) < SHORT_INTERVAL * cost * stats.count as f64;
    let applies = [stats.overlaps, stats.running, is_short, stats.has_partial_device_time()];
    "+*~!".chars().zip(applies).filter_map(|(sign, applies)| applies.then_some(sign)).collect()
}
