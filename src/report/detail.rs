//! What a row holds beside its [`Stats`], which users copy about and so are of a fixed size.

use super::Stats;
use super::histogram::Histogram;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Detail {
    /// Empty for global timers, and wherever a report of version 1 went in.
    pub histogram: Histogram,
}

impl Detail {
    /// The counts are of each side's intervals.
    pub fn merge(&mut self, other: &Self, counts: [u64; 2]) {
        if self.lacks_lengths(other, counts) {
            self.histogram = Histogram::default();
        } else {
            self.histogram.merge(&other.histogram);
        }
    }

    pub fn subtract(&mut self, earlier: &Self, counts: [u64; 2]) {
        if self.lacks_lengths(earlier, counts) {
            self.histogram = Histogram::default();
        }
        self.histogram.subtract(&earlier.histogram);
    }

    fn lacks_lengths(&self, other: &Self, counts: [u64; 2]) -> bool {
        [self, other].iter().zip(counts).any(|(side, count)| count > 0 && side.histogram.is_empty())
    }

    pub fn set_percentiles(&self, stats: &mut Stats) {
        let (min, max) =
            stats.extremes.map_or((0, u64::MAX), |extremes| (extremes.min, extremes.max));
        let percentiles = self.histogram.percentiles([50, 90, 99]).filter(|_| stats.count > 0);
        stats.percentiles = percentiles.map(|nanos| nanos.map(|nanos| nanos.min(max).max(min)));
    }
}
