//! Two reports, row against row.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::{fmt, io};

use crate::output::names::paths;
use crate::output::table::grid::{Column, Grid, Line};
use crate::output::table::page::{Emphasis, Page, Streamed};
use crate::output::table::units;
use crate::report::{Report, collected};
use crate::report::{Role, Stats, Tree};
use crate::sys::console::Stream;
use crate::sys::text::fit;

/// A row fails no check unless it is this part of the run, and slower by this many nanoseconds.
const SMALLEST_SHARE: u128 = 100;
const SMALLEST_SLOWDOWN: u128 = 1_000_000;

/// These differ between any two runs.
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

/// What changed between two reports. `Display` gives a table, with the largest change first.
///
/// Rows are lined up by name and compared by total time, as the mean of a report's processes.
///
/// ```
/// use timeprofile::{Diff, Report};
///
/// let (old, new) = (Report::capture(), Report::capture());
/// let diff = Diff::new(&old, &new).fail_above(10.0);
/// assert!(!diff.has_failed(), "{diff}");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Diff {
    changes: Vec<Change>,
    notes: Vec<String>,
    /// The longest profile or tree of regions, in either report.
    whole: u128,
    bound: Option<f64>,
    /// Why the new report would look faster than its program is.
    flaw: Option<&'static str>,
}

#[derive(Clone, Debug)]
struct Change {
    name: String,
    old: Option<Side>,
    new: Option<Side>,
}

/// For one process.
#[derive(Clone, Copy, Debug, Default)]
struct Side {
    time: u128,
    self_time: u128,
    calls: u64,
}

impl Side {
    fn of(report: &Report, stats: &Stats) -> Self {
        let processes = report.processes.max(1);
        let mean = |sum: u128| sum / u128::from(processes);
        Self {
            time: mean(stats.total),
            self_time: mean(stats.self_time),
            calls: stats.count.div_ceil(processes),
        }
    }
}

impl Change {
    fn both(&self, figure: impl Fn(Side) -> u128) -> (u128, u128) {
        (figure(self.old.unwrap_or_default()), figure(self.new.unwrap_or_default()))
    }

    fn times(&self) -> (u128, u128) {
        self.both(|side| side.time)
    }

    fn percent(&self) -> Option<f64> {
        let (old, new) = self.old.zip(self.new)?;
        Some(100.0 * (new.time as f64 - old.time as f64) / old.time.max(1) as f64)
    }
}

impl Diff {
    /// Compares the profiles and regions of two reports.
    pub fn new(old: &Report, new: &Report) -> Self {
        let mut changes = line_up(old, new, |report| &report.figures.profiles);
        let all_regions = |report: &Report| {
            let (tree, none) = (&report.figures.regions, Stats::default());
            (!tree.rows().is_empty())
                .then(|| Side::of(report, &Stats { total: tree.total(), ..none }))
        };
        let regions = Change {
            name: "(all regions)".to_owned(),
            old: all_regions(old),
            new: all_regions(new),
        };
        changes.extend(regions.old.or(regions.new).map(|_| regions));
        changes.extend(line_up(old, new, |report| &report.figures.regions));
        changes.sort_by_key(|change| Reverse(change.times().0.abs_diff(change.times().1)));
        let whole =
            changes.iter().map(|change| change.times().0.max(change.times().1)).max().unwrap_or(0);
        let is_empty = !changes.is_empty() && changes.iter().all(|change| change.new.is_none());
        let flaw = new.is_partial.then_some("is partial").or(is_empty.then_some("has no rows"));
        Self { changes, notes: notes(old, new), whole, bound: None, flaw }
    }

    /// Marks the rows that are slower by more than `percent`, for [`has_failed`](Self::has_failed).
    ///
    /// Rows that are new or gone, under 1% of the run, or slower by less than 1 ms never fail.
    pub fn fail_above(self, percent: f64) -> Self {
        Self { bound: Some(percent), ..self }
    }

    /// Whether a row is past the bound of [`fail_above`](Self::fail_above). A new report that is
    /// partial, or has lost all its rows, passes no bound.
    pub fn has_failed(&self) -> bool {
        self.bound.and(self.flaw).is_some() || self.changes.iter().any(|change| self.fails(change))
    }

    /// The table in GitHub's Markdown, for a pull request.
    pub fn to_markdown(&self) -> String {
        Streamed(|out| self.write(out, Page::MARKDOWN)).to_string()
    }

    /// Prints the table to standard output, in colour if that is a terminal.
    pub fn print(&self) -> io::Result<()> {
        Stream::Output.print(Streamed(|out| self.write(out, Page::of(Stream::Output))))
    }

    fn fails(&self, change: &Change) -> bool {
        let (old, new) = change.times();
        let matters =
            new >= self.whole / SMALLEST_SHARE && new.saturating_sub(old) >= SMALLEST_SLOWDOWN;
        matters && change.percent().zip(self.bound).is_some_and(|(percent, bound)| percent > bound)
    }

