//! Merging that refuses what would give wrong figures.
//!
//! [`Report::merge`] adds up whatever it is given. A [`Merger`] first checks that no process would
//! count twice, and that all runs have the same ranks. For that it remembers, of each report that it
//! has added, which ranks of which run it held.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use hashbrown::HashMap;

use super::repeats::RunIdentity;
use super::{Count, Report, RunId, collected};

/// Why reports were not merged. Each has the names that were given to [`Merger::add`].
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// One report came twice, or a merged one beside a part of it.
    #[error(
        "{0} and {1} hold the work of the same process, which would count twice: leave one out"
    )]
    CountedTwice(String, String),
    /// They are of jobs of different sizes.
    #[error(
        "{} is of a job of size {}, and {} of size {}: remove the files that an earlier job left, or compare the sizes with `timeprofile scaling`",
        .names[0], .ranks[0], .names[1], .ranks[1]
    )]
    DifferentSizes {
        /// The two reports.
        names: [String; 2],
        /// The ranks of each one's job.
        ranks: [u64; 2],
    },
    /// They are of different runs, and other ranks of one are there than of the other.
    #[error(
        "{0} and {1} are of different runs, of which not the same ranks are here: remove the files that an earlier job left, add those that are missing, or compare sizes with `timeprofile scaling`"
    )]
    DifferentRanks(String, String),
}

crate::sys::text::debug_as_display!(MergeError);

/// [`Report::merge`] for reports of unknown origin, such as the files in a folder. It knows which
/// process of which run each one is, and refuses those that do not belong together.
///
/// ```
/// use timeprofile::{Merger, Report};
///
/// let mut merger = Merger::default();
/// merger.add("this process", Report::capture())?;
/// println!("{}", merger.finish()?);
/// # Ok::<(), timeprofile::MergeError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Merger {
    pub(super) sum: Report,
    /// Each run, with the first input that had a part of it. Unlike `sum.each_run`, it has no limit.
    runs: Vec<(RunIdentity, Arc<Input>)>,
    /// The ranks of each run that are in the sum, ordered by the first rank of each range.
    ranks: HashMap<RunId, Vec<RankRange>>,
    fingerprints: HashMap<Fingerprint, Arc<Input>>,
}

/// What recognises the work in a file of version 1, which names no runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Fingerprint {
    /// A copy of the file has the same [`digest`].
    Digest(u64),
    /// A merged report has the exact wall time of one of its parts.
    WallTime(u64),
}

/// What is remembered of a report that was added.
#[derive(Debug)]
struct Input {
    name: String,
    /// How often its process had reset its timers. `None` if it is merged from several processes.
    resets: Option<u64>,
    names_its_runs: bool,
}

#[derive(Clone, Debug)]
struct RankRange {
    first: u32,
    last: u32,
    input: Arc<Input>,
}

impl Merger {
    /// Adds a report, whose `name` is for errors. After an error, it is as it was before.
    pub fn add(&mut self, name: impl ToString, report: Report) -> Result<(), MergeError> {
        self.absorb(Self::of_one(&name.to_string(), report))
    }

    /// The merged report. Of several runs, each must have the same ranks here.
    pub fn finish(self) -> Result<Report, MergeError> {
        let is_whole =
            |run: &RunIdentity| run.processes > 0 && run.processes.is_multiple_of(self.sum.ranks());
        for (run, input) in &self.runs {
            let first = &self.runs[0].0;
            if !(first.has_ranks_of(run) || (is_whole(first) && is_whole(run))) {
                return Err(MergeError::DifferentRanks(self.name(), input.name.clone()));
            }
        }
        Ok(self.sum)
    }

    /// The name of its first report.
    pub(super) fn name(&self) -> String {
        self.runs.first().map(|(_, input)| input.name.clone()).unwrap_or_default()
    }

