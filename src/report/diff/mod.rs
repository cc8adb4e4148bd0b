//! Two reports, row against row: the verdict on each, and which rows caused a change.
//!
//! `comparison.rs` matches the rows up, `rank_test.rs` tells a change from noise, `judgement.rs` applies
//! that and the options in this file to each row, and `output/diff.rs` prints them.

mod judgement;
mod rank_test;
mod row;

pub(crate) use judgement::Change;
use judgement::Judgement;
pub(crate) use rank_test::FEWEST_RUNS;
use rank_test::RankTest;
pub use row::DiffRow;

use super::comparison::{ComparedRow, Comparison};
use super::{Count, Report, Value, collected};
use crate::sys::sort;
use crate::sys::text::fit;

/// The change, in percent, that counts as none if the user gives no bound.
const DEFAULT_TOLERANCE: f64 = 5.0;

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
    /// Only of a whole [`Diff`]: a run is partial or of another program, or no row can be judged.
    Unjudged,
}

/// What changed between two reports. `Display` gives the verdict, and a table with its causes first.
///
/// It judges the wall time, and each row's work: its wall time less the waiting in it. Either report
/// may be merged repeats. With three or more a side, a change must also pass a rank test.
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
    /// The old report and the new.
    pub(crate) comparison: Comparison,
    /// One for each row of `comparison`, with the causes first.
    judgements: Vec<Judgement>,
    /// Why the reports cannot be compared at all, and why there is no verdict with these options.
    mismatch: Option<String>,
    pub(crate) obstacle: Option<String>,
    /// The percentage given to [`Diff::fail_above`].
    pub(crate) bound: Option<f64>,
    /// Rows under this fraction of the run get no verdict.
    min_share: f64,
    only: Vec<String>,
    ignored: Vec<String>,
    pub(crate) shows_all: bool,
    pub(crate) width: Option<usize>,
    /// What the user calls each report.
    pub(crate) names: [String; 2],
    /// Each key of metadata that differs.
    pub(crate) facts: Vec<(String, [Option<Value>; 2])>,
}

impl Diff {
    /// Compares the wall time, the profiles and the regions of two reports.
    pub fn new(old: &Report, new: &Report) -> Self {
        let sides = [old, new];
        let comparison = Comparison::new(&sides, !are_moments_of_one_run(old, new));
        let diff = Self {
            mismatch: mismatch(sides, &comparison),
            obstacle: None,
            comparison,
            judgements: Vec::new(),
            bound: None,
            min_share: 0.01,
            only: Vec::new(),
            ignored: Vec::new(),
            shows_all: false,
            width: None,
            names: ["Old", "new"].map(str::to_owned),
            facts: differing_facts(old, new),
        };
        diff.judged()
    }

    /// Gives the reports names for the heading, such as those of their files.
    pub fn named(self, old: &str, new: &str) -> Self {
        Self { names: [old, new].map(|name| fit(name, 120)), ..self }
    }

    /// Fits the table into this many columns, from 40 to 1,000.
    pub fn width(self, columns: usize) -> Self {
        Self { width: Some(columns), ..self }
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

    /// Prints every row, and not only the causes of a change.
    pub fn show_all(self) -> Self {
        Self { shows_all: true, ..self }
    }

    /// The worst verdict of any row, or [`Verdict::Unjudged`].
    pub fn verdict(&self) -> Verdict {
        let worst = self.rows().filter_map(|row| row.verdict()).max().unwrap_or(Verdict::Same);
        if self.obstacle.is_some() { Verdict::Unjudged } else { worst }
    }

    /// Whether a row is slower past the bound of [`fail_above`](Self::fail_above). What cannot be
    /// judged passes no bound either.
    pub fn has_failed(&self) -> bool {
        self.bound.is_some() && self.verdict() >= Verdict::Slower
    }

    /// The wall time and every row of either report. The causes of a change come first, by how much
    /// their own time changed.
    pub fn rows(&self) -> impl Iterator<Item = DiffRow<'_>> {
        self.judgements.iter().map(|judgement| DiffRow { diff: self, judgement })
    }

    /// The change, in percent, up to which a row counts as the same.
    pub(crate) fn tolerance(&self) -> f64 {
        self.bound.unwrap_or(DEFAULT_TOLERANCE)
    }

    fn matches(&self, row: &ComparedRow, texts: &[String]) -> bool {
        texts.iter().any(|text| self.comparison.label(row.id).to_lowercase().contains(text))
    }

    fn is_chosen(&self, row: &ComparedRow) -> bool {
        (self.only.is_empty() || self.matches(row, &self.only)) && !self.matches(row, &self.ignored)
    }

    /// The number of rows that the test allows for. Small ones are among them: if it depended on
    /// the times, a slower run could make the test stricter.
    fn tested_rows(&self) -> usize {
        self.comparison
            .rows
            .iter()
            .filter(|row| row.is_on_all_sides() && self.is_chosen(row))
            .count()
    }

    fn test(&self, bound: f64) -> RankTest {
        let runs = [0, 1].map(|side| self.comparison.sides[side].runs);
        RankTest::new(bound / 100.0, runs, self.tested_rows())
    }

    /// Gives each row its verdict, which is done again whenever an option changes.
    fn judged(mut self) -> Self {
        let rows = &self.comparison.rows;
        let is_matched = |text: &String| {
            rows.iter()
                .any(|row| row.is_on_all_sides() && self.matches(row, std::slice::from_ref(text)))
        };
        let unmatched = self.only.iter().find(|text| !is_matched(text));
        let unmatched =
            unmatched.map(|text| format!("no row of both reports matches \"{}\"", fit(text, 60)));
        self.obstacle = self.mismatch.clone().or(unmatched);
        self.judgements = judgement::judge_all(&self);
        if !rows.is_empty() && self.rows().all(|row| row.verdict().is_none()) {
            let reason = "each row is new, gone, under --min-share or not chosen";
            self.obstacle.get_or_insert(reason.to_owned());
        }
        self
    }
}

/// Why no verdict on these reports would mean anything, if there is a reason.
fn mismatch(reports: [&Report; 2], comparison: &Comparison) -> Option<String> {
    for (report, side) in reports.into_iter().zip(["old", "new"]) {
        let mut runs = report.each_run.iter().map(|run| &run.identity);
        if report.is_partial {
            return Some(format!("the {side} run had not finished"));
        } else if let Some(unlike) =
            runs.next().and_then(|first| runs.find_map(|run| first.unlike(run)))
        {
            return Some(format!("the {side} report mixes runs of {unlike}"));
        }
    }
    let rows = || comparison.rows.iter().filter(|row| row.id.section().is_some());
    let [old, new] =
        [0, 1].map(|side| rows().filter(|row| row.times[side].stats.is_some()).count());
    if old > 0 && new == 0 {
        return Some("the new report has no rows".to_owned());
    }
    // Two builds of one program often have different names, so the rows must differ as well.
    let shares_rows = 2 * rows().filter(|row| row.is_on_all_sides()).count() >= old.max(new);
    let [old, new] =
        reports.map(|it| Some(fit(&it.collected.get(collected::EXECUTABLE)?.to_string(), 60)));
    let (old, new) = old.zip(new).filter(|(old, new)| old != new && !shares_rows)?;
    Some(format!("{old} and {new} are different programs"))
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
