//! A report: everything that was measured up to one moment, as plain data.
//!
//! A [`Report`] holds `Measurements` and metadata. Those hold a `Tree` of rows for each table, and
//! a row holds its [`Stats`]. Nothing here reads a clock or a file.

mod activity;
pub(crate) mod collected;
pub(crate) mod comparison;
pub(crate) mod coverage;
mod detail;
pub(crate) mod diff;
pub(crate) mod figures;
pub(crate) mod histogram;
mod measurements;
mod merger;
pub(crate) mod metadata;
mod misuse;
pub(crate) mod rank_ranges;
pub(crate) mod repeats;
mod rows;
pub(crate) mod scaling;
mod sources;
mod spread;
mod stats;
pub(crate) mod steps;
mod tree;
mod walls;

pub use activity::Efficiency;
#[cfg(feature = "json")]
pub(crate) use activity::MAX_THREADS_HERE;
pub(crate) use activity::RunQueue;
pub(crate) use activity::{Activity, Overload, ThreadActivity};
pub(crate) use detail::Presence;

pub(crate) use detail::{Detail, ThreadTimes};
pub use diff::{Diff, DiffRow, Verdict};
pub(crate) use measurements::{
    Count, Counts, GLOBAL, MAX_DEPTH, MAX_OPEN, MAX_PATHS, MAX_ROWS, Measurements, TOTAL, TURN,
    duration, saturate,
};
pub use merger::{MergeError, Merger};
use metadata::Metadata;
pub use metadata::Value;
pub(crate) use misuse::Misuses;
pub use rows::{ReportRow, Section};
pub use scaling::{Bottleneck, Limit, Scaling, ScalingError, ScalingPoint, ScalingRow, Study};
pub(crate) use sources::{RunId, Sources};
#[cfg(feature = "json")]
pub(crate) use spread::COMPARED_TIMES;
pub(crate) use spread::MinMax;
pub(crate) use spread::Spread;
pub use spread::{RankSpread, ThreadSpread};
pub use stats::Stats;
pub(crate) use stats::{Extremes, squares_of_mean};
pub use steps::{Bin, Steps};
pub(crate) use tree::{Role, Row, Tree};

/// The figures of all profiles, global timers and regions at one moment, with the run's metadata.
/// `Display` gives its tables.
///
/// ```
/// use timeprofile::{Kind, Report, TimeProfile};
///
/// drop(TimeProfile::new("cg").scope(Kind::Compute));
/// let report = Report::capture();
/// if let Some(compute) = report.profile("cg", Kind::Compute) {
///     assert_eq!(compute.count(), 1);
/// }
/// println!("{report}");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub(crate) measurements: Measurements,
    pub(crate) metadata: Metadata,
    /// What was recorded about the run without asking. Its keys are in [`collected`].
    pub(crate) collected: Metadata,
    /// How many processes' reports were merged into this one, and the lowest of their ranks.
    pub(crate) processes: u64,
    pub(crate) rank: u32,
    pub(crate) sources: Sources,
    /// Empty unless it holds several runs.
    pub(crate) each_run: Vec<repeats::Repeat>,
    pub(crate) is_partial: bool,
}

impl Report {
    /// The last step in making a report. It drops empty rows and, in the report of a single
    /// process, starts each row's spreads over ranks and threads, which merging then extends.
    pub(crate) fn sealed(mut self) -> Self {
        let (rank, is_one_process) = (self.rank, self.processes == 1);
        for tree in self.measurements.trees_mut() {
            *tree = std::mem::take(tree).pruned();
            if is_one_process {
                tree.set_rank(rank);
            }
        }
        if let Some(activity) = self.measurements.activity.as_mut().filter(|_| is_one_process) {
            activity.set_rank(rank);
        }
        self.count_processes_in_rows();
        self
    }

    /// A row's wall time is that of the mean process, so each must know how many there are.
    fn count_processes_in_rows(&mut self) {
        let others = self.processes.saturating_sub(1);
        let rows = self.measurements.trees_mut().into_iter().flat_map(Tree::stats_mut);
        rows.for_each(|stats| stats.other_processes = others);
    }

