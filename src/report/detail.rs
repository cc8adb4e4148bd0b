//! What a row holds beside its [`Stats`], which users copy about and so are of a fixed size.

use super::histogram::Histogram;
use super::{Spread, Stats, Steps};

#[derive(Clone, Debug, Default)]
pub(crate) struct Detail {
    /// Empty for global timers, and wherever a report of version 1 went in.
    pub histogram: Histogram,
    /// By thread, in order. Only the process that measured them has these: they are not saved.
    pub by_thread: Vec<ThreadTimes>,
    /// For the turns of a loop, unless a report of version 1 went in.
    pub steps: Option<Box<Steps>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadTimes {
    pub thread: u32,
    pub total: u64,
    pub self_time: u64,
}

impl PartialEq for Detail {
    fn eq(&self, other: &Self) -> bool {
        self.histogram == other.histogram && self.steps == other.steps
    }
}

impl Detail {
    /// The counts are of each side's intervals.
    pub fn merge(&mut self, other: &Self, counts: [u64; 2]) {
        if self.lacks_lengths(other, counts) {
            (self.histogram, self.steps) = Default::default();
        } else {
            self.histogram.merge(&other.histogram);
            match (&mut self.steps, &other.steps) {
                (Some(ours), Some(theirs)) => ours.merge(theirs),
                (ours, theirs) => *ours = ours.take().or_else(|| theirs.clone()),
            }
        }
        other.by_thread.iter().for_each(|times| self.add_thread_times(*times));
    }

    pub fn add_thread_times(&mut self, times: ThreadTimes) {
        match self.by_thread.binary_search_by_key(&times.thread, |ours| ours.thread) {
            Ok(at) => {
                let ours = &mut self.by_thread[at];
                ours.total = ours.total.saturating_add(times.total);
                ours.self_time = ours.self_time.saturating_add(times.self_time);
            }
            Err(at) => {
                // Most rows never get a second.
                self.by_thread.reserve_exact(self.by_thread.is_empty().into());
                self.by_thread.insert(at, times);
            }
        }
    }

    pub fn subtract(&mut self, earlier: &Self, counts: [u64; 2]) {
        if self.lacks_lengths(earlier, counts) {
            self.histogram = Histogram::default();
        }
        self.histogram.subtract(&earlier.histogram);
        // Maxima cannot be taken apart.
        self.steps.take_if(|_| counts[1] > 0);
        if counts[1] > 0 && earlier.by_thread.is_empty() {
            self.by_thread.clear();
        }
        self.by_thread.retain_mut(|ours| {
            let before = earlier.by_thread.binary_search_by_key(&ours.thread, |times| times.thread);
            let Ok(before) = before.map(|at| earlier.by_thread[at]) else { return true };
            ours.total = ours.total.saturating_sub(before.total);
            ours.self_time = ours.self_time.saturating_sub(before.self_time);
            ours.total > 0
        });
    }

    fn lacks_lengths(&self, other: &Self, counts: [u64; 2]) -> bool {
        [self, other].iter().zip(counts).any(|(side, count)| count > 0 && side.histogram.is_empty())
    }

    pub fn spread_over_threads(&self, rank: u32) -> Spread {
        let mut spread = Spread::default();
        for &ThreadTimes { thread, total, self_time } in &self.by_thread {
            spread.merge(&Spread::of_one([total.into(), self_time.into(), 0], rank, thread));
        }
        spread
    }

    pub fn set_percentiles(&self, stats: &mut Stats) {
        let (min, max) =
            stats.extremes.map_or((0, u64::MAX), |extremes| (extremes.min, extremes.max));
        let percentiles = self.histogram.percentiles([50, 90, 99]).filter(|_| stats.count > 0);
        stats.percentiles = percentiles.map(|nanos| nanos.map(|nanos| nanos.min(max).max(min)));
    }
}
