//! The rows of several reports side by side: two for a `Diff`, or one for each size of a `Scaling`.
//!
//! Each report is called a side, and rows are matched by their paths. A row's *work* is its wall time
//! less the waiting in it. That is taken on the mean rank, but is never less than any one rank worked
//! in the row itself or in a row inside it. So work that only one rank does is not averaged away.

use super::metadata::Metadata;
use super::repeats::{Repeat, TimesInRun, path_hashes};
use super::{Efficiency, Overload, Report, ReportRow, Role, Row, Section, Stats, Tree};

/// Which row of a comparison is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RowId {
    /// The wall time. Its own time is what no timer covers.
    Wall,
    /// The sum of a section's roots, which can be compared even if they were renamed.
    All(Section),
    /// A row of the reports, by its index in that section's [`Comparison::tree`].
    Row(Section, usize),
}

/// One row's times on one side, in nanoseconds. They are all 0 if that report lacks the row.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowTimes {
    /// Its figures in the report, summed over all runs. `None` if it lacks the row.
    pub stats: Option<Stats>,
    /// Its work in each run.
    pub work: Vec<f64>,
    /// The part of that which is outside its children, on the slowest rank.
    pub own: Vec<f64>,
    /// Its wall time on the mean rank.
    pub wall: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct ComparedRow {
    pub id: RowId,
    pub depth: usize,
    /// The index of the row around it in [`Comparison::rows`].
    pub parent: Option<usize>,
    /// One for each side.
    pub times: Vec<RowTimes>,
}

/// What is known of one report as a whole.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    pub collected: Metadata,
    /// The number of its runs, and of those whose own times it has.
    pub repeats: u64,
    pub runs: usize,
    pub processes: f64,
    /// Whether some of a run's ranks are not in it.
    pub lacks_ranks: bool,
    /// Whether what is compared as work may be waiting, for other ranks or threads.
    pub hides_waiting: bool,
    pub efficiency: Efficiency,
    pub overload: Option<Overload>,
}

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    /// The names of all reports' profiles, and of their regions.
    trees: [Tree; 2],
    /// In reading order.
    pub rows: Vec<ComparedRow>,
    pub sides: Vec<Side>,
    /// False if a report of version 1 or 2 went in. Then a row's work is its total on the slowest
    /// rank, summed over threads, which all versions have.
    pub has_walls: bool,
}

impl Comparison {
    /// It begins with `(wall time)` if that `is_wall_compared`, and all runs know it.
    pub(super) fn new(reports: &[&Report], is_wall_compared: bool) -> Self {
        let runs: Vec<_> = reports.iter().map(|report| report.runs()).collect();
        let any_row = |report: &Report, is: fn(&Stats) -> bool| {
            report
                .compared_trees()
                .iter()
                .any(|(_, tree)| tree.rows().iter().any(|row| is(&row.stats)))
        };
        let has_walls = !reports.iter().any(|it| any_row(it, |stats| stats.work.is_none()));
        let waits = |report: &Report| any_row(report, |stats| stats.waiting > Some(0));
        let side = |(report, runs): (&&Report, &std::borrow::Cow<'_, [Repeat]>)| Side {
            collected: report.collected.clone(),
            repeats: report.repeats(),
            runs: runs.len(),
            processes: report.processes.max(1) as f64,
            lacks_ranks: runs.iter().any(|run| run.identity.all_processes() < report.ranks()),
            hides_waiting: match has_walls {
                true => report.is_of_job() && !waits(report),
                false => {
                    report.is_of_job() || any_row(report, |stats| stats.threads > stats.ranks.count)
                }
            },
            efficiency: report.efficiency_of_runs(runs),
            overload: report.overload(),
        };
        let sides = reports.iter().zip(&runs).map(side).collect();
        let mut comparison = Self { trees: Default::default(), rows: Vec::new(), sides, has_walls };
        let walls = reports.iter().zip(&runs).map(|(report, runs)| wall(report, runs));
        if is_wall_compared && let Some(times) = walls.collect() {
            comparison.rows.push(ComparedRow { id: RowId::Wall, depth: 0, parent: None, times });
        }
        let runs: Vec<&[Repeat]> = runs.iter().map(|runs| &**runs).collect();
        for which in 0..2 {
            comparison.add_section(which, reports, &runs, reports.iter().any(|it| waits(it)));
        }
        comparison
    }

