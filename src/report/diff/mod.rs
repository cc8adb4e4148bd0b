//! Two reports, row against row, and the verdict on each.
//!
//! A row is slower if its mean time grew past the bound, and, where there are runs enough to test
//! it, by more than their scatter explains. `comparison.rs` matches the rows up, this file judges
//! them, and `output/diff.rs` prints them.

mod row;
mod welch;

pub use row::DiffRow;
use welch::Sample;

use super::comparison::{ComparedRow, Comparison, RowId, ThreadFallback};
use super::repeats::MAX_REPEATS;
use super::{Count, Report, Value, collected};
use crate::sys::sort;
use crate::sys::text::fit;

/// With fewer runs on a side, their scatter is unknown, and only the bound decides.
pub(crate) const FEWEST_RUNS: usize = 3;
/// The significance level for each direction. Together they make a two-sided test at 5%.
const LEVEL: f64 = 0.025;
/// The change, in percent, that counts as none if the user gives no bound.
const DEFAULT_TOLERANCE: f64 = 5.0;
/// A change of fewer nanoseconds than this never counts.
const SMALLEST_CHANGE: f64 = 1e6;
const NOTHING_JUDGED: &str =
    "nothing was judged, as each row is new, gone, under --min-share or not chosen";

/// These facts differ between any two runs, so a comparison does not list them.
const ALWAYS_DIFFERENT: [&str; 8] = [
    collected::ENDED,
    collected::STARTED,
    collected::JOB_ID,
    collected::WALL,
    collected::USER,
    collected::SYSTEM,
    collected::TIMER_COST,
    collected::PEAK_MEMORY,
];

/// How the new runs compare with the old, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Within the bound, and the scatter of the runs hides no slowdown past it.
    Same,
    /// Faster, past the bound and the scatter of the runs.
    Faster,
    /// The runs scatter too much to tell.
    #[strum(serialize = "too noisy")]
    TooNoisy,
    /// Slower, past the bound and the scatter of the runs.
    Slower,
}

/// What changed between two reports. `Display` gives a table, with the largest change first.
///
/// It compares the wall time, and each row's total on its slowest rank and thread. Either report may
/// be merged repeats. With three or more a side, a change must also pass Welch's t-test, with Holm's
/// correction for the number of rows.
///
/// ```
/// use timeprofile::{Diff, Report};
///
/// let (old, new) = (Report::capture(), Report::capture());
/// let diff = Diff::new(&old, &new).fail_above(10.0).ignore("checkpoint");
/// assert!(!diff.has_failed(), "{diff}");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Diff {
    /// The old report and the new, with the largest change first.
    pub(crate) comparison: Comparison,
    /// One for each row of `comparison`.
    judgements: Vec<Judgement>,
    /// The percentage given to [`Diff::fail_above`].
    pub(crate) bound: Option<f64>,
    /// Rows under this fraction of the run get no verdict.
    min_share: f64,
    only: Vec<String>,
    ignored: Vec<String>,
    pub(crate) shows_all: bool,
    pub(crate) is_partial: [bool; 2],
    /// The runs in each report, of which some may not have kept their own times.
    pub(crate) repeats: [u64; 2],
    /// Each key of metadata that differs.
    pub(crate) facts: Vec<(String, [Option<Value>; 2])>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Judgement {
    /// Whether the options choose the row, and it is large enough to be judged.
    counts: bool,
    verdict: Option<Verdict>,
}

impl Diff {
    /// Compares the wall time, the profiles and the regions of two reports.
    pub fn new(old: &Report, new: &Report) -> Self {
        let mut comparison = Comparison::new(&[old, new], ThreadFallback::SumOfThreads);
        if are_moments_of_one_run(old, new) {
            comparison.rows.retain(|compared| compared.id != RowId::Wall);
        }
        let change = |compared: &ComparedRow| (compared.time(1) - compared.time(0)).abs() as u128;
        sort::by_key(&mut comparison.rows, |compared| std::cmp::Reverse(change(compared)));
        let diff = Self {
            comparison,
            judgements: Vec::new(),
            bound: None,
            min_share: 0.01,
            only: Vec::new(),
            ignored: Vec::new(),
            shows_all: false,
            is_partial: [old.is_partial, new.is_partial],
            repeats: [old.repeats(), new.repeats()],
            facts: differing_facts(old, new),
        };
        diff.judged()
    }

