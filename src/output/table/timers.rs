//! The table of timers that profiles, global timers and regions all use: its columns and its marks.
//!
//! Every column that may apply is offered to the grid, with a number that says what it is worth.
//! The grid leaves out those without a cell and, on a narrow page, those that are worth least.

use std::fmt;
use std::time::Duration;

use super::grid::{Bar, Column, Grid, RowLabel};
use super::layout::{Emphasis, TextWriter};
use super::units;
use crate::output::findings::{distinct_elapsed, is_threaded, wall};
use crate::report::figures::{Figure, Rule, Unit};
use crate::report::{RankSpread, Report, Row, Stats, collected, saturate};

/// A row is marked as distorted if its mean interval is less than this many times the timer's own
/// cost.
const SHORT_INTERVAL: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
enum Content<'a> {
    Timer(&'a Stats),
    /// Self time that has no intervals of its own.
    Rest(u128),
    /// The last line, which the self times add up to.
    Sum(&'a Stats),
}

#[derive(Clone, Debug)]
pub struct TimerLine<'a> {
    pub line: RowLabel<'a>,
    content: Content<'a>,
}

impl<'a> TimerLine<'a> {
    pub fn timer(row: &'a Row, depth: usize) -> Self {
        let line = RowLabel { name: (*row.name).into(), depth, ..RowLabel::default() };
        Self { line, content: Content::Timer(&row.stats) }
    }

    pub fn rest(name: String, depth: usize, self_time: u128) -> Self {
        let line = RowLabel { name: name.into(), depth, emphasis: Emphasis::Faint, rule: None };
        Self { line, content: Content::Rest(self_time) }
    }

    /// The line that stands for rows that are folded away.
    pub fn hidden(rows: u64, depth: usize, self_time: u128) -> Self {
        Self::rest(format!("({} more)", units::count(rows)), depth, self_time)
    }

    fn sum(stats: &'a Stats) -> Self {
        let line =
            RowLabel { name: "TOTAL".into(), depth: 0, emphasis: Emphasis::Strong, rule: Some("") };
        Self { line, content: Content::Sum(stats) }
    }

    fn stats(&self) -> Option<&'a Stats> {
        match self.content {
            Content::Timer(stats) | Content::Sum(stats) => Some(stats),
            Content::Rest(_) => None,
        }
    }

    fn self_time(&self) -> u128 {
        match self.content {
            Content::Timer(stats) => stats.self_time,
            Content::Rest(time) => time,
            Content::Sum(stats) => stats.total,
        }
    }
}

pub struct TimerTable<'a> {
    pub report: &'a Report,
    pub name: &'a str,
    pub name_header: &'static str,
    /// The rows, of which those with [`Emphasis::Alert`] are marked as the worst imbalance.
    pub entries: Vec<TimerLine<'a>>,
    /// The last line, which the shares are of.
    pub total: &'a Stats,
    pub threads: u64,
    pub notes: Vec<String>,
}

