//! Reports as people read them.
//!
//! [`Tables`] writes the summary, a table for each profile, the tables of the regions, and remarks.
//! For each table, `findings::Selection` chooses the rows, `group` collects them, `columns` makes the
//! columns, and `grid` fits them to the width and writes them.

pub(super) mod columns;
#[cfg(any(feature = "enable", feature = "json"))]
mod draw;
/// With nothing measured and nothing read, no report has a row, and so prettytable is not built.
#[cfg(not(any(feature = "enable", feature = "json")))]
mod draw {
    pub fn lines(_: &[(String, bool)], _: &[Vec<String>]) -> Vec<String> {
        Vec::new()
    }
}
pub(crate) mod grid;
pub(super) mod group;
pub(crate) mod layout;
mod loops;
mod markdown;
mod name_column;
pub(super) mod remarks;
pub(super) mod summary;
pub(super) mod timers;
pub(crate) mod units;

use std::fmt;
use std::io;

use grid::Grid;
use group::{BY_NAME, TimerGroup, select_profiles};
use layout::{Emphasis, TextLayout, TextWriter};

use super::findings::flat::RegionsByName;
use super::findings::loops::outermost;
use super::findings::{Selection, Visibility};
use super::names::paths;
use crate::report::Report;

const FOLDED: &str =
    "Recursion and rows under 1% are folded. To see all: min_share=0, or --min-share 0.";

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

    /// Shows what is otherwise left out: every row and column, the global timers, the list by name,
    /// and the turns of each loop. Unless a [`width`](Self::width) is given, nothing is cut to fit.
    pub fn show_all(mut self) -> Self {
        self.selection.shows_all = true;
        self.width = self.width.or(Some(usize::MAX));
        self
    }

    /// Keeps this many levels of the tree of regions. The list by name still covers all levels.
    pub fn depth(mut self, levels: usize) -> Self {
        self.selection.depth = Some(levels);
        self
    }

    /// Keeps the rows whose wall time, on any rank, is at least this percentage of their table's TOTAL.
    ///
    /// With 0, every row is shown. By default, a tree of more than 20 regions folds those under 1%,
    /// and recursion.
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
        layout::print(&|out| self.write(out))
    }

    /// The tables in a layout. The text is made while it is written, so it takes little memory.
    pub(crate) fn on(&self, layout: TextLayout) -> impl fmt::Display {
        layout.display(|out| self.write(out))
    }

    fn write(&self, out: &mut TextWriter<'_>) -> fmt::Result {
        let choice = columns::Choice::new(self.report, self.selection.shows_all);
        // A parallel run has more to say, in no more lines.
        out.layout =
            TextLayout { is_compact: !choice.is_serial, ..out.layout.with_width(self.width) };
        summary::write(self.report, out)?;
        let mut tables = TableWriter { out, choice, told: Vec::new() };
        let profiles = select_profiles(self.report, &self.selection);
        for profile in profiles.iter().flat_map(TimerGroup::profiles) {
            match profile.remark_if_empty() {
                Some(remark) => tables.out.section(&[(Emphasis::None, remark)])?,
                None => tables.write(profile.grid(&profile.lines(), choice))?,
            }
        }
        let regions = self.selection.apply(self.report, &self.report.measurements.regions);
        let has_profiles = profiles.iter().any(|shown| shown.kept.contains(&true));
        if regions.wanted.contains(&true) || regions.kept.contains(&true) {
            let is_only_news = self.selection.depth.is_none() && !self.selection.shows_all;
            tables.write_regions(&regions, is_only_news)?;
        } else if !has_profiles && !self.selection.filter.is_empty() {
            tables.out.section(&[(Emphasis::None, "No row is left by the filter.".to_owned())])?;
        }
        tables.out.section(&remarks::all(self.report))
    }
}

/// Writes the tables of one report, and explains each mark only once.
struct TableWriter<'a, 'b> {
    out: &'a mut TextWriter<'b>,
    choice: columns::Choice,
    /// The notes so far.
    told: Vec<String>,
}

impl TableWriter<'_, '_> {
    fn write(&mut self, mut grid: Grid<'_>) -> fmt::Result {
        grid.notes.retain(|note| !self.told.contains(note));
        self.told.extend_from_slice(&grid.notes);
        self.out.gap()?;
        grid.write(self.out)
    }

    fn write_regions(
        &mut self,
        shown @ Visibility { tree, .. }: &Visibility<'_>,
        is_only_news: bool,
    ) -> fmt::Result {
        let regions = TimerGroup::regions(shown);
        self.write(regions.grid(&regions.lines(), self.choice))?;
        self.out.notes(shown.is_folded.then(|| FOLDED.to_owned()).as_slice())?;
        // A finding's `label` would be shorter, but it takes a pass over the tree for each loop.
        let paths = std::cell::LazyCell::new(|| paths(tree));
        for (turns, steps) in outermost(shown.report).filter(|_| self.choice.shows_all) {
            if let Some(row) = tree.rows()[turns].parent.filter(|&row| shown.kept[row]) {
                self.out.section(&loops::paragraphs(&paths[row], steps, self.out.layout.width))?;
            }
        }
        let list = RegionsByName::of(shown, is_only_news);
        let Some(lines) = regions.by_name(&list) else { return Ok(()) };
        self.write(Grid { title: BY_NAME.into(), ..regions.grid(&lines, self.choice) })
    }
}

impl fmt::Display for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.on(TextLayout::PLAIN).fmt(f)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tables().fmt(f)
    }
}
