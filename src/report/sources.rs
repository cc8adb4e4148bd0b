//! Which ranks of which runs a report holds, so that a merge can notice the same work twice.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Tells one run from all others. The ranks of a run under MPI share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RunId {
    /// Its process was forked during another run, whose launch it shares. This field comes first so
    /// that forked runs sort last.
    pub is_forked: bool,
    pub run: u64,
    /// Shared by the processes that a launcher started together. `None` if it did not tell.
    pub launch: Option<u64>,
}

/// The ranks of each run that went into a report. Files of version 1 add nothing to it.
///
/// Ranks are kept as ranges, so that a whole job takes no more room than one of its ranks. A key is
/// a run and the first rank of a range, and its value is the last rank.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sources(BTreeMap<(RunId, u32), u32>);

impl Sources {
    pub fn of_one(id: RunId, rank: u32) -> Self {
        let mut sources = Self::default();
        sources.0.insert((id, rank), rank);
        sources
    }

    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = (RunId, RangeInclusive<u32>)> + DoubleEndedIterator {
        self.0.iter().map(|(&(id, first), &last)| (id, first..=last))
    }

    /// How many of the processes are forked workers.
    pub fn forked(&self) -> u64 {
        let forked = self.0.iter().rev().take_while(|((id, _), _)| id.is_forked);
        forked.map(|((_, first), last)| u64::from(last - first) + 1).sum()
    }

    /// Whether both have some rank of some run.
    pub fn overlaps(&self, other: &Self) -> bool {
        other.iter().any(|(id, ranks)| {
            let nearest = self.0.range((id, 0)..=(id, *ranks.end())).next_back();
            nearest.is_some_and(|(_, last)| last >= ranks.start())
        })
    }

    /// Adds a range, and joins it with those that it overlaps or touches.
    #[inline]
    pub fn add(&mut self, id: RunId, ranks: RangeInclusive<u32>) {
        let (mut first, mut last) = ranks.into_inner();
        while let Some((&key, &end)) = self.0.range((id, 0)..=(id, last.saturating_add(1))).last()
            && end.saturating_add(1) >= first
        {
            self.0.remove(&key);
            (first, last) = (first.min(key.1), last.max(end));
        }
        self.0.insert((id, first), last);
    }

    /// The sources of what these runs did after so many nanoseconds. They get new ids, so that
    /// different stretches of one run can be merged without passing for the same work twice.
    #[inline]
    pub fn after(&self, nanos: u64) -> Self {
        let renamed = |id: RunId| RunId { run: id.run.wrapping_add(nanos), ..id };
        let mut later = Self::default();
        self.iter().for_each(|(id, ranks)| later.add(renamed(id), ranks));
        later
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(id, ranks)| self.add(id, ranks));
    }
}

#[cfg(test)]
mod tests {
    use super::{RunId, Sources};

    #[test]
    fn the_ranks_of_a_run_join_into_ranges_in_any_order() {
        let [ours, other] = [1, 2].map(|run| RunId { is_forked: false, run, launch: Some(9) });
        let mut parts: Vec<_> = [0, 1, 2, 3, 3, 5, 6, u32::MAX].map(|rank| (ours, rank)).into();
        parts.push((other, 4));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            random.shuffle(&mut parts);
            let mut sum = Sources::default();
            parts.iter().for_each(|&(id, rank)| sum.merge(&Sources::of_one(id, rank)));
            assert_eq!(
                sum.iter().collect::<Vec<_>>(),
                [(ours, 0..=3), (ours, 5..=6), (ours, u32::MAX..=u32::MAX), (other, 4..=4)]
            );
        }
    }
}
