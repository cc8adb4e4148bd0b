//! Reports as people read them.
//!
//! [`Tables`] writes a heading, a table for each profile, the tables of the regions, and remarks. For
//! each table, `findings::Selection` chooses the rows, `group` collects them, `timers` makes the
//! columns, and `grid` fits them to the width and draws them.

#[cfg(any(feature = "enable", feature = "json"))]
mod align;
/// With nothing measured and nothing read, no report has a row, and so prettytable is not built.
#[cfg(not(any(feature = "enable", feature = "json")))]
mod align {
    pub fn align(_: &[(usize, super::layout::Alignment)], _: &[Vec<String>]) -> Vec<String> {
        Vec::new()
    }
}
pub(crate) mod grid;
pub(super) mod group;
pub(super) mod heading;
pub(super) mod imbalance;
pub(crate) mod layout;
pub(super) mod loops;
mod markdown;
mod name_column;
pub(super) mod remarks;
pub mod timers;
pub(crate) mod units;

use std::fmt;
use std::io;

use group::{TimerGroup, select_profiles};
use layout::{Emphasis, TextLayout, TextWriter};

use super::findings::flat::RegionsByName;
use super::findings::loops::UnsteadyLoop;
use super::findings::{Selection, Visibility};
use crate::report::Report;
use crate::sys::console::StandardStream;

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
        StandardStream::Output.print(self.on(TextLayout::of(StandardStream::Output)))
    }

    /// The tables in a layout. The text is made while it is written, so it takes little memory.
    pub(crate) fn on(&self, layout: TextLayout) -> impl fmt::Display {
        layout.with_width(self.width).display(|out| self.write(out))
    }

    fn write(&self, out: &mut TextWriter<'_>) -> fmt::Result {
        out.section(&heading::paragraphs(self.report, out.layout.width))?;
        let profiles = select_profiles(self.report, &self.selection);
        for profile in profiles.iter().flat_map(TimerGroup::profiles) {
            if let Some(remark) = profile.remark_if_empty() {
                out.section(&[(Emphasis::None, remark)])?;
                continue;
            }
            profile.kinds().write(out)?;
            profile.imbalances.write_threads(out, &profile.name, profile.name_header)?;
        }
        let regions = self.selection.apply(self.report, &self.report.measurements.regions);
        let has_profiles = profiles.iter().any(|shown| shown.kept.contains(&true));
        if regions.wanted.contains(&true) || regions.kept.contains(&true) {
            write_regions(out, &regions)?;
        } else if !has_profiles && !self.selection.filter.is_empty() {
            out.section(&[(Emphasis::None, "No row is left by the filter.".to_owned())])?;
        }
        out.section(&remarks::all(self.report))
    }
}

/// Writes the call tree, the loops that were not steady, and the list by self time.
fn write_regions(out: &mut TextWriter<'_>, shown: &Visibility<'_>) -> fmt::Result {
    let regions = TimerGroup::regions(shown);
    let mut table = regions.table(regions.entries());
    table.notes.extend(shown.is_folded.then(|| FOLDED.to_owned()));
    table.write(out)?;
    regions.imbalances.write_threads(out, &regions.name, regions.name_header)?;
    for unsteady in UnsteadyLoop::all(shown) {
        out.section(&loops::paragraphs(shown.tree, &unsteady, out.layout.width))?;
    }
    regions.by_self_time(&RegionsByName::of(shown)).map_or(Ok(()), |table| table.write(out))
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
