//! One row of a comparison.

use std::time::Duration;

use super::welch::Sample;
use super::{Diff, Verdict};
use crate::report::comparison::{ComparedRow, RowTimes};
use crate::report::{Section, duration};

/// One timer of two reports, from [`Diff::rows`].
#[derive(Clone, Copy, Debug)]
pub struct DiffRow<'a> {
    diff: &'a Diff,
    at: usize,
}

impl<'a> DiffRow<'a> {
    pub(super) fn new(diff: &'a Diff, at: usize) -> Self {
        Self { diff, at }
    }

    pub(crate) fn compared(&self) -> &'a ComparedRow {
        &self.diff.comparison.rows[self.at]
    }

    /// 0 is the old report, and 1 the new.
    pub(crate) fn side(&self, side: usize) -> Option<&'a RowTimes> {
        self.compared().times[side].as_ref()
    }

    /// Its table. `None` for `(wall time)`, `(all profiles)` and `(all regions)`.
    pub fn section(&self) -> Option<Section> {
        self.compared().id.section()
    }

    /// The last part of its [`path`](Self::path).
    pub fn name(&self) -> &'a str {
        self.path().pop().unwrap_or_default()
    }

    /// As [`ReportRow::path`](crate::ReportRow::path).
    pub fn path(&self) -> Vec<&'a str> {
        self.diff.comparison.path(self.compared().id)
    }

    /// The old total on the slowest rank and thread, as the mean of the runs. `None` if it is new.
    pub fn old_time(&self) -> Option<Duration> {
        self.side(0).map(|times| duration(times.time() as u128))
    }

    /// The same of the new runs. `None` if it is gone.
    pub fn new_time(&self) -> Option<Duration> {
        self.side(1).map(|times| duration(times.time() as u128))
    }

    /// The change in percent of the old time, if both reports have the row.
    pub fn percent(&self) -> Option<f64> {
        let (old, new) = (self.side(0)?.time(), self.side(1)?.time());
        Some(100.0 * (new - old) / old.max(1.0))
    }

    /// The standard deviation of a side's runs in percent of their mean, on the side where that is
    /// larger. `None` unless one has several.
    pub fn scatter(&self) -> Option<f64> {
        let sides = self.compared().times.iter().flatten().filter(|times| times.runs.len() > 1);
        let samples = sides.map(|times| Sample::of(&times.runs));
        samples.map(|runs| 100.0 * runs.variance.sqrt() / runs.mean.max(1.0)).reduce(f64::max)
    }

    /// `None` if it is new or gone, too small, or not among the chosen rows.
    pub fn verdict(&self) -> Option<Verdict> {
        self.diff.judgements[self.at].verdict
    }

    /// If it is too noisy to tell, about how many runs a side would settle it. `None` also if 100
    /// would not.
    pub fn runs_to_settle(&self) -> Option<usize> {
        self.verdict().filter(|&verdict| verdict == Verdict::TooNoisy)?;
        self.diff.runs_to_settle(self.compared())
    }

    /// Whether a table shows it.
    pub(crate) fn is_shown(&self) -> bool {
        let counts = self.diff.judgements[self.at].counts;
        let is_wall = self.compared().id == crate::report::comparison::RowId::Wall;
        self.diff.shows_all || is_wall || (counts && self.verdict() != Some(Verdict::Same))
    }
}
