//! Merging that refuses what would give wrong figures.
//!
//! [`Report::merge`] adds up whatever it is given. A [`Merger`] first checks that no process would
//! count twice, and that all runs are alike. For that it remembers, of each report that it
//! has added, which ranks of which run it held.

use hashbrown::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::metadata::MAX_EXACT_INTEGER;
use super::repeats::RunIdentity;
use super::{Count, Report, Sources, collected};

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
    /// They are of runs of different programs, or with different numbers of threads.
    #[error(
        "{} and {} are runs of {difference}, and so no repeats: keep them apart{}",
        .names[0], .names[1],
        if .difference.ends_with(" threads") { ". If a pool's threads vary by chance, set the metadata `threads`" } else { "" }
    )]
    #[non_exhaustive]
    Unlike {
        /// A report of each run.
        names: [String; 2],
        /// What differs, in words.
        difference: String,
    },
    /// With this report, there would be more than 2⁵³ processes.
    #[error("{0} has more processes than a merged report can count")]
    TooManyProcesses(String),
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
///
/// Where files name no launch, as in version 1, ranks are one run if they differ, share a batch
/// job, and ran within a minute of each other. A serial run beside repeats that 0.1.0 merged from
/// it is noticed only if it was their longest.
#[derive(Clone, Debug, Default)]
pub struct Merger {
    pub(super) sum: Report,
    inputs: Vec<Input>,
    /// Each run, with the index of the first input that had a part of it. Unlike `sum.each_run`, it
    /// has no limit.
    runs: Vec<(RunIdentity, usize)>,
    fingerprints: HashMap<Fingerprint, usize>,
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
#[derive(Clone, Debug)]
struct Input {
    name: String,
    /// How often its process had reset its timers. `None` if it is merged from several processes.
    resets: Option<u64>,
    sources: Sources,
}

impl Merger {
    /// Adds a report, whose `name` is for errors. After an error, it is as it was before.
    pub fn add(&mut self, name: impl ToString, report: Report) -> Result<(), MergeError> {
        self.absorb(Self::of_one(&name.to_string(), report))
    }

    /// The merged report. Several runs must be of one program, with the same ranks and threads.
    pub fn finish(self) -> Result<Report, MergeError> {
        let is_whole =
            |run: &RunIdentity| run.processes > 0 && run.processes.is_multiple_of(self.sum.ranks());
        for (run, input) in &self.runs {
            let (first, name) = (&self.runs[0].0, || self.inputs[*input].name.clone());
            if !(first.has_ranks_of(run) || (is_whole(first) && is_whole(run))) {
                return Err(MergeError::DifferentRanks(self.name(), name()));
            } else if let Some(difference) = first.unlike(run) {
                return Err(MergeError::Unlike { names: [self.name(), name()], difference });
            }
        }
        Ok(self.sum)
    }

    /// The name of its first report.
    pub(super) fn name(&self) -> String {
        self.inputs.first().map(|input| input.name.clone()).unwrap_or_default()
    }

    /// A merger that holds only `report`.
    pub(super) fn of_one(name: &str, report: Report) -> Self {
        if report.processes == 0 {
            return Self::default();
        }
        let mut runs: Vec<_> =
            report.each_run.iter().map(|run| (run.identity.clone(), 0)).collect();
        if runs.is_empty() {
            runs.push((RunIdentity::of(&report), 0));
        }
        let longest = report.collected_number(collected::WALL).map(|nanos| nanos as u64);
        let walls = runs.iter().filter_map(|(run, _)| run.wall).chain(longest);
        let digest =
            (report.sources.iter().len() == 0).then(|| Fingerprint::Digest(digest(&report)));
        let fingerprints =
            walls.map(Fingerprint::WallTime).chain(digest).map(|it| (it, 0)).collect();
        let resets = (report.processes == 1).then(|| report.counts()[Count::Resets]);
        let input = Input { name: name.to_owned(), resets, sources: report.sources.clone() };
        Self { sum: report, inputs: vec![input], runs, fingerprints }
    }

    /// The identity of its run, if it holds just one.
    pub(super) fn identity(&self) -> Option<&RunIdentity> {
        if let [(identity, _)] = &self.runs[..] { Some(identity) } else { None }
    }

    /// Adds all that `other` holds. After an error, it is as it was before.
    pub(super) fn absorb(&mut self, other: Self) -> Result<(), MergeError> {
        if u128::from(self.sum.processes) + u128::from(other.sum.processes) > MAX_EXACT_INTEGER {
            return Err(MergeError::TooManyProcesses(other.name()));
        } else if other.runs.is_empty() {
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
                None => self.runs.push((theirs, self.inputs.len() + input)),
            }
        }
        self.sum.merge(&other.sum);
        let fingerprints = other.fingerprints.into_iter();
        self.fingerprints.extend(fingerprints.map(|(it, input)| (it, self.inputs.len() + input)));
        self.inputs.extend(other.inputs);
        Ok(())
    }

    /// The names of an input of each merger that hold the same work, if there are such.
    fn overlap<'a>(&'a self, other: &'a Self) -> Option<[&'a str; 2]> {
        // The sum tells quickly whether any of our inputs needs to be looked at.
        let mut suspects = other.inputs.iter().filter(|it| self.sum.sources.overlaps(&it.sources));
        let by_ranks = suspects.find_map(|theirs| {
            // What a process captured before and after a reset is not the same work.
            let same_resets =
                |ours: &&Input| ours.resets.zip(theirs.resets).is_none_or(|(a, b)| a == b);
            let ours = self
                .inputs
                .iter()
                .filter(same_resets)
                .find(|it| it.sources.overlaps(&theirs.sources))?;
            Some([ours.name.as_str(), &theirs.name])
        });
        let by_fingerprint = other.fingerprints.iter().filter_map(|(&fingerprint, &theirs)| {
            let (ours, theirs) =
                (&self.inputs[*self.fingerprints.get(&fingerprint)?], &other.inputs[theirs]);
            // The ranks of a job may have one wall time, so that only tells of a merged report.
            let is_merged = ours.resets.is_none() || theirs.resets.is_none();
            let is_same = (is_merged || matches!(fingerprint, Fingerprint::Digest(_)))
                && [ours, theirs].iter().any(|input| input.sources.iter().len() == 0);
            is_same.then_some([ours.name.as_str(), &theirs.name])
        });
        // A hash table has no order, and the error should be the same every time.
        by_ranks.or_else(|| by_fingerprint.min())
    }
}

/// A hash of a report's contents.
fn digest(report: &Report) -> u64 {
    let rows = report.measurements.trees().into_iter().flat_map(|tree| tree.rows());
    let rows: Vec<_> = rows.map(|row| (&row.name, row.stats.count, row.stats.total)).collect();
    let facts = format!("{:?}", [&report.collected, &report.metadata]);
    BuildHasherDefault::<DefaultHasher>::default().hash_one((report.rank, facts, rows))
}
