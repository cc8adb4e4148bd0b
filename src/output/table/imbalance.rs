//! What a table says of the differences between ranks and between threads.

use std::fmt;
use std::time::Duration;

use super::grid::{Column, Grid, RowLabel};
use super::layout::TextWriter;
use super::units;
use crate::output::findings::{Imbalance, ThreadImbalance, Visibility, label, wall};
use crate::report::{Report, ThreadSpread, Tree};

const MOST_ROWS: usize = 6;

/// The row in which one sort of imbalance costs most.
pub struct Worst {
    row: usize,
    #[cfg_attr(not(feature = "html"), allow(dead_code))]
    pub excess: u128,
    /// A sentence, without its capital and its full stop.
    pub words: String,
}

/// Those of one table.
pub struct Imbalances<'a> {
    report: &'a Report,
    tree: &'a Tree,
    shown: &'a Visibility<'a>,
    of_ranks: Option<Imbalance>,
    of_threads: Option<Vec<ThreadImbalance>>,
    lone: Option<ThreadImbalance>,
}

impl<'a> Imbalances<'a> {
    /// `whole` is the table's TOTAL, summed over so many `threads`.
    pub fn new(
        shown: &'a Visibility<'a>,
        walk: &[(usize, usize)],
        whole: u128,
        threads: u64,
    ) -> Self {
        let &Visibility { report, tree, .. } = shown;
        let of_ranks = Imbalance::worst(report, tree, walk, whole);
        let per_thread = whole as f64 / threads.max(1) as f64;
        let of_threads = ThreadImbalance::all(report, tree, walk, per_thread);
        let worst = of_threads.iter().flatten().next().map_or(0, |worst| worst.excess);
        // Finding it takes a pass over the whole tree, and a profile's table is only a part of one.
        let has_workers = walk.iter().any(|&(row, _)| tree.rows()[row].stats.has_workers);
        let lone = has_workers.then(|| ThreadImbalance::lone(report, tree, walk)).flatten();
        let lone = lone.filter(|lone| lone.excess > worst);
        Self { report, tree, shown, of_ranks, of_threads, lone }
    }

    fn worst_of_threads(&self) -> Option<&ThreadImbalance> {
        self.of_threads.as_ref()?.first()
    }

    pub fn is_worst(&self, row: usize) -> bool {
        self.of_ranks.is_some_and(|worst| worst.row == row)
            || self.worst_of_threads().is_some_and(|worst| worst.row == row)
    }

    pub fn notes(&self) -> Vec<String> {
        let marked = |Worst { row, words, .. }| match self.shown.kept[row] {
            true => format!("◀ imbalance costs most here: {words}"),
            false => format!("Imbalance costs most in a hidden row: {words}"),
        };
        let balanced = (self.of_threads.as_ref().filter(|found| found.is_empty()))
            .map(|_| "Among the threads that share a row, imbalance costs under 1%.".to_owned());
        let lone = self.of_lone_thread().map(|lone| format!("Only {}.", lone.words));
        let worst = [self.between_ranks(), self.between_threads()].map(|worst| worst.map(marked));
        worst.into_iter().chain([balanced, lone]).flatten().collect()
    }

    pub fn between_ranks(&self) -> Option<Worst> {
        let Imbalance { row, rank, excess, share } = self.of_ranks?;
        let (name, time, share) =
            (label(self.tree, row), units::time(excess), units::percent(share));
        let words = format!(
            "rank {rank} spends {time} more in {name} than the mean rank ({share} of TOTAL)"
        );
        Some(Worst { row, excess, words })
    }

    pub fn between_threads(&self) -> Option<Worst> {
        let found @ &ThreadImbalance { row, excess, .. } = self.worst_of_threads()?;
        let (name, [thread, time, share]) = (label(self.tree, row), self.words_for(found));
        let words = format!("{thread} spends {time} more in {name} than the mean thread{share}");
        Some(Worst { row, excess, words })
    }

    pub fn of_lone_thread(&self) -> Option<Worst> {
        let found @ ThreadImbalance { row, excess, .. } = self.lone?;
        let (name, [thread, time, share]) = (label(self.tree, row), self.words_for(&found));
        Some(Worst { row, excess, words: format!("{thread} worked in {name}, for {time}{share}") })
    }

    /// The thread, its excess, and the share of the wall time in brackets.
    fn words_for(&self, &ThreadImbalance { spread, excess, .. }: &ThreadImbalance) -> [String; 3] {
        let rank = self.is_job().then(|| format!(" of rank {}", spread.busiest_rank));
        let share = wall(self.report)
            .map(|wall| format!(" ({} of wall)", units::percent(excess as f64 / wall)));
        let thread = format!("thread {}{}", spread.busiest_thread, rank.unwrap_or_default());
        [thread, units::time(excess), share.unwrap_or_default()]
    }

    fn is_job(&self) -> bool {
        self.report.processes > 1 && self.report.ranks() > 1
    }

    /// A table of the rows in which threads differ most, if there are any.
    pub fn write_threads(
        &self,
        out: &mut TextWriter<'_>,
        name: &str,
        name_header: &'static str,
    ) -> fmt::Result {
        let found = self.of_threads.iter().flatten().filter(|found| self.shown.wanted[found.row]);
        let found: Vec<_> = found.take(MOST_ROWS).collect();
        if found.is_empty() {
            return Ok(());
        }
        let labels = found.iter().map(|found| RowLabel::new(label(self.tree, found.row))).collect();
        let column = |header, priority, cell: fn(&ThreadSpread) -> String| {
            Column::new(header, priority, &found, move |found| Some(cell(&found.spread)))
        };
        fn time(time: Duration) -> String {
            units::time(time.as_nanos())
        }
        let mut columns = vec![
            column("threads", 3, |spread| units::count(spread.threads)),
            column("min", 1, |spread| time(spread.min)),
            column("mean", 2, |spread| time(spread.mean)),
            column("max", 4, |spread| time(spread.max)),
            column("max/mean", 7, |spread| format!("{:.2}", spread.imbalance())),
            column("busiest", 6, |spread| spread.busiest_thread.to_string()),
        ];
        columns
            .extend(self.is_job().then(|| column("of rank", 5, |it| it.busiest_rank.to_string())));
        let title = format!("{name} · self time of a thread, where threads differ most");
        out.gap()?;
        Grid { title, name_header, labels, columns, notes: Vec::new() }.write(out)
    }
}
