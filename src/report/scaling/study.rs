//! Sorting the reports of a study into runs, and then the runs into sizes.

use super::Scaling;
use crate::report::{MergeError, Merger, Report, Tree, collected};

/// Why reports make no scaling study.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ScalingError {
    /// Reports of one size do not belong together.
    #[error(transparent)]
    Merge(#[from] MergeError),
    /// A run lacks the key, or its value is no size.
    #[error("{name} has no number above 0 as its `{key}`")]
    NoSize {
        /// The first report of that run.
        name: String,
        /// What the runs were to be grouped by.
        key: String,
    },
    /// All runs have the same value of this key.
    #[error(
        "a study needs two sizes, and all runs have the same `{0}`: add runs, or group them by another key"
    )]
    OneSize(String),
    /// The run of this report had not finished, and so would look fast.
    #[error("{0} is of a run that had not finished: leave it out")]
    Partial(String),
}

crate::sys::text::debug_as_display!(ScalingError);

/// Collects the reports for a [`Scaling`]: of whole jobs, single ranks or merged repeats, in any order.
#[derive(Clone, Debug, Default)]
pub struct Study {
    runs: Vec<Merger>,
}

impl Study {
    /// Adds a report, whose `name` is for errors.
    pub fn add(&mut self, name: impl ToString, report: Report) -> Result<(), ScalingError> {
        if report.is_partial {
            return Err(ScalingError::Partial(name.to_string()));
        }
        // Only a whole run knows its size: one rank may have more threads, or set the metadata.
        let part = Merger::of_one(&name.to_string(), report);
        let size = part.sum.most_ranks();
        let mut runs =
            self.runs.iter().map(|run| run.identity().filter(|_| run.sum.most_ranks() == size));
        match part.identity().and_then(|identity| identity.place_among(&mut runs, size)) {
            Some(at) => self.runs[at].absorb(part)?,
            None => self.runs.push(part),
        }
        Ok(())
    }

    /// Groups the runs by their ranks or, if those are all the same, by their threads.
    pub fn finish(self) -> Result<Scaling, ScalingError> {
        let has_ranks = self.runs.iter().any(|run| run.sum.ranks() != self.runs[0].sum.ranks());
        self.by(if has_ranks { collected::RANKS } else { collected::THREADS })
    }

    /// Groups the runs by `"ranks"`, by `"threads"`, or by a key of their metadata.
    pub fn by(self, key: &str) -> Result<Scaling, ScalingError> {
        let mut groups: Vec<(f64, Merger)> = Vec::new();
        for run in self.runs {
            let size = size(&run.sum, key).filter(|size| size.is_finite() && *size > 0.0);
            let size =
                size.ok_or_else(|| ScalingError::NoSize { name: run.name(), key: key.to_owned() })?;
            match groups.binary_search_by(|(other, _)| other.total_cmp(&size)) {
                Ok(at) => groups[at].1.absorb(run)?,
                Err(at) => groups.insert(at, (size, run)),
            }
        }
        if groups.len() < 2 {
            return Err(ScalingError::OneSize(key.to_owned()));
        }
        let merged = groups.into_iter().map(|(size, group)| Ok((size, group.finish()?)));
        Ok(Scaling::new(key, &merged.collect::<Result<Vec<_>, MergeError>>()?))
    }
}

fn size(run: &Report, key: &str) -> Option<f64> {
    match key {
        _ if run.metadata.contains_key(key) => run.metadata_number(key),
        collected::RANKS => Some(run.ranks() as f64),
        collected::THREADS => working_threads(run).or_else(|| run.per_repeat(key)).map(f64::round),
        _ => run.collected_number(key),
    }
}

/// The most threads that shared one row, so that a caller which only waits is not among them.
fn working_threads(run: &Report) -> Option<f64> {
    let in_tree = |tree: &Tree| {
        let rows = tree.rows();
        let mut threads: Vec<_> = rows.iter().map(|row| row.stats.over_threads.count).collect();
        // If workers have no regions of their own, their caller's row is all there is.
        let is_callers = tree.callers_rows();
        rows.iter()
            .filter_map(|row| row.parent)
            .filter(|&at| is_callers[at])
            .for_each(|at| threads[at] = 0);
        // Workers that did not enter have a region at the top level, and their caller has it deeper.
        for row in rows.iter().filter(|row| row.parent.is_some()) {
            if let Some(at) = tree.find(None, &row.name)
                && (rows[at].stats.overlaps || rows[at].stats.wall.is_none())
            {
                threads[at] =
                    rows[at].stats.over_threads.count.saturating_add(row.stats.ranks.count);
            }
        }
        threads.into_iter().chain(rows.iter().map(|row| row.stats.team)).max()
    };
    let threads = in_tree(&run.measurements.profiles).max(in_tree(&run.measurements.regions))?;
    let all = run.per_repeat(collected::THREADS).unwrap_or(f64::MAX);
    (threads > 0).then(|| all.min(threads as f64 / run.repeats() as f64))
}
