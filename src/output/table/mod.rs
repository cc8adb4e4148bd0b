//! Reports as people read them.

#[cfg(any(feature = "enable", feature = "json"))]
mod align;
/// With nothing measured and nothing read, no report has a row, and so prettytable is not built.
#[cfg(not(any(feature = "enable", feature = "json")))]
mod align {
    pub fn align(_: impl Iterator<Item = super::grid::Row>) -> String {
        String::new()
    }
}
pub(crate) mod grid;
mod heading;
mod imbalance;
mod loops;
mod markdown;
pub(crate) mod page;
mod remarks;
mod timers;
pub(crate) mod units;

use std::fmt::{self, Write};
use std::io;

use imbalance::Imbalances;
use page::{Emphasis, Page, Streamed};
use timers::{Entry, TimerTable};

use super::findings::flat::Hottest;
use super::findings::loops::UnsteadyLoop;
use super::findings::{Item, Selection, Shown};
use crate::report::{Count, Report, Role, Row, Stats, Tree};
use crate::sys::console::Stream;
use crate::sys::text::fit;

const FOLDED: &str = "Rows under 1% are folded. To see all: min_share=0, or --min-share 0.";

/// A report's tables with a choice of rows and width, made by [`Report::tables`]. The time of
/// hidden rows stays in the table, in rows such as `(3 more)`, so that it still adds up. Rows that
/// are running in a partial report are never hidden.
///
/// ```
/// let report = timeprofile::Report::capture();
/// println!("{}", report.tables().depth(2).min_share(1.0).width(80));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tables<'a> {
    report: &'a Report,
    selection: Selection,
    width: Option<usize>,
}

impl Report {
    /// The tables that `Display` gives, to be adjusted.
    pub fn tables(&self) -> Tables<'_> {
        Tables { report: self, selection: Selection::default(), width: None }
    }

    /// Prints the tables to standard output, as [`Tables::print`] does.
    pub fn print(&self) {
        let _ = self.tables().print();
    }
}

