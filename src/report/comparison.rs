//! The rows of several reports side by side: two for a `Diff`, or one for each size of a `Scaling`.
//!
//! Each report is called a side. Rows are matched by their paths, and a row's time is the one that
//! users wait for: that of its slowest rank and thread.

use super::repeats::{Repeat, path_hashes, slowest};
use super::{Report, ReportRow, Section, Stats, Tree};

/// Which row of a comparison is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RowId {
    /// The wall time. Its self time is what no timer covers.
    Wall,
    /// The sum of a section's roots, which can be compared even if they were renamed.
    All(Section),
    /// A row of the reports, by its index in that section's [`Comparison::tree`].
    Row(Section, usize),
}

/// One row's times on one side, in nanoseconds.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowTimes {
    /// The total in each run, on the slowest rank and thread.
    pub runs: Vec<f64>,
    /// The self time on the slowest rank and thread, as the mean of the runs.
    pub self_time: f64,
    /// The self time on the mean rank and thread.
    pub even_self_time: f64,
    /// The calls in the mean process.
    pub calls: Option<u64>,
    /// Whether its self time may be a wait for other threads.
    pub has_workers: bool,
}

impl RowTimes {
    pub fn time(&self) -> f64 {
        mean(&self.runs)
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

#[derive(Clone, Debug)]
pub(crate) struct ComparedRow {
    pub id: RowId,
    pub depth: usize,
    /// Its times on each side, or `None` where that report lacks the row.
    pub times: Vec<Option<RowTimes>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    /// The names of all reports' profiles, and of their regions.
    trees: [Tree; 2],
    /// In reading order.
    pub rows: Vec<ComparedRow>,
    /// For each report, the number of runs whose own times it has.
    pub runs: Vec<usize>,
    /// For each report, whether some of a run's ranks are not in it.
    pub lacks_ranks: Vec<bool>,
    /// Whether all of them know their busiest threads.
    pub knows_threads: bool,
}

/// What to compare if a report does not know its busiest threads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ThreadFallback {
    MeanThread,
    SumOfThreads,
}

impl Comparison {
    pub(super) fn new(reports: &[&Report], fallback: ThreadFallback) -> Self {
        let runs: Vec<_> = reports.iter().map(|report| report.runs()).collect();
        let knows_threads = runs.iter().flat_map(|runs| runs.iter()).all(|run| run.knows_threads);
        let by_thread = knows_threads || fallback == ThreadFallback::MeanThread;
        let (mut trees, mut rows) = (<[Tree; 2]>::default(), Vec::new());
        for (which, names) in trees.iter_mut().enumerate() {
            let section = [Section::Profiles, Section::Regions][which];
            let mut found: Vec<Vec<Option<RowTimes>>> = Vec::new();
            for (side, report) in reports.iter().enumerate() {
                let (tree, mut places) = (report.compared_trees()[which].1, Vec::new());
                for (at, key) in path_hashes(section, tree).into_iter().enumerate() {
                    let row = &tree.rows()[at];
                    let place = names.row(row.parent.map(|at| places[at]), &row.name, row.role);
                    places.push(place);
                    // For the order of the profiles.
                    names.stats_at(place).total = row.stats.total;
                    found.resize(names.rows().len(), vec![None; reports.len()]);
                    found[place][side] =
                        Some(times(report, &row.stats, key, &runs[side], by_thread));
                }
            }
            let section_rows = names.walk().into_iter().map(|(at, depth)| ComparedRow {
                id: RowId::Row(section, at),
                depth,
                times: std::mem::take(&mut found[at]),
            });
            let section_rows: Vec<_> = section_rows.collect();
            if section_rows.iter().filter(|row| row.depth == 0).count() > 1 {
                let roots = |side: usize| {
                    let roots = section_rows.iter().filter(|row| row.depth == 0);
                    roots.filter_map(move |row| row.times[side].as_ref())
                };
                let sum = |side: usize| sum(&runs[side], which, by_thread, roots(side));
                let times = (0..reports.len()).map(sum).collect();
                rows.push(ComparedRow { id: RowId::All(section), depth: 0, times });
            }
            rows.extend(section_rows);
        }
        let walls: Vec<_> = (0..reports.len()).map(|side| wall(&runs[side], &rows, side)).collect();
        if walls.iter().all(Option::is_some) {
            rows.insert(0, ComparedRow { id: RowId::Wall, depth: 0, times: walls });
        }
        let lacks_ranks = (reports.iter().zip(&runs))
            .map(|(report, runs)| {
                runs.iter().any(|run| run.identity.all_processes() < report.ranks())
            })
            .collect();
        Self {
            trees,
            rows,
            lacks_ranks,
            runs: runs.iter().map(|runs| runs.len()).collect(),
            knows_threads,
        }
    }

