//! The wall time that no row covers.
//!
//! A report has sums, and no moments. Threads, profiles and regions may have run at the same time
//! or one after another, so in general the figures prove only bounds.

use hashbrown::HashMap;

use super::NEGLIGIBLE;
use crate::report::{Count, Report, Stats, Tree, collected};

/// In nanoseconds. Of several processes, it is about the one that ran longest, whose wall time the
/// report has.
#[derive(Clone, Copy, Debug)]
pub struct Untimed {
    pub wall: u128,
    pub least: u128,
    /// Known only for one process.
    pub most: Option<u128>,
}

impl Untimed {
    /// `None` if the report has no wall time, or shows no gap worth telling.
    pub fn of(report: &Report) -> Option<Self> {
        let wall = report.collected_number(collected::WALL)? as u128;
        let (profiles, regions) = (&report.measurements.profiles, &report.measurements.regions);
        let is_merged = report.processes > 1;

        // At most, nothing overlapped, and this process was the slowest in everything.
        let longest = |stats: &Stats| {
            let has_max = is_merged && stats.ranks.count > 0;
            if has_max { stats.ranks.total.max.into() } else { stats.total }
        };
        let apart =
            roots(profiles).chain(roots(regions)).map(longest).fold(0, u128::saturating_add);

        // At least, some thread spent the mean of all threads in a root, or in its regions.
        let on_threads =
            (roots(profiles).chain(roots(&report.measurements.global)).chain(roots(regions)))
                .map(|stats| (stats.total, stats.threads))
                .chain([(regions.total(), report.counts()[Count::RegionThreads])]);
        let means = on_threads.filter_map(|(time, threads)| time.checked_div(threads.into()));

        // And the busiest thread spent its own time there. One thread's regions never overlap.
        let mut in_regions: HashMap<u32, u128> = HashMap::new();
        for span in roots(regions).map(|stats| stats.over_threads.total) {
            *in_regions.entry(span.thread).or_default() += u128::from(span.max);
        }
        let in_profiles = (roots(profiles).chain(roots(&report.measurements.global)))
            .map(|stats| stats.over_threads.total.max.into());
        let together = means.chain(in_regions.into_values()).chain(in_profiles).max();

        let least = wall.saturating_sub(apart);
        let most = (!is_merged).then(|| wall.saturating_sub(together.unwrap_or(0)).max(least));
        let gap = most.unwrap_or(least);
        (gap > 0 && gap as f64 >= NEGLIGIBLE * wall as f64).then_some(Self { wall, least, most })
    }
}

fn roots(tree: &Tree) -> impl Iterator<Item = &Stats> {
    tree.rows().iter().filter(|row| row.parent.is_none()).map(|row| &row.stats)
}
