//! How much wall time the long intervals of each timer covered, over all threads of a process.
//!
//! Sums cannot tell four threads that ran together from four that took turns. So a thread that ends
//! a long interval adds it here, where it is merged with those that it overlaps. Short intervals
//! never come here, so that they write nothing shared, and they are taken to have run together.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// An interval of this many nanoseconds is long. Adding one costs well under a thousandth of that.
pub const LONG_NANOS: u64 = 500_000;

/// The keys under which the roots of each tree are found, and that of all timers together.
pub const REGIONS: u64 = 0;
pub const PROFILES: u64 = 1;
pub const GLOBALS: u64 = 2;
pub const ANY_TIMER: u64 = 3;

/// Further timers are taken to have only short intervals.
const MAX_TIMERS: usize = 4096;
const MAX_STRETCHES: usize = 16;

/// The key of the row `name` below the one with the key `parent`. It is a hash, and strong enough to
/// stand for the whole path.
pub fn key(parent: u64, name: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((parent, name))
}

/// Sorted by key. It lives until the process ends, when Valgrind would report a hash table as
/// possibly lost.
#[derive(Clone, Debug, Default)]
pub struct Coverage(Vec<(u64, TimerCoverage)>);

#[derive(Clone, Debug, Default)]
struct TimerCoverage {
    /// The sum of the long intervals.
    sum: u64,
    /// In order, and apart from each other.
    stretches: Vec<Stretch>,
}

/// Part of the time between two moments. Only the oldest stretch has gaps, since old ones are joined.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    start: u64,
    end: u64,
    covered: u64,
}

impl Coverage {
    fn find(&self, key: u64) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |&(key, _)| key)
    }

    /// Adds a long interval between two moments, in nanoseconds.
    pub fn add(&mut self, key: u64, start: u64, end: u64) {
        let at = match self.find(key) {
            Ok(at) => at,
            Err(_) if self.0.len() >= MAX_TIMERS => return,
            Err(at) => {
                // So that only a timer's first long interval allocates.
                let stretches = Vec::with_capacity(MAX_STRETCHES + 1);
                self.0.insert(at, (key, TimerCoverage { sum: 0, stretches }));
                at
            }
        };
        let TimerCoverage { sum, stretches } = &mut self.0[at].1;
        *sum = sum.saturating_add(end - start);
        let first = stretches.partition_point(|old| old.end < start);
        let after = stretches.partition_point(|old| old.start <= end);
        let mut joined = Stretch { start, end, covered: end - start };
        for old in stretches.drain(first..after) {
            let outside = start.saturating_sub(old.start) + old.end.saturating_sub(end);
            let density = old.covered as f64 / (old.end - old.start).max(1) as f64;
            joined.covered += (outside as f64 * density) as u64;
            (joined.start, joined.end) = (joined.start.min(old.start), joined.end.max(old.end));
        }
        stretches.insert(first, joined);
        if stretches.len() > MAX_STRETCHES {
            let oldest = stretches.remove(0);
            stretches[0].start = oldest.start;
            stretches[0].covered += oldest.covered;
        }
    }

    /// The sum of a timer's long intervals, and the wall time that they covered.
    pub fn of(&self, key: u64) -> [f64; 2] {
        self.find(key).map_or([0.0; 2], |at| {
            let timer = &self.0[at].1;
            [timer.sum as f64, timer.stretches.iter().map(|it| it.covered as f64).sum()]
        })
    }

    /// The time in which at least one thread was in a timer, given each thread's total there.
    /// Short and open intervals may overlap the long ones, so the sum is held to the process's `most`.
    pub fn wall(&self, key: u64, totals: &[u64], most: f64) -> f64 {
        let busiest = totals.iter().max().map_or(0.0, |&total| total as f64);
        let threads = totals.iter().filter(|&&total| total > 0).count();
        if threads < 2 {
            return busiest;
        }
        let (total, [sum, covered]) =
            (totals.iter().map(|&it| it as f64).sum::<f64>(), self.of(key));
        // The row may hold less than was added here, as after a profile's own reset. Its long
        // intervals are then taken to have overlapped as much as all did.
        let long = total.min(sum);
        busiest.max(most.min(long * covered / sum.max(1.0) + (total - long) / threads as f64))
    }
}
