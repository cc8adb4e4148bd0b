//! One row of a comparison.

use std::time::Duration;

use super::{Change, Diff, Judgement, Verdict};
use crate::report::Section;
use crate::report::comparison::{ComparedRow, RowId, mean};
use crate::report::repeats::MAX_REPEATS;

/// One timer of two reports, from [`Diff::rows`].
#[derive(Clone, Copy, Debug)]
pub struct DiffRow<'a> {
    pub(super) diff: &'a Diff,
    pub(super) judgement: &'a Judgement,
}

impl<'a> DiffRow<'a> {
    pub(crate) fn compared(&self) -> &'a ComparedRow {
        &self.diff.comparison.rows[self.judgement.row]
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

    /// Its old wall time, as the mean of the runs. In a job it is that of the mean rank, or the work
    /// of the slowest if that is more. `None` if it is new.
    pub fn old_time(&self) -> Option<Duration> {
        self.compared().duration(0)
    }

    /// The same of the new runs. `None` if it is gone.
    pub fn new_time(&self) -> Option<Duration> {
        self.compared().duration(1)
    }

    /// The change in percent of the old time, if both reports have the row.
    pub fn percent(&self) -> Option<f64> {
        let [old, new] = [0, 1].map(|side| self.compared().time(side));
        self.compared().is_on_all_sides().then(|| 100.0 * (new - old) / old.max(1.0))
    }

    /// The standard deviation of its work in a side's runs, in percent of their mean, on the side
    /// where that is larger. `None` unless one has several.
    pub fn scatter(&self) -> Option<f64> {
        let scatter = |runs: &[f64]| {
            let mean = mean(runs);
            let squares: f64 = runs.iter().map(|time| (time - mean).powi(2)).sum();
            100.0 * (squares / (runs.len() - 1) as f64).sqrt() / mean.max(1.0)
        };
        let sides = self
            .compared()
            .times
            .iter()
            .filter(|times| times.stats.is_some() && times.work.len() > 1);
        sides.map(|times| scatter(&times.work)).reduce(f64::max)
    }

    /// The verdict on its work. `None` if it is new or gone, too small, not among the chosen rows, or
    /// may be waiting that was not measured, and if the reports cannot be judged.
    pub fn verdict(&self) -> Option<Verdict> {
        self.judgement.verdict
    }

    /// If it is too noisy to tell, about how many runs a side would settle it. `None` also if 100
    /// would not.
    pub fn runs_to_settle(&self) -> Option<usize> {
        self.verdict().filter(|&verdict| verdict == Verdict::TooNoisy)?;
        let (test, rows) = (self.diff.test(self.diff.tolerance()), self.diff.tested_rows());
        let [old, new] = [0, 1].map(|side| &self.compared().times[side].work);
        let more: Vec<_> = (old.len().min(new.len()) + 1..=MAX_REPEATS).collect();
        more.get(more.partition_point(|&runs| !test.is_settled_by(runs, rows, old, new))).copied()
    }

    pub(crate) fn change(&self) -> Option<Change> {
        self.judgement.change
    }

    /// Whether a table shows it.
    pub(crate) fn is_shown(&self) -> bool {
        self.diff.shows_all || self.compared().id == RowId::Wall || self.change().is_some()
    }
}