    /// Adds the rows of the tree with this index in [`Report::compared_trees`].
    fn add_section(&mut self, which: usize, reports: &[&Report], runs: &[&[Repeat]], waits: bool) {
        let section = [Section::Profiles, Section::Regions][which];
        let zeros = |side: &Side| vec![0.0; side.runs];
        let absent = |side| RowTimes { work: zeros(side), own: zeros(side), ..RowTimes::default() };
        let absent: Vec<_> = self.sides.iter().map(absent).collect();
        let (names, mut found, mut all) = (&mut self.trees[which], Vec::new(), absent.clone());
        for (side, report) in reports.iter().enumerate() {
            let (tree, mut places) = (report.compared_trees()[which].1, Vec::new());
            for (row, key) in tree.rows().iter().zip(path_hashes(section, tree)) {
                let place = names.row(row.parent.map(|at| places[at]), &row.name, row.role);
                places.push(place);
                // For the order of the profiles.
                names.stats_at(place).total = row.stats.total;
                found.resize(names.rows().len(), absent.clone());
                let mut times = times(report, row, key, runs[side], self.has_walls);
                // A kind does not know whether the kinds that ran inside it were waiting.
                if self.has_walls && waits && !matches!(row.role, Role::Total | Role::Region) {
                    times.work.clone_from(&times.own);
                }
                if row.parent.is_none() && !row.stats.overlaps {
                    let sum = &mut all[side];
                    sum.work.iter_mut().zip(&times.work).for_each(|(sum, work)| *sum += work);
                    (sum.stats, sum.wall) = (Some(Stats::default()), sum.wall + times.wall);
                }
                raise(&mut times.work, &times.own);
                found[place][side] = times;
            }
            for (row, &place) in tree.rows().iter().zip(&places).rev() {
                let work = found[place][side].work.clone();
                match row.parent {
                    Some(at) if row.stats.overlaps != tree.rows()[at].stats.overlaps => {}
                    Some(at) => raise(&mut found[places[at]][side].work, &work),
                    None => raise(&mut all[side].work, &work),
                }
            }
        }
        // The index of the latest row of each depth, after that of the sum of the roots.
        let mut around = vec![None];
        // The times of slowest ranks, or of all threads, would add up to more than the run took.
        let adds_up = self.has_walls || !self.sides.iter().any(|side| side.hides_waiting);
        if adds_up && names.rows().iter().filter(|row| row.parent.is_none()).count() > 1 {
            around[0] = Some(self.rows.len());
            self.rows.push(ComparedRow {
                id: RowId::All(section),
                depth: 0,
                parent: None,
                times: all,
            });
        }
        for (at, depth) in names.walk() {
            around.truncate(depth + 1);
            let (id, times) = (RowId::Row(section, at), std::mem::take(&mut found[at]));
            around.push(Some(self.rows.len()));
            self.rows.push(ComparedRow { id, depth, parent: around[depth], times });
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

    /// One `figure` of a row, on the mean process of one side.
    pub fn mean(&self, row: &ComparedRow, side: usize, figure: fn(&Stats) -> u128) -> f64 {
        row.times[side].stats.as_ref().map_or(0, figure) as f64 / self.sides[side].processes
    }
}

impl RowId {
    /// `None` unless it is a row of the reports.
    pub fn section(self) -> Option<Section> {
        if let Self::Row(section, _) = self { Some(section) } else { None }
    }
}

impl ComparedRow {
    /// Its wall time on one side, or its work if that is more, as the mean of the runs.
    pub fn time(&self, side: usize) -> f64 {
        mean(&self.times[side].work).max(self.times[side].wall)
    }

    /// The same, or `None` if that report lacks the row.
    pub fn duration(&self, side: usize) -> Option<std::time::Duration> {
        self.times[side].stats.map(|_| super::duration(self.time(side) as u128))
    }

    /// Its own work on one side, as the mean of the runs.
    pub fn own(&self, side: usize) -> f64 {
        mean(&self.times[side].own)
    }

    pub fn is_on_all_sides(&self) -> bool {
        self.times.iter().all(|times| times.stats.is_some())
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// Makes each run's time at least its `floor`.
fn raise(times: &mut [f64], floors: &[f64]) {
    times.iter_mut().zip(floors).for_each(|(time, floor)| *time = time.max(*floor));
}

/// A row's times, with the mean rank's work. `key` is its hash in the `runs` of its report.
fn times(report: &Report, row: &Row, key: u64, runs: &[Repeat], has_walls: bool) -> RowTimes {
    let (stats, all_processes) = (&row.stats, report.processes.max(1));
    // It was renamed in the file, or only runs past the bound had it.
    let is_unknown = runs.iter().all(|run| !run.rows.contains_key(&key));
    let in_run = |run: &Repeat| {
        let (TimesInRun { slowest, sums }, processes) = match is_unknown {
            true => (TimesInRun::of(report, stats, stats.waiting_wall()), all_processes),
            false => {
                (run.rows.get(&key).copied().unwrap_or_default(), run.identity.all_processes())
            }
        };
        let [total, self_time, own_work] = slowest.map(|time| time as f64);
        let [work, own] = sums.map(|sum| sum as f64 / processes.max(1) as f64);
        if has_walls { (work, own.max(own_work)) } else { (total, self_time) }
    };
    let (work, own) = runs.iter().map(in_run).unzip();
    let wall = stats.wall.filter(|_| has_walls).unwrap_or(0) as f64 / all_processes as f64;
    RowTimes { stats: Some(*stats), work, own, wall }
}

/// The times of `(wall time)` on one side, if all its runs know them.
fn wall(report: &Report, runs: &[Repeat]) -> Option<RowTimes> {
    let work: Vec<_> =
        runs.iter().map(|run| Some(run.identity.wall? as f64)).collect::<Option<_>>()?;
    let in_roots = |tree: &Tree| {
        let roots = tree.rows().iter().filter(|row| row.parent.is_none());
        roots.map(|row| row.stats.wall_sum() as f64).sum::<f64>()
    };
    let measurements = &report.measurements;
    let timed = match &measurements.activity {
        Some(it) => it.busy as f64 + it.waiting as f64 - it.untimed[0] as f64,
        None => in_roots(&measurements.profiles).max(in_roots(&measurements.regions)),
    };
    let untimed = (mean(&work) * report.processes as f64 - timed).max(0.0);
    let stats = Some(Stats { self_time: untimed as u128, ..Stats::default() });
    let own = vec![untimed / report.processes as f64; runs.len()];
    (!runs.is_empty()).then_some(RowTimes { stats, work, own, wall: 0.0 })
}
