//! The columns and marks that profiles, global timers and regions share.

use super::grid::{Column, Emphasis, Grid, Line};
use super::units;
use crate::report::Stats;
use crate::report::{Report, collected};
use crate::sys::text;

/// A mean interval below this many starts and stops is marked as distorted.
const SHORT_INTERVAL: f64 = 20.0;

type Test<'a> = &'a dyn Fn(&Stats) -> bool;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Timer,
    /// Time that has no intervals of its own: only `self_time` is shown.
    Rest,
    /// The last line, which the self times add up to.
    Sum,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub line: Line,
    pub part: Part,
    pub stats: Stats,
}

impl Entry {
    pub fn timer(name: &str, depth: usize, stats: Stats) -> Self {
        Self {
            line: Line { name: name.to_owned(), depth, ..Line::default() },
            part: Part::Timer,
            stats,
        }
    }

    pub fn rest(name: &str, depth: usize, self_time: u128) -> Self {
        let line = Line { name: name.to_owned(), depth, emphasis: Emphasis::Faint, rule: None };
        Self { line, part: Part::Rest, stats: Stats { self_time, ..Stats::default() } }
    }

    pub fn sum(stats: Stats) -> Self {
        let line =
            Line { name: "TOTAL".to_owned(), depth: 0, emphasis: Emphasis::Strong, rule: Some("") };
        Self { line, part: Part::Sum, stats: Stats { self_time: stats.total, ..stats } }
    }
}

pub struct TimerTable<'a> {
    pub report: &'a Report,
    pub title: String,
    pub name_header: &'static str,
    pub entries: Vec<Entry>,
    /// What the shares are of.
    pub whole: u128,
}

