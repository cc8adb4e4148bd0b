//! Each run's own times, kept in a report that is merged from several runs.
//!
//! Merging adds times up, and sums cannot tell how the runs scatter, nor how long the slowest rank of
//! each run took. A comparison needs both, so each run is also kept as a [`Repeat`]. Reports may be
//! merged in any order: rank 0 of two runs, say, and then rank 1 of both. A [`RunIdentity`] decides
//! which run each one belongs to.

use std::time::UNIX_EPOCH;

use hashbrown::HashMap;

use super::{Efficiency, Report, Section, Stats, Tree, Value, collected, metadata, saturate};
use crate::sys::sort;
use crate::sys::text::fit;

/// The most runs that keep their own times. Later ones are only in the sums.
pub(crate) const MAX_REPEATS: usize = 100;
/// A large report keeps fewer runs, so that they hold at most this many rows in all. It always
/// keeps `MIN_REPEATS`.
const MAX_TIMES: usize = 1_000_000;
const MIN_REPEATS: usize = 5;
/// How far the clocks of a job's hosts may disagree, in seconds.
const CLOCK_SKEW: u64 = 60;

/// One row in one run, in nanoseconds. Reports of version 1 and 2 have only the first two figures.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TimesInRun {
    /// The most that any rank had of its total, its self time and its own work.
    pub slowest: [u64; 3],
    /// Summed over the ranks: its wall time less the waiting in it, and the part of that which is
    /// outside its children.
    pub sums: [u64; 2],
}

/// One run of a program, with all its ranks.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Repeat {
    pub identity: RunIdentity,
    /// The longest busy time and the longest wall time of its ranks, or 0 if they are not known.
    pub longest: [u64; 2],
    /// Each row's times, by the hash that [`path_hashes`] gives it.
    pub rows: HashMap<u64, TimesInRun>,
}

/// When and how a group of processes was started. It tells whether two groups are parts of one run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunIdentity {
    pub launch: Option<u64>,
    pub job: Option<String>,
    /// In seconds since 1970.
    pub started: Option<u64>,
    pub wall: Option<u64>,
    /// Its ranks' own processes, and the workers that they forked.
    pub processes: u64,
    pub forked: u64,
    /// The first and last of each range, in order. A merged file of version 1 knows only its lowest.
    pub ranks: Vec<[u32; 2]>,
    pub program: Option<Value>,
    /// The threads that timed anything on its ranks, and the metadata `threads`, which overrides that.
    pub threads: Option<u64>,
    pub stated_threads: Option<u64>,
}

impl RunIdentity {
    /// The identity of `report`, taken as one run.
    pub(super) fn of(report: &Report) -> Self {
        let text = |key| report.collected.get(key).map(ToString::to_string);
        let started = text(collected::STARTED)
            .and_then(|date| humantime::parse_rfc3339(&date).ok()?.duration_since(UNIX_EPOCH).ok());
        let own = report.sources.iter().filter(|(id, _)| !id.is_forked);
        let ranks = own.map(|(_, ranks)| [*ranks.start(), *ranks.end()]);
        let forked = report.sources.forked();
        let wall = report.collected_number(collected::WALL).filter(|_| report.repeats() == 1);
        Self {
            launch: report.sources.iter().next().and_then(|(id, _)| id.launch),
            job: text(collected::JOB_ID),
            started: started.map(|time| time.as_secs()),
            wall: wall.map(|nanos| nanos as u64),
            processes: report.processes.saturating_sub(forked),
            forked,
            ranks: joined(ranks.chain((forked == 0).then_some([report.rank; 2])).collect()),
            program: report.collected.get(collected::EXECUTABLE).cloned(),
            // A run may fork any number of workers, so their threads do not count.
            threads: match forked {
                0 => report.per_repeat(collected::THREADS).map(|threads| threads.round() as u64),
                _ => (forked == report.processes).then_some(0),
            },
            stated_threads: report
                .metadata_number(collected::THREADS)
                .map(|threads| threads as u64),
        }
    }

    /// Why two whole runs are no repeats of each other, as in `1 and 4 threads`.
    pub(super) fn unlike(&self, other: &Self) -> Option<String> {
        let programs = self.program.as_ref().zip(other.program.as_ref());
        if let Some((ours, theirs)) = programs.filter(|(ours, theirs)| ours != theirs) {
            let [ours, theirs] = [ours, theirs].map(|name| fit(&name.to_string(), 60));
            return Some(format!("the programs {ours} and {theirs}"));
        }
        let stated = self.stated_threads.zip(other.stated_threads);
        let (ours, theirs) = stated.or(self.threads.zip(other.threads))?;
        // Stretches of one launch may be merged although threads were started between them.
        let is_one_launch = self.launch.is_some() && self.launch == other.launch;
        (ours != theirs && !is_one_launch).then(|| format!("{ours} and {theirs} threads"))
    }