    /// Merges the rows and the activity. Each row keeps the work of the rank that was busy for longest.
    #[inline]
    fn merge_measurements(&mut self, other: &Self) {
        let (ours, theirs) = (&mut self.measurements, &other.measurements);
        let longest = |it: &Measurements| {
            it.activity.as_ref().map(|it| (it.busy_range.max, !it.busy_range.slowest))
        };
        let is_slower = self.processes == 0 || longest(theirs) > longest(ours);
        let known = ours.trees().map(|tree| tree.rows().len());
        ours.merge(theirs);
        for ((tree, theirs), known) in ours.trees_mut().into_iter().zip(theirs.trees()).zip(known) {
            let counterparts = if is_slower { tree.counterparts(theirs) } else { Vec::new() };
            for (at, stats) in
                tree.stats_mut().enumerate().filter(|&(at, _)| is_slower || at >= known)
            {
                let row = counterparts.get(at).copied().flatten().map(|at| &theirs.rows()[at]);
                stats.slowest_ranks_work = row.map_or(0, |row| row.stats.slowest_ranks_work);
            }
        }
        match (&mut ours.activity, &theirs.activity) {
            _ if other.processes == 0 => {}
            (Some(ours), Some(theirs)) => ours.merge(theirs),
            (ours, theirs) => *ours = theirs.clone().filter(|_| self.processes == 0),
        }
    }

    /// The figures of a kind in the profiles of this name, if it ran. `kind` is a kind or its label,
    /// such as `"compute"` or `"total"`.
    pub fn profile(&self, name: &str, kind: impl ToString) -> Option<Stats> {
        self.measurements.profiles.kind(name, &kind.to_string()).filter(|stats| !stats.is_empty())
    }

    /// The figures of a global timer, if it ran. `kind` is a kind or its label.
    pub fn global(&self, kind: impl ToString) -> Option<Stats> {
        self.measurements.global.kind(GLOBAL, &kind.to_string())
    }

    /// The figures of the region with this path from the top level, if it ran.
    pub fn region(&self, path: &[&str]) -> Option<Stats> {
        self.measurements.regions.get(path)
    }

    /// The series of the loop of [`iterations`](crate::iterations) with this path, if a turn of it has
    /// finished. [`since`](Self::since) has none for a loop that had turns before.
    pub fn steps(&self, path: &[&str]) -> Option<&Steps> {
        self.measurements.regions.at_path(&[path, &[TURN]].concat())?.detail.steps.as_deref()
    }

    /// What [`set_metadata`](crate::set_metadata) was given for this key, or else what was collected without asking.
    pub fn metadata(&self, key: &str) -> Option<&Value> {
        self.metadata.get(key).or_else(|| self.collected.get(key))
    }

    /// Whether this holds a run that had not finished: a snapshot, or one that was ended by a
    /// signal, a panic or an exit with a status other than 0. The metadata `ended` says which.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// How many processes' reports were merged into it: the ranks of all its runs.
    pub fn processes(&self) -> u64 {
        self.processes
    }

    /// What happened after `earlier` was captured: the report of one time step, say.
    ///
    /// It has no minimum or maximum. An interval that was open then adds only its later part to the
    /// totals, but its whole length to the mean. A profile's own reset in between hides nothing;
    /// after [`reset`](crate::reset), the figures begin there.
    #[inline]
    pub fn since(&self, earlier: &Self) -> Self {
        let mut step = self.clone();
        step.measurements.subtract(&earlier.measurements);
        step.each_run.clear();
        if self.processes != 1 {
            // The busiest rank of the whole need not be that of the part.
            step.measurements.activity = None;
        }
        step.sources =
            self.sources.after(earlier.collected_number(collected::WALL).unwrap_or(0.0) as u64);
        for key in [collected::WALL, collected::USER, collected::SYSTEM] {
            if let Some((now, before)) =
                self.collected_number(key).zip(earlier.collected_number(key))
                && self.counts()[Count::Resets] == earlier.counts()[Count::Resets]
            {
                step.collected.insert(key.to_owned(), (now - before).max(0.0).into());
            }
        }
        step.sealed()
    }