impl TimerTable<'_> {
    pub fn into_grid(mut self) -> Grid {
        let mut notes = Vec::new();
        let mut columns = vec![self.marks(&mut notes)];
        columns.extend(self.share_columns());
        columns.extend(if self.report.processes > 1 {
            self.rank_columns()
        } else {
            self.interval_columns()
        });
        columns.extend(self.work_columns());
        if self.report.processes == 1
            && self.entries.iter().any(|entry| entry.stats.threads > 1)
            && self.any(|stats| stats.flops | stats.bytes != 0)
        {
            notes.push(
                "Rates are for one thread: the work of all, over the time of all.".to_owned(),
            );
        }
        let lines = self.entries.into_iter().map(|entry| entry.line).collect();
        Grid { title: self.title, name_header: self.name_header, lines, columns, notes }
    }

    fn any(&self, test: impl Fn(&Stats) -> bool) -> bool {
        self.entries.iter().any(|entry| entry.part == Part::Timer && test(&entry.stats))
    }

    fn column(
        &self,
        header: &'static str,
        worth: u8,
        cell: impl Fn(&Entry) -> Option<String>,
    ) -> Column {
        Column::new(header, worth, self.entries.iter().map(|entry| cell(entry).unwrap_or_default()))
    }

    /// With several processes, the mean over all of them: so the self times still add up.
    fn time_per_process(&self, sum: u128) -> String {
        units::time(sum / u128::from(self.report.processes.max(1)))
    }

    fn share_columns(&self) -> [Column; 3] {
        let share = |entry: &Entry| {
            (self.whole > 0).then(|| entry.stats.self_time as f64 / self.whole as f64)
        };
        [
            self.column("self", 20, |entry| Some(self.time_per_process(entry.stats.self_time))),
            self.column("share", 19, |entry| share(entry).map(units::percent)),
            self.column("", 3, |entry| {
                share(entry).filter(|_| entry.part != Part::Sum).map(units::bar)
            })
            .of_bars(),
        ]
    }

    fn total_column(&self) -> Column {
        let differs = self.any(|stats| stats.total != stats.self_time);
        self.column("total", 18, |entry| {
            (differs && entry.part != Part::Rest).then(|| self.time_per_process(entry.stats.total))
        })
    }

    fn calls_column(&self, worth: u8) -> Column {
        let has_calls = |entry: &Entry| entry.part == Part::Timer || entry.stats.count > 0;
        self.column("calls", worth, |entry| {
            has_calls(entry).then(|| units::count(entry.stats.count))
        })
    }

    fn interval_columns(&self) -> Vec<Column> {
        // Of a single interval, these would only repeat the total.
        let of_several = |header, worth, figure: fn(&Stats) -> Option<std::time::Duration>| {
            self.column(header, worth, |entry| {
                figure(&entry.stats)
                    .filter(|_| entry.stats.count > 1)
                    .map(|time| units::time(time.as_nanos()))
            })
        };
        let spread = |Entry { stats, .. }: &Entry| {
            let mean = stats.mean().filter(|mean| stats.count > 1 && !mean.is_zero())?;
            Some(format!("±{:.0}%", 100.0 * stats.stddev()?.div_duration_f64(mean)))
        };
        let is_threaded = self.any(|stats| stats.threads > 1);
        vec![
            self.total_column(),
            self.calls_column(17),
            self.column("threads", 5, |entry| {
                (is_threaded && entry.stats.threads > 0).then(|| units::count(entry.stats.threads))
            }),
            of_several("mean", 12, Stats::mean),
            self.column("spread", 4, spread),
            of_several("min", 1, Stats::min),
            of_several("max", 2, Stats::max),
        ]
    }

    fn rank_columns(&self) -> Vec<Column> {
        if !self.any(|stats| stats.ranks.count > 0) {
            return vec![self.total_column(), self.calls_column(17)];
        }
        let over_ranks = |header, worth, cell: &dyn Fn(crate::RankSpread) -> String| {
            self.column(header, worth, |entry| entry.stats.total_over_ranks().map(cell))
        };
        let is_job = self.report.ranks() > 1;
        let is_on_all = !self.any(|stats| stats.ranks.count != self.report.processes);
        let mut columns = vec![
            self.calls_column(4),
            over_ranks("min", 9, &|spread| units::time(spread.min.as_nanos())),
            over_ranks("mean", 16, &|spread| units::time(spread.mean.as_nanos())),
            over_ranks("max", 17, &|spread| units::time(spread.max.as_nanos())),
            over_ranks("max/mean", 15, &|spread| format!("{:.2}", spread.imbalance())),
        ];
        columns.extend(
            is_job.then(|| over_ranks("slowest", 14, &|spread| spread.slowest_rank.to_string())),
        );
        let header = if is_job { "ranks" } else { "runs" };
        columns.extend(
            (!is_on_all).then(|| over_ranks(header, 18, &|spread| units::count(spread.ranks))),
        );
        columns
    }

    fn work_columns(&self) -> [Column; 3] {
        let rate = |work: u128, stats: &Stats| {
            let nanos = self.report.time_for_rates(stats).filter(|_| work > 0)?;
            Some(units::rate(work as f64 / nanos))
        };
        [
            self.column("device", 18, |Entry { stats, .. }| {
                (stats.device_count > 0).then(|| self.time_per_process(stats.device_time))
            }),
            self.column("GFLOP/s", 11, |Entry { stats, .. }| rate(stats.flops, stats)),
            self.column("GB/s", 10, |Entry { stats, .. }| rate(stats.bytes, stats)),
        ]
    }

    /// The column of marks, whose meanings are added to `notes`.
    fn marks(&mut self, notes: &mut Vec<String>) -> Column {
        let cost = self.report.collected_number(collected::TIMER_COST).unwrap_or(0.0);
        let is_short = |stats: &Stats| {
            stats.count > 0 && (stats.total as f64) < SHORT_INTERVAL * cost * stats.count as f64
        };
        let kinds_of_mark: [(char, Test<'_>, String); 3] = [
            (
                '*',
                &|stats| stats.running,
                "still running: self and total hold its time so far".to_owned(),
            ),
            (
                '~',
                &is_short,
                format!("so short that the timer's own cost, {cost} ns a call, distorts it"),
            ),
            (
                '!',
                &Stats::has_partial_device_time,
                "only some calls have a device time, so no rate is given".to_owned(),
            ),
        ];
        let mut marks = vec![String::new(); self.entries.len()];
        for (mark, applies, meaning) in kinds_of_mark {
            let marked =
                marks.iter_mut().zip(&self.entries).filter(|(_, entry)| applies(&entry.stats));
            if marked.map(|(marks, _)| marks.push(mark)).count() > 0 {
                notes.push(format!("{mark} {meaning}"));
            }
        }
        if let Some((at, note)) = self.worst_imbalance() {
            marks[at].push('◀');
            self.entries[at].line.emphasis = Emphasis::Alert;
            notes.insert(0, note);
        }
        Column::new("", u8::MAX, marks.into_iter()).left_aligned()
    }

    /// The row whose self time, on its slowest rank, is furthest above the mean of all ranks.
    /// By totals, the blame would always fall on an enclosing row.
    fn worst_imbalance(&self) -> Option<(usize, String)> {
        let processes = u128::from(self.report.processes);
        if processes < 2 || self.report.ranks() < 2 {
            return None;
        }
        let excess = |stats: &Stats| {
            u128::from(stats.ranks.self_time.max).saturating_sub(stats.self_time / processes)
        };
        let timers = self.entries.iter().enumerate().filter(|(_, entry)| entry.part == Part::Timer);
        let (at, Entry { line, stats, .. }) =
            timers.rev().max_by_key(|(_, entry)| excess(&entry.stats))?;
        let fraction = excess(stats) as f64 / (self.whole / processes).max(1) as f64;
        let (name, rank) = (text::fit(&line.name, 30), stats.ranks.self_time.slowest);
        let (excess, share) = (units::time(excess(stats)), units::percent(fraction));
        let note = format!(
            "◀ imbalance costs most here: rank {rank} spends {excess} more in {name} than the mean rank ({share} of TOTAL)"
        );
        (fraction >= 0.01).then_some((at, note))
    }
}