    /// A merger that holds only `report`.
    pub(super) fn of_one(name: &str, report: Report) -> Self {
        let mut merger = Self::default();
        if report.processes == 0 {
            return merger;
        }
        let resets = (report.processes == 1).then(|| report.counts()[Count::Resets]);
        let names_its_runs = report.sources.iter().len() > 0;
        let input = Arc::new(Input { name: name.to_owned(), resets, names_its_runs });
        merger.runs.extend(report.each_run.iter().map(|run| (run.identity.clone(), input.clone())));
        if merger.runs.is_empty() {
            merger.runs.push((RunIdentity::of(&report), input.clone()));
        }
        for (run, ranks) in report.sources.iter() {
            let (first, last) = ranks.into_inner();
            merger.ranks.entry(run).or_default().push(RankRange {
                first,
                last,
                input: input.clone(),
            });
        }
        let longest = report.collected_number(collected::WALL).map(|nanos| nanos as u64);
        let walls = merger.runs.iter().filter_map(|(run, _)| run.wall).chain(longest);
        let digest = (!names_its_runs).then(|| Fingerprint::Digest(digest(&report)));
        for fingerprint in walls.map(Fingerprint::WallTime).chain(digest) {
            merger.fingerprints.insert(fingerprint, input.clone());
        }
        Self { sum: report, ..merger }
    }

    /// The identity of its run, if it holds just one.
    pub(super) fn identity(&self) -> Option<&RunIdentity> {
        if let [(identity, _)] = &self.runs[..] { Some(identity) } else { None }
    }

    /// Adds all that `other` holds. After an error, it is as it was before.
    pub(super) fn absorb(&mut self, other: Self) -> Result<(), MergeError> {
        if other.runs.is_empty() {
            return Ok(());
        } else if self.runs.is_empty() {
            *self = other;
            return Ok(());
        }
        if let Some([ours, theirs]) = self.overlap(&other) {
            return Err(MergeError::CountedTwice(ours.to_owned(), theirs.to_owned()));
        }
        let size = self.sum.most_ranks();
        if size != other.sum.most_ranks() {
            let (names, ranks) =
                ([self.name(), other.name()], [self.sum.ranks(), other.sum.ranks()]);
            return Err(MergeError::DifferentSizes { names, ranks });
        }
        for (theirs, input) in other.runs {
            match theirs.place_among(&mut self.runs.iter().map(|(run, _)| Some(run)), size) {
                Some(at) => self.runs[at].0.join(&theirs),
                None => self.runs.push((theirs, input)),
            }
        }
        self.sum.merge(&other.sum);
        for (run, ranges) in other.ranks {
            let ours = self.ranks.entry(run).or_default();
            for range in ranges {
                ours.insert(ours.partition_point(|our| our.first <= range.first), range);
            }
        }
        self.fingerprints.extend(other.fingerprints);
        Ok(())
    }

    /// The names of an input of each merger that hold the same work, if there are such.
    fn overlap<'a>(&'a self, other: &'a Self) -> Option<[&'a str; 2]> {
        let by_ranks = other.ranks.iter().filter_map(|(run, theirs)| {
            let ours = self.ranks.get(run)?;
            theirs.iter().find_map(|range| Some([range.overlap(ours)?, &range.input.name]))
        });
        let by_fingerprint = other.fingerprints.iter().filter_map(|(&fingerprint, theirs)| {
            let ours = self.fingerprints.get(&fingerprint)?;
            // The ranks of a job may have one wall time, so that only tells of a merged report.
            let is_merged = ours.resets.is_none() || theirs.resets.is_none();
            let is_same = (is_merged || matches!(fingerprint, Fingerprint::Digest(_)))
                && !(ours.names_its_runs && theirs.names_its_runs);
            is_same.then_some([ours.name.as_str(), &theirs.name])
        });
        // A hash table has no order, and the error should be the same every time.
        by_ranks.min().or_else(|| by_fingerprint.min())
    }
}

impl RankRange {
    /// The name of an input among `ranges`, which are of the same run, that holds some of this work.
    fn overlap<'a>(&self, ranges: &'a [Self]) -> Option<&'a str> {
        let before =
            ranges[..ranges.partition_point(|range| range.first <= self.last)].iter().rev();
        let mut shared =
            before.take_while(|range| range.last >= self.first).map(|range| &range.input);
        // What a process captured before and after a reset is not the same work.
        let found =
            shared.find(|input| input.resets.zip(self.input.resets).is_none_or(|(a, b)| a == b));
        found.map(|input| input.name.as_str())
    }
}

/// A hash of a report's contents.
fn digest(report: &Report) -> u64 {
    let rows = report.measurements.trees().into_iter().flat_map(|tree| tree.rows());
    let rows: Vec<_> = rows.map(|row| (&row.name, row.stats.count, row.stats.total)).collect();
    let facts = format!("{:?}", [&report.collected, &report.metadata]);
    BuildHasherDefault::<DefaultHasher>::default().hash_one((report.rank, facts, rows))
}