    pub fn all_processes(&self) -> u64 {
        self.processes.saturating_add(self.forked)
    }

    /// Whether both hold the same ranks. If either does not know all of its own, their numbers decide.
    pub(super) fn has_ranks_of(&self, other: &Self) -> bool {
        let knows_ranks = |run: &Self| {
            let known = run.ranks.iter().map(|[first, last]| u64::from(last - first) + 1);
            known.sum::<u64>() == run.processes
        };
        self.processes == other.processes
            && (self.ranks == other.ranks || !knows_ranks(self) || !knows_ranks(other))
    }

    /// Whether both can be parts of one job of `size` ranks.
    pub(super) fn admits(&self, other: &Self, size: u64) -> bool {
        let is_together = match (self.launch, other.launch) {
            (None, None) => {
                self.job == other.job && !self.ended_before(other) && !other.ended_before(self)
            }
            (ours, theirs) => ours == theirs,
        };
        let is_ours = |&[first, last]: &[u32; 2]| {
            let next = self.ranks.partition_point(|range| range[1] < first);
            self.ranks.get(next).is_some_and(|range| range[0] <= last)
        };
        is_together
            && self.processes.saturating_add(other.processes) <= size
            && !other.ranks.iter().any(is_ours)
    }

    fn ended_before(&self, other: &Self) -> bool {
        let seconds = self.wall.unwrap_or(0) / 1_000_000_000 + CLOCK_SKEW;
        self.started.zip(other.started).is_some_and(|(a, b)| a.saturating_add(seconds) < b)
    }

    /// The index of the run of `size` ranks that these processes belong to, among the `runs` that are
    /// `Some`. If several are possible, it is the one that started closest to them.
    pub(super) fn place_among(
        &self,
        runs: &mut dyn Iterator<Item = Option<&Self>>,
        size: u64,
    ) -> Option<usize> {
        let distance = |run: &Self| self.started.zip(run.started).map(|(a, b)| a.abs_diff(b));
        let runs = runs.enumerate().filter_map(|(at, run)| Some((at, run?)));
        let fitting = runs.filter(|(_, run)| run.admits(self, size));
        fitting.min_by_key(|(_, run)| distance(run)).map(|(at, _)| at)
    }

    pub(super) fn join(&mut self, other: &Self) {
        self.started = self.started.into_iter().chain(other.started).min();
        self.wall = self.wall.max(other.wall);
        self.processes = self.processes.saturating_add(other.processes);
        self.forked = self.forked.saturating_add(other.forked);
        self.ranks = joined([&self.ranks[..], &other.ranks].concat());
        let programs = self.program.as_ref().zip(other.program.as_ref());
        self.program = programs.map(|(ours, theirs)| metadata::common(ours, theirs));
        self.threads = self.threads.zip(other.threads).map(|(a, b)| a.saturating_add(b));
        self.stated_threads = self.stated_threads.max(other.stated_threads);
    }
}

/// Sorts ranges, and makes one of those that touch.
pub(crate) fn joined(mut ranges: Vec<[u32; 2]>) -> Vec<[u32; 2]> {
    sort::ascending(&mut ranges);
    ranges.dedup_by(|next, kept| {
        let touches = next[0] <= kept[1].saturating_add(1);
        kept[1] = if touches { kept[1].max(next[1]) } else { kept[1] };
        touches
    });
    ranges
}

impl Repeat {
    fn of(report: &Report) -> Self {
        let mut rows = HashMap::new();
        for (section, tree) in report.compared_trees() {
            let mut waiting = vec![0u128; tree.rows().len()];
            for (at, key) in path_hashes(section, tree).into_iter().enumerate().rev() {
                let row = &tree.rows()[at];
                waiting[at] = waiting[at].saturating_add(row.stats.waiting_wall());
                rows.insert(key, TimesInRun::of(report, &row.stats, waiting[at]));
                if let Some(parent) = row.parent
                    && tree.rows()[parent].stats.overlaps == row.stats.overlaps
                {
                    waiting[parent] = waiting[parent].saturating_add(waiting[at]);
                }
            }
        }
        let activity = report.measurements.activity.as_ref();
        let longest = activity.map_or([0; 2], |it| [it.busy_range.max, it.longest_wall]);
        Self { identity: RunIdentity::of(report), longest, rows }
    }

    fn join(&mut self, other: &Self) {
        self.identity.join(&other.identity);
        self.longest = [0, 1].map(|at| self.longest[at].max(other.longest[at]));
        for (&key, theirs) in &other.rows {
            let ours = self.rows.entry(key).or_default();
            ours.slowest = [0, 1, 2].map(|at| ours.slowest[at].max(theirs.slowest[at]));
            ours.sums = [0, 1].map(|at| ours.sums[at].saturating_add(theirs.sums[at]));
        }
    }
}