    /// Sets the bound of the verdicts, which is otherwise 5%, and makes a slower row a failure.
    ///
    /// Rows that are new or gone, under 1% of the run, or slower by less than 1 ms never fail.
    pub fn fail_above(self, percent: f64) -> Self {
        Self { bound: Some(percent.max(0.0)), ..self }.judged()
    }

    /// Counts only the rows that are at least this percentage of the run, in place of 1.
    pub fn min_share(self, percent: f64) -> Self {
        Self { min_share: percent.max(0.0) / 100.0, ..self }.judged()
    }

    /// Counts only the rows whose path contains `text`, or that of another call, in any letter case.
    /// Paths read `cg.compute`, `solve > smooth` and `(wall time)`.
    pub fn only(mut self, text: &str) -> Self {
        self.only.push(text.to_lowercase());
        self.judged()
    }

    /// Does not count the rows whose path contains `text`. Their time is still in those around them.
    pub fn ignore(mut self, text: &str) -> Self {
        self.ignored.push(text.to_lowercase());
        self.judged()
    }

    /// Prints every row, and not only those that count and have changed.
    pub fn show_all(self) -> Self {
        Self { shows_all: true, ..self }
    }

    /// The worst verdict of any row.
    pub fn verdict(&self) -> Verdict {
        self.rows().filter_map(|row| row.verdict()).max().unwrap_or(Verdict::Same)
    }

    /// Whether a row is slower past the bound of [`fail_above`](Self::fail_above). No bound is passed
    /// if the new report is partial or has lost all its rows, if [`only`](Self::only) finds none, or
    /// if no row has a verdict.
    pub fn has_failed(&self) -> bool {
        self.bound.is_some() && (self.cannot_judge().is_some() || self.verdict() == Verdict::Slower)
    }

    /// The wall time and every row of either report, with the largest change first.
    pub fn rows(&self) -> impl Iterator<Item = DiffRow<'_>> {
        (0..self.judgements.len()).map(|at| DiffRow::new(self, at))
    }

    /// The change, in percent, up to which a row counts as the same.
    pub(crate) fn tolerance(&self) -> f64 {
        self.bound.unwrap_or(DEFAULT_TOLERANCE)
    }

    /// The reason why the comparison fails whatever the bound is, if there is one.
    pub(crate) fn cannot_judge(&self) -> Option<String> {
        let rows = || self.comparison.rows.iter();
        let has_rows =
            |side: usize| rows().any(|row| row.id.section().is_some() && row.times[side].is_some());
        let in_both = || rows().filter(|row| row.times.iter().all(Option::is_some));
        let unmatched = self.only.iter().find(|text| !in_both().any(|row| self.matches(row, text)));
        let reason = if self.is_partial[1] {
            "the new report is partial"
        } else if has_rows(0) && !has_rows(1) {
            "the new report has no rows"
        } else if let Some(text) = unmatched {
            &format!("no row of both reports matches \"{}\"", fit(text, 60))
        } else {
            let is_unjudged = rows().len() > 0 && self.judged_rows() == 0;
            return is_unjudged.then(|| NOTHING_JUDGED.to_owned());
        };
        Some(format!("{reason}, so it cannot be judged"))
    }

    /// The number of rows that have a verdict.
    fn judged_rows(&self) -> usize {
        self.judgements.iter().filter(|row| row.verdict.is_some()).count()
    }

    fn matches(&self, compared: &ComparedRow, text: &str) -> bool {
        self.comparison.label(compared.id).to_lowercase().contains(text)
    }

    /// Gives each row its verdict. The verdicts depend on each other through Holm's correction, so all
    /// are made again whenever an option changes.
    fn judged(mut self) -> Self {
        let smallest = self.min_share * self.comparison.whole(0).max(self.comparison.whole(1));
        let counts = |compared: &ComparedRow| {
            let has = |texts: &[String]| texts.iter().any(|text| self.matches(compared, text));
            compared.time(0).max(compared.time(1)) >= smallest
                && (self.only.is_empty() || has(&self.only))
                && !has(&self.ignored)
        };
        let rows = || self.comparison.rows.iter();
        let chances = rows().filter(|row| counts(row)).filter_map(|row| self.test(row)?.chance());
        let significant = welch::holm(chances.collect(), LEVEL);
        let judge = |row: &ComparedRow| {
            let counts = counts(row);
            let test = self.test(row).filter(|_| counts);
            Judgement { counts, verdict: test.map(|test| test.verdict(significant)) }
        };
        self.judgements = rows().map(judge).collect();
        self
    }

    fn test(&self, compared: &ComparedRow) -> Option<TwoSampleTest> {
        let [old, new] = [0, 1].map(|side| Some(Sample::of(&compared.times[side].as_ref()?.runs)));
        Some(TwoSampleTest { samples: [old?, new?], percent: self.tolerance() })
    }

    /// The fewest runs a side that would give a verdict, if they went on as they are.
    fn runs_to_settle(&self, compared: &ComparedRow) -> Option<usize> {
        let test = self.test(compared)?;
        let level = LEVEL / self.judged_rows() as f64;
        let fewest = test.samples.iter().map(|sample| sample.size as usize).min()?;
        let more: Vec<_> = (fewest + 1..=MAX_REPEATS).collect();
        let is_noisy = |&runs: &usize| {
            let samples = test.samples.map(|old| Sample { size: old.size.max(runs as f64), ..old });
            TwoSampleTest { samples, ..test }.verdict(Some(level)) == Verdict::TooNoisy
        };
        more.get(more.partition_point(is_noisy)).copied()
    }
}