impl Tables<'_> {
    /// Keeps the profiles, kinds and regions whose name contains `text`, in any letter case, with
    /// what is inside and around them.
    pub fn filter(mut self, text: &str) -> Self {
        self.selection.filter = text.to_lowercase();
        self
    }

    /// Keeps this many levels of the tree of regions. The list by self time still covers all levels.
    pub fn depth(mut self, levels: usize) -> Self {
        self.selection.depth = Some(levels);
        self
    }

    /// Keeps the rows whose total, on any rank, is at least this percentage of their table's TOTAL.
    ///
    /// With 0, every row is shown. By default, a tree of more than 40 regions folds those under 1%.
    pub fn min_share(mut self, percent: f64) -> Self {
        self.selection.min_share = Some(percent.max(0.0) / 100.0);
        self
    }

    /// Fits the tables into this many columns, from 40 to 1,000. Long names are shortened, and the
    /// least useful columns are left out. The default is 120, except in [`print`](Self::print).
    pub fn width(self, columns: usize) -> Self {
        Self { width: Some(columns), ..self }
    }

    /// Prints them to standard output, in colour if that is a terminal. The default width is the
    /// variable `COLUMNS`, or else the terminal's.
    pub fn print(&self) -> io::Result<()> {
        Stream::Output.print(self.on(Page::of(Stream::Output)))
    }

    /// The text for a page. It is made while it is written, so it takes little memory.
    pub(crate) fn on(&self, page: Page) -> impl fmt::Display {
        Streamed(move |out| self.write(out, page.with_width(self.width)))
    }

    fn write(&self, out: &mut dyn Write, page: Page) -> fmt::Result {
        let figures = &self.report.figures;
        heading::write(out, page, self.report)?;
        let mut has_rows = self.write_profiles(out, page, &figures.profiles, None)?;
        // Beside a single profile, the global timers would only repeat it.
        let profiles = figures.profiles.rows().iter().filter(|row| row.role == Role::Total).count();
        if profiles != 1 || figures.profiles.total() != figures.global.total() {
            has_rows |= self.write_profiles(out, page, &figures.global, Some("Global timers"))?;
        }
        has_rows |= self.write_regions(out, page)?;
        if !has_rows && !self.selection.filter.is_empty() {
            page.gap(out)?;
            page.paragraph(out, Emphasis::None, "No row is left by the filter.")?;
        }
        remarks::write(out, page, self.report)
    }

    /// Returns whether there were any.
    fn write_profiles(
        &self,
        out: &mut dyn Write,
        page: Page,
        tree: &Tree,
        title: Option<&str>,
    ) -> Result<bool, fmt::Error> {
        let (shown, walk) = (self.selection.apply(self.report, tree), tree.walk());
        let kept = &shown.kept;
        for rows in walk.chunk_by(|_, (_, depth)| *depth > 0).filter(|rows| kept[rows[0].0]) {
            let Row { name, stats: total, .. } = &tree.rows()[rows[0].0];
            let name = &title.map_or_else(|| fit(name, 80), str::to_owned);
            if rows.len() == 1 && total.is_empty() {
                page.gap(out)?;
                page.paragraph(out, Emphasis::None, &format!("{name}: nothing was timed"))?;
                continue;
            }
            let kinds: Vec<_> = rows[1..].iter().map(|&(at, _)| (at, 0)).collect();
            let (report, threads) = (self.report, total.threads);
            let imbalances = Imbalances::new(report, tree, &kinds, &shown, (total.total, threads));
            let (mut entries, notes) =
                (entries(tree, &kinds, &shown, &imbalances), imbalances.notes());
            // Each kind's time is rounded down to nanoseconds, and what that leaves is not worth a row.
            if total.self_time > (rows.len() as u128) * u128::from(total.count.max(1)) {
                entries.push(Entry::rest("unaccounted".to_owned(), 0, total.self_time));
            }
            let mut roles =
                kinds.iter().filter(|(at, _)| kept[*at]).map(|&(at, _)| tree.rows()[at].role);
            if let Some(first) = roles.position(|role| matches!(role, Role::LowerLevel(_))) {
                entries[first].line.rule = Some("lower level");
                let after = entries.get_mut(first + 1 + roles.count());
                after.into_iter().for_each(|rest| rest.line.rule = Some(""));
            }
            TimerTable { report, name, name_header: "kind", entries, total, threads, notes }
                .write(out, page)?;
            imbalances.write_threads(out, page, name, "kind")?;
        }
        Ok(kept.contains(&true))
    }

    /// Returns whether there were any.
    fn write_regions(&self, out: &mut dyn Write, page: Page) -> Result<bool, fmt::Error> {
        let (report, tree) = (self.report, &self.report.figures.regions);
        let (shown, walk) = (self.selection.apply(report, tree), tree.walk());
        if !shown.wanted.contains(&true) && !shown.kept.contains(&true) {
            return Ok(false);
        }
        let total = &Stats { total: tree.total(), ..Stats::default() };
        let threads = report.counts()[Count::RegionThreads];

        let imbalances = Imbalances::new(report, tree, &walk, &shown, (total.total, threads));
        let (entries, mut notes) = (entries(tree, &walk, &shown, &imbalances), imbalances.notes());
        notes.extend(shown.is_folded.then(|| FOLDED.to_owned()));
        let name_header = "region";
        TimerTable { report, name: "Regions", name_header, entries, total, threads, notes }
            .write(out, page)?;
        imbalances.write_threads(out, page, "Regions", name_header)?;
        for unsteady in UnsteadyLoop::all(report, |row| shown.kept[row]) {
            loops::write(out, page, tree, &unsteady)?;
        }

        if walk.iter().any(|&(at, depth)| depth > 0 && shown.wanted[at]) {
            let Hottest { rows, others: (names, time) } = Hottest::of(report, &walk, &shown);
            let others = (names > 0).then(|| Entry::hidden(names, 0, time));
            let entries = rows.iter().map(|row| Entry::timer(row, 0)).chain(others).collect();
            let (name, notes) = ("Regions by self time", Vec::new());
            TimerTable { report, name, name_header, entries, total, threads, notes }
                .write(out, page)?;
        }
        Ok(true)
    }
}

/// The lines for the rows of one table.
fn entries<'t>(
    tree: &'t Tree,
    walk: &[(usize, usize)],
    shown: &Shown,
    imbalances: &Imbalances<'_>,
) -> Vec<Entry<'t>> {
    let mut entries = Vec::new();
    shown.for_each(tree, walk, |item, depth| {
        entries.push(match item {
            Item::Hidden { rows, self_time } => Entry::hidden(rows, depth, self_time),
            Item::Row(at) => {
                let mut entry = Entry::timer(&tree.rows()[at], depth);
                if imbalances.is_worst(at) {
                    entry.line.emphasis = Emphasis::Alert;
                }
                entry
            }
        })
    });
    entries
}

impl fmt::Display for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.on(Page::PLAIN).fmt(f)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tables().fmt(f)
    }
}