impl TimerTable<'_> {
    pub fn write(mut self, out: &mut TextWriter<'_>) -> fmt::Result {
        out.gap()?;
        self.grid().write(out)
    }

    /// It appends the line of TOTAL to the table, so call it only once.
    pub fn grid(&mut self) -> Grid<'_> {
        self.entries.push(TimerLine::sum(self.total));
        let is_merged = self.report.processes > 1;
        let mut columns = vec![self.marks_column()];
        columns.extend(self.share_columns());
        columns.extend(if is_merged { self.rank_columns() } else { self.interval_columns() });
        columns.extend(self.work_columns());

        let notes = self.notes.iter().cloned().chain(self.legend()).chain(self.note_on_rates());
        let notes = notes.collect();
        let labels = self.entries.iter().map(|entry| entry.line.clone()).collect();
        Grid { title: self.title(), name_header: self.name_header, labels, columns, notes }
    }

    fn note_on_rates(&self) -> Option<String> {
        let has_rate = |stats: &Stats| {
            stats.flops | stats.bytes != 0 && self.report.time_for_rates(stats).is_some()
        };
        let is_by_thread =
            self.any(|stats| has_rate(stats) && is_threaded(stats) && stats.device_count == 0);
        let note = match (is_by_thread, self.report.processes > 1 && self.report.ranks() > 1) {
            _ if !self.any(has_rate) => return None,
            (true, true) => "the job's: the work of all ranks, over the time of the busiest thread",
            (false, true) => "the job's: the work of all ranks, over the time of the slowest",
            (true, false) => "the work of all threads, over the time of the busiest",
            // A report of version 1 does not know its busiest thread.
            _ if self.threads > self.report.processes && self.total.over_threads.count == 0 => {
                "for one thread: the work of all, over the time of all"
            }
            _ => return None,
        };
        Some(format!("Rates are {note}."))
    }

    fn title(&self) -> String {
        let (name, threads) = (self.name, self.threads);
        match self.report.processes.max(1) {
            processes if threads <= processes => name.to_owned(),
            1 => format!("{name} · summed over {}", units::counted(threads, "thread")),
            _ => format!("{name} · summed over each process's threads"),
        }
    }

    fn any(&self, test: impl Fn(&Stats) -> bool) -> bool {
        self.entries
            .iter()
            .any(|entry| matches!(entry.content, Content::Timer(stats) if test(stats)))
    }

    /// A column with cells for timers and TOTAL, but none for leftover time.
    fn column<'t>(
        &'t self,
        header: &'static str,
        worth: u8,
        cell: impl Fn(&Stats) -> Option<String> + 't,
    ) -> Column<'t> {
        Column::new(header, worth, &self.entries, move |entry| cell(entry.stats()?))
    }

    /// The column of one of the [`FIGURES`](crate::report::figures::FIGURES), by its name. It has a
    /// cell in the rows that know the figure and that `is_shown` accepts.
    fn figure_column<'t>(
        &'t self,
        header: &'static str,
        worth: u8,
        name: &str,
        is_shown: impl Fn(&Stats) -> bool + 't,
    ) -> Column<'t> {
        let figure = Figure::named(name);
        debug_assert!(figure.is_some(), "no figure is named {name}");
        self.column(header, worth, move |stats| {
            is_shown(stats).then(|| self.cell(figure?, stats))?
        })
    }

    fn cell(&self, figure: &Figure, stats: &Stats) -> Option<String> {
        let value = (figure.get)(stats)?;
        Some(match (figure.unit, figure.rule) {
            (Unit::Nanos, Rule::Sum) => self.time_per_process(value),
            (Unit::Nanos, _) => units::time(value),
            _ => units::count(saturate(value)),
        })
    }

    /// With several processes this is their mean, so that the self times still add up.
    fn time_per_process(&self, sum: u128) -> String {
        units::time(sum / u128::from(self.report.processes.max(1)))
    }

    fn share_columns(&self) -> [Column<'_>; 3] {
        let (entries, whole) = (&self.entries, self.total.total);
        let share = move |entry: &TimerLine<'_>| {
            (whole > 0).then(|| entry.self_time() as f64 / whole as f64)
        };
        [
            Column::new("self", 20, entries, |entry| {
                Some(self.time_per_process(entry.self_time()))
            }),
            Column::new("share", 19, entries, move |entry| share(entry).map(units::percent)),
            Column::of_bars(4, entries, move |entry| match entry.content {
                Content::Sum(_) => None,
                Content::Timer(stats) if stats.has_workers => {
                    share(entry).map(|share| Bar::WithWaiting(0.0, share))
                }
                _ => share(entry).map(Bar::Full),
            }),
        ]
    }

    fn total_column(&self) -> Column<'_> {
        let differs = self.any(|stats| stats.total != stats.self_time);
        self.figure_column("total", 18, "total_ns", move |_| differs)
    }

    fn calls_column(&self, worth: u8) -> Column<'_> {
        Column::new("calls", worth, &self.entries, |entry| match entry.content {
            Content::Timer(stats) | Content::Sum(stats @ Stats { count: 1.., .. }) => {
                Some(units::count(stats.count))
            }
            _ => None,
        })
    }

    fn interval_columns(&self) -> Vec<Column<'_>> {
        // Of a single interval, these would only repeat the total.
        let of_several =
            |header, worth, name| self.figure_column(header, worth, name, |stats| stats.count > 1);
        let spread = |stats: &Stats| {
            let mean = stats.mean().filter(|mean| stats.count > 1 && !mean.is_zero())?;
            Some(format!("±{:.0}%", 100.0 * stats.stddev()?.div_duration_f64(mean)))
        };
        let has_threads = self.any(|stats| stats.threads > 1);
        let mut columns = vec![self.total_column()];
        columns.extend(self.elapsed_columns(13));
        columns.extend([
            self.calls_column(17),
            self.figure_column("threads", 2, "threads", move |stats| {
                has_threads && stats.threads > 0
            }),
            of_several("mean", 12, "mean_ns"),
        ]);
        columns.extend(if self.any(|stats| p99(stats).is_some()) {
            [of_several("median", 1, "median_ns"), self.p99_column(6)]
        } else {
            [self.column("spread", 3, spread), of_several("min", 1, "min_ns")]
        });
        columns.push(of_several("max", 3, "max_ns"));
        columns
    }

    fn p99_column(&self, worth: u8) -> Column<'_> {
        self.figure_column("p99", worth, "p99_ns", |stats| p99(stats).is_some())
    }

    fn elapsed_columns(&self, worth: u8) -> [Column<'_>; 2] {
        let walls = wall(self.report).map(|wall| wall * self.report.processes.max(1) as f64);
        [
            self.column("elapsed", worth, |stats| {
                distinct_elapsed(stats).map(|time| self.time_per_process(time))
            }),
            self.column("of wall", worth - 1, move |stats| {
                Some(units::percent(distinct_elapsed(stats)? as f64 / walls?))
            }),
        ]
    }

    fn rank_columns(&self) -> Vec<Column<'_>> {
        if !self.any(|stats| stats.ranks.count > 0) {
            let [elapsed, of_wall] = self.elapsed_columns(13);
            return vec![
                self.total_column(),
                elapsed,
                of_wall,
                self.calls_column(17),
                self.p99_column(6),
            ];
        }
        let over_ranks = |header, worth, cell: fn(RankSpread) -> String| {
            self.column(header, worth, move |stats| stats.total_over_ranks().map(cell))
        };
        let is_job = self.report.ranks() > 1;
        let is_on_all = !self.any(|stats| stats.ranks.count != self.report.processes);
        let [elapsed, of_wall] = self.elapsed_columns(11);
        let mut columns = vec![
            elapsed,
            of_wall,
            self.calls_column(4),
            self.p99_column(3),
            over_ranks("min", 9, |spread| units::time(spread.min.as_nanos())),
            over_ranks("mean", 16, |spread| units::time(spread.mean.as_nanos())),
            over_ranks("max", 17, |spread| units::time(spread.max.as_nanos())),
            over_ranks("max/mean", 15, |spread| format!("{:.2}", spread.imbalance())),
        ];
        columns.extend(
            is_job.then(|| over_ranks("slowest", 14, |spread| spread.slowest_rank.to_string())),
        );
        let header = if is_job { "ranks" } else { "runs" };
        columns.extend(
            (!is_on_all).then(|| over_ranks(header, 18, |spread| units::count(spread.ranks))),
        );
        columns
    }

    fn work_columns(&self) -> [Column<'_>; 3] {
        let rate = move |work: u128, stats: &Stats| {
            let nanos = (work > 0).then(|| self.report.time_for_rates(stats))??;
            Some(units::rate(work as f64 / nanos))
        };
        [
            self.figure_column("device", 18, "device_ns", |stats| stats.device_count > 0),
            self.column("GFLOP/s", 11, move |stats| rate(stats.flops, stats)),
            self.column("GB/s", 10, move |stats| rate(stats.bytes, stats)),
        ]
    }

    fn timer_cost(&self) -> f64 {
        self.report.collected_number(collected::TIMER_COST).unwrap_or(0.0)
    }

    fn marks_column(&self) -> Column<'_> {
        let cost = self.timer_cost();
        let cell = move |entry: &TimerLine<'_>| {
            let stats = entry.stats()?;
            let marks =
                ROW_MARKS.iter().filter(|mark| (mark.applies)(stats, cost)).map(|mark| mark.sign);
            Some(marks.chain((entry.line.emphasis == Emphasis::Alert).then_some('◀')).collect())
        };
        Column::new("", u8::MAX, &self.entries, cell).left_aligned()
    }

    /// What the marks in this table mean.
    fn legend(&self) -> impl Iterator<Item = String> {
        let cost = self.timer_cost();
        let is_used = move |mark: &&RowMark| {
            self.entries
                .iter()
                .filter_map(TimerLine::stats)
                .any(|stats| (mark.applies)(stats, cost))
        };
        ROW_MARKS
            .iter()
            .filter(is_used)
            .map(move |mark| format!("{} {}", mark.sign, (mark.meaning)(cost)))
    }
}

/// The p99, if there are at least 100 intervals. Of fewer, it only repeats the maximum.
pub fn p99(stats: &Stats) -> Option<Duration> {
    stats.p99().filter(|_| stats.count >= 100)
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
        sign: '‖',
        applies: |stats, _| stats.has_workers,
        meaning: |_| "its self time includes any waiting for its workers".to_owned(),
    },
    RowMark {
        sign: '*',
        applies: |stats, _| stats.running,
        meaning: |_| "still running: self and total hold its time so far".to_owned(),
    },
    RowMark {
        sign: '~',
        // A future's total is only its polls.
        applies: |stats, cost| {
            (stats.total.max(stats.elapsed) as f64) < SHORT_INTERVAL * cost * stats.count as f64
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
