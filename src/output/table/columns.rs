//! The columns of a table of timers.
//!
//! Each has a priority. Of those with anything in them, a table has the seven with the highest, and
//! on a narrow page the grid drops more in the same order.

use std::time::Duration;

use super::grid::{Bar, Column, drop_least};
use super::timers::TimerLine;
use super::units;
use crate::output::findings::{NEGLIGIBLE, wall_or_total};
use crate::report::{Report, Stats};

/// The bar is no column of figures, and does not count.
const MOST_COLUMNS: usize = 7;
/// The priority of the columns that are there only if everything is asked for.
const EXTRA: u8 = 0;
/// The columns with at least this priority are the last to go.
#[cfg(feature = "html")]
pub const MAIN: u8 = 17;

/// Which columns the tables of a report have.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// Whether every row's wall time is its total, as it is on one thread.
    pub is_serial: bool,
    pub shows_all: bool,
}

impl Choice {
    pub fn new(report: &Report, shows_all: bool) -> Self {
        let mut rows = report.measurements.trees().into_iter().flat_map(|tree| tree.rows());
        let is_serial =
            rows.all(|row| wall_or_total(&row.stats) == row.stats.total && row.stats.team == 0);
        Self { is_serial: is_serial && report.processes <= 1, shows_all }
    }
}

/// The last of the `lines` is TOTAL.
pub fn of<'a>(
    report: &'a Report,
    lines: &'a [TimerLine<'_>],
    choice: Choice,
    is_of_regions: bool,
) -> Vec<Column<'a>> {
    let whole = lines.last().map_or(0, |total| total.own.wall());
    let maker = Maker { report, lines, whole, choice, is_of_regions };
    let mut columns = maker.times();
    columns.extend(maker.calls());
    columns.extend(maker.rates());
    columns.extend(maker.balance());
    columns.retain(|column| !column.is_empty());
    while !choice.shows_all && columns.len() > MOST_COLUMNS {
        drop_least(&mut columns);
    }
    let share = columns.iter().position(|column| column.header == "share");
    share.inspect(|share| columns.insert(share + 1, maker.bars()));
    columns
}

/// The p99, if there are at least 100 intervals. Of fewer, it only repeats the maximum.
pub fn p99(stats: &Stats) -> Option<Duration> {
    stats.p99().filter(|_| stats.count >= 100)
}

/// Makes the columns of one table.
#[derive(Clone, Copy)]
struct Maker<'a> {
    report: &'a Report,
    lines: &'a [TimerLine<'a>],
    /// The wall time of TOTAL, summed over processes.
    whole: u128,
    choice: Choice,
    is_of_regions: bool,
}