    pub fn tree(&self, section: Section) -> &Tree {
        &self.trees[usize::from(section == Section::Regions)]
    }

    /// The longest time of any row on one side, which stands for the length of the run.
    pub fn whole(&self, side: usize) -> f64 {
        self.rows.iter().map(|row| row.time(side)).fold(0.0, f64::max)
    }

    pub fn path(&self, id: RowId) -> Vec<&str> {
        match id {
            RowId::Wall => vec!["(wall time)"],
            RowId::All(Section::Regions) => vec!["(all regions)"],
            RowId::All(_) => vec!["(all profiles)"],
            RowId::Row(section, at) => ReportRow::new(section, self.tree(section), at).path(),
        }
    }

    /// As `cg.compute` or `solve > smooth`.
    pub fn label(&self, id: RowId) -> String {
        self.path(id).join(if id.section() == Some(Section::Regions) { " > " } else { "." })
    }
}

impl RowId {
    /// `None` unless it is a row of the reports.
    pub fn section(self) -> Option<Section> {
        if let Self::Row(section, _) = self { Some(section) } else { None }
    }
}

impl ComparedRow {
    /// Its mean time on one side, or 0 if that report lacks the row.
    pub fn time(&self, side: usize) -> f64 {
        self.times[side].as_ref().map_or(0.0, RowTimes::time)
    }
}

fn times(report: &Report, stats: &Stats, key: u64, runs: &[Repeat], by_thread: bool) -> RowTimes {
    let mut each: Vec<_> = runs.iter().map(|run| run.rows.get(&key).copied()).collect();
    if each.iter().all(Option::is_none) {
        // It was renamed in the file, or only runs past the bound had it.
        each = vec![Some(slowest(report, stats, 1))];
    }
    let column = |at: usize| -> Vec<f64> {
        let at = at + if by_thread { 0 } else { 2 };
        each.iter().map(|times| times.map_or(0.0, |times| times[at] as f64)).collect()
    };
    let (processes, self_time) = (report.processes.max(1), mean(&column(1)));
    let sharing = stats.over_threads.count.max(processes);
    RowTimes {
        runs: column(0),
        self_time,
        even_self_time: (stats.self_time as f64 / sharing as f64).min(self_time),
        calls: Some(stats.count.div_ceil(processes)),
        has_workers: stats.has_workers,
    }
}

/// The times of `(all profiles)` or `(all regions)`. They are those of the mean rank and thread: each
/// root may be slowest on another rank, so the slowest times could add up to more than the run took.
/// The sum is never less than any one of the `roots`.
fn sum<'a>(
    runs: &[Repeat],
    section: usize,
    by_thread: bool,
    roots: impl Iterator<Item = &'a RowTimes>,
) -> Option<RowTimes> {
    let in_run = |run: &Repeat| {
        run.sums[section][usize::from(!by_thread)] as f64
            / run.identity.all_processes().max(1) as f64
    };
    let mut times = RowTimes { runs: runs.iter().map(in_run).collect(), ..RowTimes::default() };
    for root in roots {
        times.runs.iter_mut().zip(&root.runs).for_each(|(sum, root)| *sum = sum.max(*root));
    }
    (times.time() > 0.0).then_some(times)
}

/// The times of `(wall time)` on one side, if that report knows them.
fn wall(runs: &[Repeat], rows: &[ComparedRow], side: usize) -> Option<RowTimes> {
    let runs: Vec<_> = runs.iter().filter_map(|run| Some(run.identity.wall? as f64)).collect();
    let at_most = |section| {
        let roots = rows.iter().filter(|row| row.depth == 0 && row.id.section() == section);
        roots.map(|row| row.time(side)).sum::<f64>()
    };
    let timed = at_most(Some(Section::Profiles)).max(at_most(Some(Section::Regions)));
    let untimed = (mean(&runs) - timed).max(0.0);
    let times =
        RowTimes { runs, self_time: untimed, even_self_time: untimed, ..RowTimes::default() };
    (!times.runs.is_empty()).then_some(times)
}