    fn write(&self, out: &mut dyn fmt::Write, page: Page) -> fmt::Result {
        let changes = &self.changes;
        let signed = |(old, new): (u128, u128)| {
            (old != new).then(|| {
                format!("{}{}", if new > old { '+' } else { '-' }, units::time(old.abs_diff(new)))
            })
        };
        let columns = vec![
            Column::new("", 9, changes, |change| self.fails(change).then(|| "◀".to_owned())),
            Column::new("old", 4, changes, |change| change.old.map(|old| units::time(old.time))),
            Column::new("new", 5, changes, |change| change.new.map(|new| units::time(new.time))),
            Column::new("change", 6, changes, |change| signed(change.times())),
            Column::new("%", 7, changes, |change| match change.percent() {
                Some(percent) => Some(format!("{percent:+.1}%")),
                None => Some(if change.old.is_none() { "new" } else { "gone" }.to_owned()),
            }),
            Column::new("in self", 2, changes, |change| signed(change.both(|side| side.self_time))),
            Column::new("calls", 1, changes, |change| {
                let (old, new) =
                    change.old.zip(change.new).filter(|(old, new)| old.calls != new.calls)?;
                Some(format!("{} → {}", units::count(old.calls), units::count(new.calls)))
            }),
        ];
        let lines = changes.iter().map(|change| {
            let emphasis = if self.fails(change) { Emphasis::Alert } else { Emphasis::None };
            Line { name: change.name.as_str().into(), emphasis, ..Line::default() }
        });
        let lines: Vec<_> = lines.collect();
        let failures = self.changes.iter().filter(|change| self.fails(change)).count() as u64;
        let verdict = self.bound.map(|bound| match (failures, self.flaw) {
            (0, Some(flaw)) => format!("Failed: the new report {flaw}, so it cannot be judged."),
            (0, None) => format!("Passed: nothing that matters is more than {bound}% slower."),
            _ => {
                format!("◀ Failed: {} more than {bound}% slower.", units::counted(failures, "row"))
            }
        });
        let notes = verdict.into_iter().chain(self.notes.clone()).collect();
        Grid {
            title: "Total time, old against new".to_owned(),
            name_header: "timer",
            lines: lines.iter().collect(),
            columns,
            notes,
        }
        .write(out, page)
    }
}

fn line_up(old: &Report, new: &Report, tree_of: fn(&Report) -> &Tree) -> Vec<Change> {
    let (old_tree, new_tree) = (tree_of(old), tree_of(new));
    let side = |report, at: usize| Side::of(report, &tree_of(report).rows()[at].stats);
    let names = |tree: &Tree| {
        let named = paths(tree).into_iter().zip(tree.rows());
        named
            .map(|(path, row)| if row.role == Role::Total { path + ".total" } else { path })
            .collect::<Vec<_>>()
    };
    let in_new = names(new_tree).into_iter().zip(new_tree.counterparts(old_tree)).enumerate();
    let in_old = names(old_tree).into_iter().zip(old_tree.counterparts(new_tree)).enumerate();
    let gone = in_old.filter(|(_, (_, counterpart))| counterpart.is_none());
    let present = in_new.map(|(at, (name, was))| Change {
        name,
        old: was.map(|was| side(old, was)),
        new: Some(side(new, at)),
    });
    present
        .chain(gone.map(|(at, (name, _))| Change { name, old: Some(side(old, at)), new: None }))
        .collect()
}

fn notes(old: &Report, new: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    for (which, _) in
        [("old", old), ("new", new)].into_iter().filter(|(_, report)| report.is_partial)
    {
        notes.push(format!("The {which} report is PARTIAL: its run had not finished."));
    }
    let [old_facts, new_facts] = [old, new].map(|report| {
        let mut facts = report.collected.clone();
        let threads = report.per_repeat(collected::THREADS);
        facts
            .extend(threads.map(|threads| (collected::THREADS.to_owned(), threads.round().into())));
        facts
    });
    let sets =
        [(&old.metadata, &new.metadata, &[][..]), (&old_facts, &new_facts, &ALWAYS_DIFFERENT[..])];
    for (old, new, ignored) in sets {
        let keys: BTreeSet<&String> =
            old.keys().chain(new.keys()).filter(|key| !ignored.contains(&key.as_str())).collect();
        for key in keys.into_iter().filter(|&key| old.get(key) != new.get(key)) {
            let [old, new] = [old, new].map(|set| {
                set.get(key).map_or("(none)".to_owned(), |value| fit(&value.to_string(), 40))
            });
            notes.push(format!("{}: {old} → {new}", fit(key, 30)));
        }
    }
    notes
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Page::PLAIN)
    }
}