/// One row's old and new runs, and the bound.
#[derive(Clone, Copy)]
struct TwoSampleTest {
    samples: [Sample; 2],
    percent: f64,
}

impl TwoSampleTest {
    fn change(&self) -> f64 {
        self.samples[1].mean - self.samples[0].mean
    }

    /// The p-value: the chance that scatter alone made so large a change in this direction. `None`
    /// if there are too few runs to say.
    fn chance(&self) -> Option<f64> {
        let has_runs = self.samples.iter().all(|sample| sample.size >= FEWEST_RUNS as f64);
        has_runs.then(|| welch::chance_of(self.change().abs(), self.samples))
    }

    /// Chances up to `significant` are taken as real.
    fn verdict(&self, significant: Option<f64>) -> Verdict {
        let (change, chance) = (self.change(), self.chance());
        let allowed = self.samples[0].mean * self.percent / 100.0;
        let is_past = change.abs() > allowed && change.abs() >= SMALLEST_CHANGE;
        let is_real = chance.is_none_or(|chance| significant.is_some_and(|most| chance <= most));
        let may_hide_slowdown = || {
            let room = allowed.max(SMALLEST_CHANGE) - change;
            chance.is_some() && welch::chance_of(room, self.samples) > LEVEL
        };
        let scatters = self.samples.iter().any(|sample| sample.variance > 0.0);
        match (is_past, is_real) {
            (true, true) if change > 0.0 => Verdict::Slower,
            (true, true) => Verdict::Faster,
            (true, false) => Verdict::TooNoisy,
            (false, _) if scatters && may_hide_slowdown() => Verdict::TooNoisy,
            (false, _) => Verdict::Same,
        }
    }
}

/// Whether both were captured in one run. The later then has the longer wall time whatever the program
/// did, so wall times are not compared.
fn are_moments_of_one_run(old: &Report, new: &Report) -> bool {
    old.sources.iter().len() == 1
        && old.sources == new.sources
        && old.counts()[Count::Resets] == new.counts()[Count::Resets]
        && old.collected.get(collected::WALL) != new.collected.get(collected::WALL)
}

/// The keys of the metadata, and then of the collected facts, whose values differ.
fn differing_facts(old: &Report, new: &Report) -> Vec<(String, [Option<Value>; 2])> {
    let mut facts = Vec::new();
    for is_collected in [false, true] {
        let [old_set, new_set] =
            [old, new].map(|it| if is_collected { &it.collected } else { &it.metadata });
        let mut keys: Vec<&str> = old_set.keys().chain(new_set.keys()).map(|key| &**key).collect();
        keys.retain(|key| !(is_collected && ALWAYS_DIFFERENT.contains(key)));
        sort::ascending(&mut keys);
        keys.dedup();
        for key in keys {
            let values = [(old, old_set), (new, new_set)].map(|(report, set)| {
                // Merging adds the threads of all runs up.
                let threads =
                    report.per_repeat(key).filter(|_| is_collected && key == collected::THREADS);
                threads.map(|threads| threads.round().into()).or(set.get(key).cloned())
            });
            facts.extend((values[0] != values[1]).then(|| (key.to_owned(), values)));
        }
    }
    facts
}