impl<'a> Maker<'a> {
    fn times(self) -> Vec<Column<'a>> {
        let Self { lines, choice, .. } = self;
        let is_nested = lines
            .iter()
            .any(|line| line.stats.is_some_and(|it| wall_or_total(it) != line.own.wall()));
        let has_wall = !choice.is_serial
            && lines.iter().filter_map(|line| line.stats).all(|it| it.wall.is_some());
        let has_total = if has_wall { choice.shows_all } else { is_nested };
        vec![
            Column::new("wall", 18, lines, move |line| {
                let wall = line.stats.map_or(line.own.wall(), wall_or_total);
                (has_wall && is_nested).then(|| self.time(wall))
            }),
            Column::new("self", 20, lines, move |line| Some(self.time(line.own.wall()))),
            Column::new("share", 19, lines, move |line| {
                let share = units::percent(self.share(line.own.wall())?);
                Some(if line.overlaps() { format!("({share})") } else { share })
            }),
            Column::new("total", 18, lines, move |line| {
                line.stats.filter(|_| has_total).map(|stats| self.time(stats.total))
            }),
            // A kind's name already tells whether it waits.
            Column::new("waiting", if self.is_of_regions { 10 } else { 8 }, lines, move |line| {
                (line.own.waiting > 0).then(|| self.time(line.own.waiting))
            }),
            // A future lasts for longer than it is polled. In an old report, only this shows a caller's time.
            self.column("elapsed", 15, |it, stats| {
                let is_apart =
                    |time: u128| stats.elapsed.abs_diff(time) as f64 > NEGLIGIBLE * time as f64;
                let is_news =
                    stats.elapsed > 0 && is_apart(stats.total) && is_apart(wall_or_total(stats));
                is_news.then(|| it.time(stats.elapsed))
            }),
        ]
    }

    fn bars(self) -> Column<'a> {
        Column::of_bars(4, self.lines, move |line| {
            let (work, rest) = (line.own.work, line.own.wall() - line.own.work);
            let bar = Bar { full: self.share(work)?, pale: self.share(rest)? };
            (!line.is_total() && !line.overlaps()).then_some(bar)
        })
    }

    /// The number of calls, and the length of one.
    fn calls(self) -> Vec<Column<'a>> {
        fn length(stats: &Stats, length: Option<Duration>) -> Option<String> {
            // Of a single interval, it would only repeat the total.
            length.filter(|_| stats.count > 1).map(|length| units::time(length.as_nanos()))
        }
        vec![
            Column::new("calls", 21, self.lines, |line| {
                let count = line.stats?.count;
                (count > 0 || !line.is_total()).then(|| units::count(count))
            }),
            self.column("mean", 9, |_, stats| length(stats, stats.mean())),
            self.column("spread", 3, |_, stats| {
                let mean = stats.mean().filter(|mean| stats.count > 1 && !mean.is_zero())?;
                Some(format!("±{:.0}%", 100.0 * stats.stddev()?.div_duration_f64(mean)))
            }),
            self.column("min", 1, |_, stats| length(stats, stats.min())),
            self.column("median", EXTRA, |_, stats| length(stats, stats.median())),
            self.column("p99", 6, |_, stats| length(stats, p99(stats))),
            self.column("max", 5, |_, stats| length(stats, stats.max())),
        ]
    }

    fn rates(self) -> Vec<Column<'a>> {
        // The hooks count the bytes of every MPI call unasked, and its waiting says more than its rate.
        let has_bytes = |line: &&TimerLine<'_>| line.stats.is_some_and(|stats| stats.bytes > 0);
        let is_aside = self.is_of_regions
            && self.lines.iter().filter(has_bytes).all(|line| line.own.work == 0);
        vec![
            self.column("device", 16, |it, stats| {
                (stats.device_count > 0).then(|| it.time(stats.device_time))
            }),
            self.column("GFLOP/s", 12, |it, stats| it.rate(stats.flops, stats)),
            self.column("GB/s", if is_aside { 7 } else { 11 }, |it, stats| {
                it.rate(stats.bytes, stats)
            }),
        ]
    }

    /// How evenly threads and ranks share a row.
    fn balance(self) -> Vec<Column<'a>> {
        let busiest_thread = self.column("busiest thread", EXTRA, |it, stats| {
            // A caller that waits for its workers would pass for the busiest.
            let spread = stats
                .self_time_over_threads()
                .filter(|it| it.threads > stats.ranks.count && !stats.has_workers)?;
            let (time, thread) = (units::time(spread.max.as_nanos()), spread.busiest_thread);
            let who = units::thread(it.report.is_of_job().then_some(spread.busiest_rank), thread);
            (!spread.max.is_zero()).then(|| format!("{time} on {who}"))
        });
        vec![
            self.column("threads", EXTRA, |_, stats| {
                (stats.over_threads.count > stats.ranks.count)
                    .then(|| units::count(stats.over_threads.count))
            }),
            busiest_thread,
            self.column("ranks", EXTRA, |it, stats| {
                (it.has_ranks() && stats.ranks.count > 0).then(|| units::count(stats.ranks.count))
            }),
            self.column("max/mean", 14, Self::imbalance).left_aligned(),
        ]
    }

    /// The most work that any rank did in a row, over the mean of all ranks, and which rank did it.
    fn imbalance(self, stats: &Stats) -> Option<String> {
        // An old report has only self times.
        let (sum, range) = stats
            .work
            .map_or((stats.self_time, stats.ranks.self_time), |work| (work, stats.ranks.work));
        let on_all = u128::from(range.max) * u128::from(self.report.processes);
        let ratio = on_all as f64 / sum as f64;
        match ratio {
            _ if !self.has_ranks() || sum == 0 || self.share(on_all)? < NEGLIGIBLE => None,
            // Some rank always has the most, but so little more is chance.
            ..1.025 => Some(format!("{ratio:.2}")),
            _ => Some(format!("{ratio:.2} on rank {}", range.slowest)),
        }
    }

    /// A column with cells for timers and TOTAL, but none for leftover time.
    fn column(
        self,
        header: &'static str,
        priority: u8,
        cell: fn(Self, &Stats) -> Option<String>,
    ) -> Column<'a> {
        let is_wanted = priority != EXTRA || self.choice.shows_all;
        Column::new(header, priority, self.lines, move |line| {
            cell(self, line.stats.filter(|_| is_wanted)?)
        })
    }

    /// A sum over processes, as the time of the mean process.
    fn time(self, sum: u128) -> String {
        units::time(sum / u128::from(self.report.processes.max(1)))
    }

    fn share(self, sum: u128) -> Option<f64> {
        (self.whole > 0).then(|| sum as f64 / self.whole as f64)
    }

    fn rate(self, amount: u128, stats: &Stats) -> Option<String> {
        let nanos = (amount > 0).then(|| self.report.time_for_rates(stats))??;
        Some(units::rate(amount as f64 / nanos))
    }

    fn has_ranks(self) -> bool {
        self.report.processes > 1 && self.report.is_of_job()
    }
}
