//! Listing a report's rows, for a program that does not know their names.

use super::{Report, Role, Stats, TOTAL, Tree};

/// Which of a report's tables a row is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Section {
    /// A profile's TOTAL, or one of its kinds.
    Profiles,
    /// A global timer.
    Global,
    /// A region.
    Regions,
}

impl Section {
    /// In the order of `Measurements::trees`.
    pub(crate) const ALL: [Self; 3] = [Self::Profiles, Self::Global, Self::Regions];
}

/// One timer of a report, from [`Report::rows`].
#[derive(Clone, Copy, Debug)]
pub struct ReportRow<'a> {
    section: Section,
    tree: &'a Tree,
    at: usize,
}

impl Report {
    /// The profiles, the global timers and the regions, in the order of the tables: a parent comes
    /// before its children.
    ///
    /// ```
    /// for row in timeprofile::Report::capture().rows() {
    ///     println!("{}: {:?}", row.path().join(" > "), row.stats().self_time());
    /// }
    /// ```
    pub fn rows(&self) -> impl Iterator<Item = ReportRow<'_>> {
        Section::ALL.into_iter().zip(self.measurements.trees()).flat_map(|(section, tree)| {
            tree.walk().into_iter().map(move |(at, _)| ReportRow::new(section, tree, at))
        })
    }
}

impl<'a> ReportRow<'a> {
    pub(crate) fn new(section: Section, tree: &'a Tree, at: usize) -> Self {
        Self { section, tree, at }
    }

    /// The table that it is in.
    pub fn section(&self) -> Section {
        self.section
    }

    /// The region's name or the kind's label, which may be `"total"`.
    pub fn name(&self) -> &'a str {
        let row = &self.tree.rows()[self.at];
        if row.role == Role::Total { TOTAL } else { &row.name }
    }

    /// What finds it again: the arguments of [`Report::profile`], the one of [`Report::global`], or
    /// the path for [`Report::region`].
    pub fn path(&self) -> Vec<&'a str> {
        let rows = self.tree.rows();
        let upwards = std::iter::successors(Some(&rows[self.at]), |row| Some(&rows[row.parent?]));
        let mut path: Vec<_> = upwards.map(|row| &*row.name).collect();
        path.reverse();
        match self.section {
            Section::Profiles => vec![path[0], self.name()],
            Section::Global => vec![self.name()],
            Section::Regions => path,
        }
    }

    /// Its figures.
    pub fn stats(&self) -> Stats {
        self.tree.rows()[self.at].stats
    }
}