    /// Adds the report of another rank of the same job, or of a repeat of the run.
    ///
    /// Times and counts add up, and each timer's spread over the processes is kept: see
    /// [`Stats::total_over_ranks`]. Metadata on which they disagree becomes `(varies)`.
    /// [`Report::default`] is empty, to start from. It takes whatever it is given: a [`Merger`]
    /// refuses a report that is there twice, or of a job of another size.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.merge_runs(other);
        self.merge_measurements(other);
        // Metadata that only rank 0 sets holds for its whole job. But what only one of several
        // separate runs sets does not hold for the others.
        if [&*self, other].iter().all(|report| report.processes > 0 && !report.is_of_job()) {
            metadata::mark_unshared(&mut self.metadata, &other.metadata);
        }
        metadata::merge(&mut self.metadata, &other.metadata, |_, ours, theirs| {
            metadata::common(ours, theirs)
        });
        // If one side does not know its peak memory, the peak of both is not known.
        let lacks_peak = [&*self, other].iter().any(|report| {
            report.processes > 0 && !report.collected.contains_key(collected::PEAK_MEMORY)
        });
        metadata::merge(&mut self.collected, &other.collected, collected::combine);
        if lacks_peak {
            self.collected.remove(collected::PEAK_MEMORY);
        }
        if self.processes == 0 || (other.processes > 0 && other.rank < self.rank) {
            self.rank = other.rank;
        }
        self.processes = self.processes.saturating_add(other.processes);
        self.sources.merge(&other.sources);
        self.is_partial |= other.is_partial;
        self.count_processes_in_rows();
    }

    pub(crate) fn collected_number(&self, key: &str) -> Option<f64> {
        self.collected.get(key)?.number()
    }

    /// The number of ranks in the job. This report may hold only some of them, or several repeats.
    pub(crate) fn ranks(&self) -> u64 {
        let sizes =
            [collected::RANKS, collected::LEAST_RANKS].map(|key| self.collected_number(key));
        sizes.into_iter().flatten().fold(1, |most, ranks| most.max(ranks as u64))
    }

    /// Whether a launcher started its processes as ranks of a larger job.
    pub(crate) fn is_of_job(&self) -> bool {
        self.ranks() > 1 || self.collected.contains_key(collected::LEAST_RANKS)
    }

    /// How many runs of the job were merged into it.
    pub(crate) fn repeats(&self) -> u64 {
        let own = self.processes.saturating_sub(self.sources.forked());
        own.div_ceil(self.ranks()).max(self.each_run.len() as u64).max(1)
    }

    /// A collected sum, such as the user time, divided by the number of runs.
    pub(crate) fn per_repeat(&self, key: &str) -> Option<f64> {
        Some(self.collected_number(key)? / self.repeats() as f64)
    }

    /// The nanoseconds in which a row's flops and bytes were done: its time on the device where that
    /// is known, and otherwise its wall time. In a job, that is the mean of the ranks that had the row.
    pub(crate) fn time_for_rates(&self, stats: &Stats) -> Option<f64> {
        let ranks =
            if self.ranks() > 1 { stats.ranks.count as f64 / self.repeats() as f64 } else { 1.0 };
        let nanos = match (stats.device_count, stats.wall) {
            // The nearest that an old report has to a wall time is that of the busiest thread.
            (0, None) if stats.over_threads.count > stats.ranks.count.max(1) => {
                stats.over_threads.total.max as f64 * self.repeats() as f64
            }
            (0, wall) => wall.unwrap_or(stats.total) as f64 / ranks.max(1.0),
            _ => stats.device_time as f64 / ranks.max(1.0),
        };
        (nanos > 0.0 && !stats.has_partial_device_time()).then_some(nanos)
    }

    pub(crate) fn counts(&self) -> &Counts {
        &self.measurements.counts
    }
}