impl TimesInRun {
    /// `waiting` is the wall time that was waiting in the row and in those inside it.
    pub(super) fn of(report: &Report, stats: &Stats, waiting: u128) -> Self {
        let (ranks, work) = (&stats.ranks, stats.work.unwrap_or(0));
        let slowest = if report.is_parallel() && ranks.count > 0 {
            [ranks.total.max, ranks.self_time.max, ranks.work.max]
        } else {
            // One process, or repeats that did not keep their own times.
            let mean = |sum: u128| saturate(sum / u128::from(report.processes.max(1)));
            [stats.total, stats.self_time, work].map(mean)
        };
        let sums =
            [stats.wall.unwrap_or(0).saturating_sub(waiting), work.saturating_add(stats.idle)];
        Self { slowest, sums: sums.map(saturate) }
    }
}

impl Stats {
    /// The part of its own wall time that was waiting, summed over the processes.
    pub(crate) fn waiting_wall(&self) -> u128 {
        self.self_wall.zip(self.work).map_or(0, |(own, work)| own.saturating_sub(work))
    }
}

/// For each row, the FNV-1a hash of its section and path, with 0xff after each name. It is saved,
/// and stays right when a tool drops or reorders rows.
pub(super) fn path_hashes(section: Section, tree: &Tree) -> Vec<u64> {
    let hash = |start: u64, name: &str| {
        let bytes = name.bytes().chain([0xff]);
        bytes.fold(start, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    };
    let (top, mut path_hashes) = (hash(0xcbf2_9ce4_8422_2325, section.into()), Vec::<u64>::new());
    for row in tree.rows() {
        path_hashes.push(hash(row.parent.map_or(top, |parent| path_hashes[parent]), &row.name));
    }
    path_hashes
}

impl Report {
    /// The trees that comparisons use. The global timers are left out, as they only repeat the profiles.
    pub(super) fn compared_trees(&self) -> [(Section, &Tree); 2] {
        [
            (Section::Profiles, &self.measurements.profiles),
            (Section::Regions, &self.measurements.regions),
        ]
    }

    /// The metadata of this key as a number. One from the environment is often set as text.
    pub(super) fn metadata_number(&self, key: &str) -> Option<f64> {
        self.metadata.get(key)?.to_string().trim().parse().ok()
    }

    /// As [`efficiency`](Self::efficiency), but each of its `runs` has a busiest rank of its own.
    pub(super) fn efficiency_of_runs(&self, runs: &[Repeat]) -> Efficiency {
        let mean = |at: usize| {
            runs.iter().map(|run| run.longest[at] as f64).sum::<f64>() / runs.len() as f64
        };
        self.efficiency_with([0, 1].map(mean))
    }

    /// Whether several processes may have worked side by side in a run.
    fn is_parallel(&self) -> bool {
        self.is_of_job() || self.sources.iter().next_back().is_some_and(|(id, _)| id.is_forked)
    }

    /// The most ranks that one of its runs can have.
    pub(super) fn most_ranks(&self) -> u64 {
        if self.collected.contains_key(collected::LEAST_RANKS) { u64::MAX } else { self.ranks() }
    }

    /// The runs whose own times it has. A report of one run gives that run.
    pub(super) fn runs(&self) -> std::borrow::Cow<'_, [Repeat]> {
        if self.each_run.is_empty() && self.processes > 0 {
            vec![Repeat::of(self)].into()
        } else {
            self.each_run.as_slice().into()
        }
    }

    /// Adds the runs of `other` to `each_run`, and must be called before the sums are merged.
    /// `each_run` stays empty as long as all that is merged belongs to one run.
    pub(super) fn merge_runs(&mut self, other: &Self) {
        if self.processes == 0 {
            return self.each_run.clone_from(&other.each_run);
        }
        let size = self.most_ranks().max(other.most_ranks());
        let is_copy = self.sources.iter().len() > 0
            && self.sources == other.sources
            && self.collected.get(collected::WALL) == other.collected.get(collected::WALL);
        let is_one_run = self.each_run.is_empty()
            && other.each_run.is_empty()
            && RunIdentity::of(self).admits(&RunIdentity::of(other), size);
        if other.processes == 0 || is_copy || is_one_run {
            return;
        }
        if self.each_run.is_empty() {
            self.each_run.push(Repeat::of(self));
        }
        let runs = &mut self.each_run;
        for theirs in other.runs().iter() {
            let most = (MAX_TIMES / runs[0].rows.len().max(1)).clamp(MIN_REPEATS, MAX_REPEATS);
            match theirs.identity.place_among(&mut runs.iter().map(|run| Some(&run.identity)), size)
            {
                Some(at) => runs[at].join(theirs),
                None if runs.len() < most => runs.push(theirs.clone()),
                None => {}
            }
        }
    }
}
