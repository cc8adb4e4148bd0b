//! Two reports, row against row: the verdict on each, and which rows caused a change.
//!
//! `comparison.rs` matches the rows up, `rank_test.rs` tells a change from noise, this file decides
//! which rows count, and `output/diff.rs` prints them.

mod rank_test;
mod row;

pub(crate) use rank_test::FEWEST_RUNS;
use rank_test::{RankTest, direction};
pub use row::DiffRow;

use super::comparison::{ComparedRow, Comparison, RowId, mean};
use super::{Count, Report, Stats, Value, collected};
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

#[derive(Clone, Copy, Debug)]
struct Judgement {
    /// The index of its row in the comparison.
    row: usize,
    verdict: Option<Verdict>,
    /// `None` if a table leaves it out.
    change: Option<Change>,
}

/// Why a row is shown. A table has them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    /// Its work changed, and the rows inside it do not explain that.
    Work,
    /// It is slower while the wall time improved, and may be waiting that was not measured.
    MayBeWaiting,
    /// Only its waiting changed.
    Waiting,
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
        let (comparison, test) = (&self.comparison, self.test(self.tolerance()));
        let in_both = || comparison.rows.iter().filter(|row| row.is_on_all_sides());
        let is_unmatched =
            |text: &&String| !in_both().any(|row| self.matches(row, std::slice::from_ref(text)));
        let unmatched = self.only.iter().find(is_unmatched);
        let unmatched =
            unmatched.map(|text| format!("no row of both reports matches \"{}\"", fit(text, 60)));
        let obstacle = self.mismatch.clone().or(unmatched);

        // Ranks that became faster wait longer for the others, and that may look like work.
        let is_faster = |wall: &ComparedRow| {
            self.test(0.0).verdict(&wall.times[0].work, &wall.times[1].work) == Verdict::Faster
        };
        let excuses = comparison.sides.iter().any(|side| side.hides_waiting)
            && self.only.is_empty()
            && comparison.rows.first().is_some_and(|row| row.id == RowId::Wall && is_faster(row));
        // It is a share of the old run, so that a slower new one does not make a row too small.
        let smallest = self.min_share * comparison.whole(0);
        let judge = |(at, row): (usize, &ComparedRow)| {
            let [old, new] = [&row.times[0], &row.times[1]];
            let counts = mean(&old.work).max(row.time(1)) >= smallest && self.is_chosen(row);
            let is_past = |[old, new]: [f64; 2]| {
                (new - old).abs() >= smallest && direction(old, new, test.bound) != Verdict::Same
            };
            // Beside an old report its time is compared whole, but the other may know that it waits.
            let only_waits =
                |stats: Stats| stats.work == Some(0) && stats.waiting >= Some(stats.total.max(1));
            let is_wait = [old, new].iter().any(|times| times.stats.is_some_and(only_waits));
            let verdict = if is_wait && !comparison.has_walls {
                Verdict::Same
            } else {
                test.verdict(&old.work, &new.work)
            };
            let has_own_change = is_past([row.own(0), row.own(1)])
                && row.id != RowId::Wall
                && matches!(test.verdict(&old.own, &new.own), Verdict::Slower | Verdict::Faster);
            let waiting = [0, 1].map(|side| comparison.mean(row, side, Stats::waiting_wall));
            let change = match verdict {
                _ if !counts => None,
                _ if !row.is_on_all_sides() => Some(Change::Work),
                Verdict::Slower if excuses => Some(Change::MayBeWaiting),
                Verdict::Same if is_wait || !has_own_change => {
                    is_past(waiting).then_some(Change::Waiting)
                }
                _ => Some(Change::Work),
            };
            let is_judged = counts
                && row.is_on_all_sides()
                && obstacle.is_none()
                && change != Some(Change::MayBeWaiting);
            (Judgement { row: at, verdict: is_judged.then_some(verdict), change }, has_own_change)
        };
        let (mut judgements, has_own_change): (Vec<_>, Vec<_>) =
            comparison.rows.iter().enumerate().map(judge).unzip();
        keep_causes(&comparison.rows, &mut judgements, &has_own_change);
        sort::by_key(&mut judgements, |it| {
            let row = &comparison.rows[it.row];
            let own_change = (row.own(1) - row.own(0)).abs() as u128;
            (it.change.is_none(), it.change, std::cmp::Reverse(own_change))
        });
        let is_blind = !judgements.is_empty() && judgements.iter().all(|it| it.verdict.is_none());
        let blindness = "each row is new, gone, under --min-share or not chosen";
        self.obstacle = obstacle.or(is_blind.then(|| blindness.to_owned()));
        Self { judgements, ..self }
    }
}

/// Takes the change away from each row that only passes one on: its own time is the same, and the rows
/// inside it explain at least half. Beside a slower row, those that are too noisy are left out as well.
fn keep_causes(rows: &[ComparedRow], judgements: &mut [Judgement], has_own_change: &[bool]) {
    let is_slower = judgements.iter().any(|it| it.verdict == Some(Verdict::Slower));
    // For each row, how much the rows in it that changed became faster, and how much slower.
    let mut explained = vec![[0.0f64; 2]; rows.len()];
    for (at, (row, judgement)) in rows.iter().zip(judgements).enumerate().rev() {
        let change = mean(&row.times[1].work) - mean(&row.times[0].work);
        if is_slower && judgement.verdict == Some(Verdict::TooNoisy) && !has_own_change[at] {
            judgement.change = None;
        } else if matches!(judgement.change, Some(Change::Work | Change::MayBeWaiting)) {
            let inside = &mut explained[at][usize::from(change > 0.0)];
            let is_passed_on = !has_own_change[at] && *inside >= change.abs() / 2.0;
            judgement.change = judgement.change.filter(|_| !is_passed_on);
            *inside = change.abs();
        }
        match row.parent {
            Some(parent) => {
                explained[parent] = [0, 1].map(|way| explained[parent][way] + explained[at][way])
            }
            // Both tables tell of the same wall time, so the one that explains more of it counts.
            None if rows[0].id == RowId::Wall => {
                explained[0] = [0, 1].map(|way| explained[0][way].max(explained[at][way]))
            }
            None => {}
        }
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
