//! Merging that refuses what would give wrong figures.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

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
    /// Each run, with the first report that had a part of it.
    runs: Vec<(RunIdentity, ReportName)>,
    /// By run, first rank and number of resets.
    claims: BTreeMap<(RunId, u32, Option<u64>), (u32, ReportName)>,
    /// Version 1 names no runs. A copy has the same contents, and a merged report has the very
    /// wall time of one of its parts.
    contents: BTreeMap<u64, ReportName>,
    walls: BTreeMap<u64, Wall>,
}

type ReportName = Arc<str>;

#[derive(Clone, Debug)]
struct Wall {
    name: ReportName,
    is_merged: bool,
    has_sources: bool,
}

impl Merger {
    /// Adds a report, whose `name` is for errors. After an error, it is as it was before.
    pub fn add(&mut self, name: impl ToString, report: Report) -> Result<(), MergeError> {
        self.absorb(Self::of_one(&name.to_string(), report))
    }

    /// The merged report. Of several runs, each must have the same ranks here.
    pub fn finish(self) -> Result<Report, MergeError> {
        let differ = |a: &RunIdentity, b: &RunIdentity| {
            let knows_ranks = |run: &RunIdentity| {
                let known = run.ranks.iter().map(|[first, last]| u64::from(last - first) + 1);
                known.sum::<u64>() == run.processes
            };
            let is_whole = |run: &RunIdentity| {
                run.processes > 0 && run.processes.is_multiple_of(self.sum.ranks())
            };
            let is_alike = if knows_ranks(a) && knows_ranks(b) {
                a.ranks == b.ranks
            } else {
                a.processes == b.processes
            };
            !(is_alike || (is_whole(a) && is_whole(b)))
        };
        match self.runs.iter().find(|(run, _)| differ(&self.runs[0].0, run)) {
            Some((_, name)) => Err(MergeError::DifferentRanks(self.name(), name.to_string())),
            None => Ok(self.sum),
        }
    }

    /// That of its first report.
    pub(super) fn name(&self) -> String {
        self.runs.first().map(|(_, name)| name.to_string()).unwrap_or_default()
    }

    pub(super) fn of_one(name: &str, report: Report) -> Self {
        if report.processes == 0 {
            return Self::default();
        }
        let (name, is_merged) = (ReportName::from(name), report.processes > 1);
        let has_sources = report.sources.iter().len() > 0;
        let mut identities: Vec<_> =
            report.each_run.iter().map(|run| run.identity.clone()).collect();
        if identities.is_empty() {
            identities.push(RunIdentity::of(&report));
        }
        // What a process captured before and after a reset is not the same work.
        let resets = (!is_merged).then(|| report.counts()[Count::Resets]);
        let claims = (report.sources.iter())
            .map(|(id, ranks)| ((id, *ranks.start(), resets), (*ranks.end(), name.clone())));
        let longest = report.collected_number(collected::WALL).map(|nanos| nanos as u64);
        let walls = identities.iter().filter_map(|run| run.wall).chain(longest);
        let wall = Wall { name: name.clone(), is_merged, has_sources };
        Self {
            claims: claims.collect(),
            contents: (!has_sources).then(|| (digest(&report), name.clone())).into_iter().collect(),
            walls: walls.map(|nanos| (nanos, wall.clone())).collect(),
            runs: identities.into_iter().map(|run| (run, name.clone())).collect(),
            sum: report,
        }
    }

    /// Its run, if it has just one.
    pub(super) fn identity(&self) -> Option<&RunIdentity> {
        if let [(identity, _)] = &self.runs[..] { Some(identity) } else { None }
    }

    /// Whether their jobs may be of one size.
    pub(super) fn is_sized_like(&self, other: &Self) -> bool {
        self.sum.most_ranks() == other.sum.most_ranks()
    }

    pub(super) fn absorb(&mut self, other: Self) -> Result<(), MergeError> {
        if other.runs.is_empty() {
            return Ok(());
        } else if self.runs.is_empty() {
            *self = other;
            return Ok(());
        }
        if let Some([ours, theirs]) = self.overlap(&other) {
            return Err(MergeError::CountedTwice(ours.to_string(), theirs.to_string()));
        }
        if !self.is_sized_like(&other) {
            let (names, ranks) =
                ([self.name(), other.name()], [self.sum.ranks(), other.sum.ranks()]);
            return Err(MergeError::DifferentSizes { names, ranks });
        }
        let size = self.sum.most_ranks();
        for (theirs, name) in other.runs {
            match theirs.place_among(self.runs.iter().map(|(run, _)| (run, size))) {
                Some(at) => self.runs[at].0.join(&theirs),
                None => self.runs.push((theirs, name)),
            }
        }
        self.sum.merge(&other.sum);
        self.claims.extend(other.claims);
        self.contents.extend(other.contents);
        self.walls.extend(other.walls);
        Ok(())
    }

    /// A report of each that holds the same work.
    fn overlap<'a>(&'a self, other: &'a Self) -> Option<[&'a ReportName; 2]> {
        let by_source = other.claims.iter().find_map(|(&(id, first, resets), (last, theirs))| {
            let before = self.claims.range((id, 0, None)..=(id, *last, Some(u64::MAX))).rev();
            let mut shared = before.take_while(|(_, (end, _))| *end >= first);
            let found = shared.find(|((.., ours), _)| ours.zip(resets).is_none_or(|(a, b)| a == b));
            found.map(|(_, (_, ours))| [ours, theirs])
        });
        let by_contents = (other.contents.iter())
            .find_map(|(digest, theirs)| Some([self.contents.get(digest)?, theirs]));
        let by_wall = other.walls.iter().find_map(|(nanos, theirs)| {
            let ours = self.walls.get(nanos)?;
            let is_part =
                (ours.is_merged || theirs.is_merged) && !(ours.has_sources && theirs.has_sources);
            is_part.then_some([&ours.name, &theirs.name])
        });
        by_source.or(by_contents).or(by_wall)
    }
}

fn digest(report: &Report) -> u64 {
    let rows = report.measurements.trees().into_iter().flat_map(|tree| tree.rows());
    let rows: Vec<_> = rows.map(|row| (&row.name, row.stats.count, row.stats.total)).collect();
    let facts = format!("{:?}", [&report.collected, &report.metadata]);
    BuildHasherDefault::<DefaultHasher>::default().hash_one((report.rank, facts, rows))
}
