//! How long a job's ranks were busy, in memory that does not grow with their number.
//!
//! The ranks are cut into at most 64 ranges, whose width is a power of two. Each range lies wholly in
//! one of any wider cut, so the order of merging does not matter.

use super::MinMax;
use crate::sys::sort;

const MOST_RANGES: u32 = 64;

/// The ranges that have any rank in the report, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RankRanges(pub Vec<RankRange>);

/// The busy time of neighbouring ranks, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RankRange {
    /// How many processes' times are in `sum`.
    pub count: u64,
    pub sum: u128,
    /// Its slowest rank also says which range this is.
    pub busy: MinMax,
}

impl RankRanges {
    /// How many ranks a range spans. The first begins at rank 0.
    pub fn width(&self) -> u32 {
        let last = self.0.last().map_or(0, |range| range.busy.slowest);
        (last / MOST_RANGES + 1).next_power_of_two()
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
        sort::by_key(&mut self.0, |range| range.busy.slowest);
        let width = self.width();
        self.0.dedup_by(|next, kept| {
            let is_same = next.busy.slowest / width == kept.busy.slowest / width;
            if is_same {
                kept.count = kept.count.saturating_add(next.count);
                kept.sum = kept.sum.saturating_add(next.sum);
                kept.busy.merge(next.busy);
            }
            is_same
        });
    }
}
