//! The table of timers that profiles, global timers and regions all use.

use super::columns;
use super::grid::{Column, Grid, RowLabel};
use super::layout::Emphasis;
use super::units;
use crate::output::findings::{Breakdown, TreeLine, wall_or_total};
use crate::report::{Report, Row, Stats, Tree, collected};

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

pub struct TimerTable<'a> {
    pub report: &'a Report,
    pub title: &'a str,
    pub name_header: &'static str,
    /// The last one is TOTAL.
    pub lines: Vec<TimerLine<'a>>,
}

impl TimerTable<'_> {
    /// Its notes explain the marks that it uses.
    pub fn grid(&self, choice: columns::Choice) -> Grid<'_> {
        let cost = self.report.collected_number(collected::TIMER_COST).unwrap_or(0.0);
        let marks_of = move |line: &TimerLine<'_>| {
            let stats = line.stats?;
            let marks = ROW_MARKS.iter().filter(|mark| (mark.applies)(stats, cost));
            Some(marks.map(|mark| mark.sign).collect())
        };
        let mut columns = vec![Column::new("", u8::MAX, &self.lines, marks_of).left_aligned()];
        columns.extend(columns::of(self, choice));

        let is_used = |mark: &&RowMark| {
            self.lines.iter().filter_map(|line| line.stats).any(|stats| (mark.applies)(stats, cost))
        };
        let legend = ROW_MARKS.iter().filter(is_used);
        Grid {
            title: self.title.to_owned(),
            name_header: self.name_header,
            labels: self.lines.iter().map(|line| line.label.clone()).collect(),
            columns,
            notes: legend.map(|mark| format!("{} {}", mark.sign, (mark.meaning)(cost))).collect(),
        }
    }
}

/// A sign after a row's name, and its line in the legend. Both functions are given the nanoseconds
/// that a start and a stop cost.
struct RowMark {
    sign: char,
    applies: fn(&Stats, f64) -> bool,
    meaning: fn(f64) -> String,
}

static ROW_MARKS: [RowMark; 4] = [
    RowMark {
        sign: '+',
        applies: |stats, _| stats.overlaps,
        meaning: |_| "ran at the same time as other rows, so it is not in TOTAL".to_owned(),
    },
    RowMark {
        sign: '*',
        applies: |stats, _| stats.running,
        meaning: |_| "still running: its time so far is included".to_owned(),
    },
    RowMark {
        sign: '~',
        // A future's total is only its polls.
        applies: |stats, cost| {
            (stats.total.max(stats.finished) as f64) < SHORT_INTERVAL * cost * stats.count as f64
        },
        meaning: |cost| {
            format!("so short that the timer's own cost, {cost} ns a call, distorts it")
        },
    },
    RowMark {
        sign: '!',
        applies: |stats, _| stats.has_partial_device_time(),
        meaning: |_| "only some calls have a device time, so no rate is given".to_owned(),
    },
];
