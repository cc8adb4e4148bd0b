//! Whether new runs are slower than old ones: the Mann–Whitney test, shifted by half the bound.
//!
//! The means must differ by the bound. Then each new run is held against each old one, and a pair is
//! slower if it differs by half of that. With old runs of 100, 102 and 104 ms, new ones of 108, 120
//! and 900 ms and a bound of 10%, eight of the nine pairs are slower, and 104 against 108 is an
//! *exception*. A verdict allows only so many exceptions as chance would seldom give.
//!
//! Five runs a side have no exceptions by chance once in 252 times, which is too often if there are
//! many rows. The shift makes up for that, since noise seldom leaves a gap between the sides. A shift
//! by the whole bound would lose too many true slowdowns to one disturbed run.
//!
//! It does not matter by how much a pair is slower. So a new run that gets slower still, or an old
//! one that gets faster, can only remove exceptions: the test is monotone.

use super::Verdict;
use crate::report::comparison::mean;

/// With fewer runs on a side, their scatter is unknown, and only the means decide.
pub(crate) const FEWEST_RUNS: usize = 3;
/// The chance of a wrong verdict that is accepted, where there are runs enough to reach it.
const LEVEL: f64 = 0.05;
/// A change of fewer nanoseconds than this never counts.
const SMALLEST_CHANGE: f64 = 1e6;

#[derive(Clone, Copy, Debug, Default)]
pub struct RankTest {
    /// As a fraction of the old time.
    pub bound: f64,
    /// The exceptions that are allowed in a claim of a change. Any of many rows could make a false
    /// one, so they share the level between them.
    for_change: usize,
    /// Those that are allowed in a claim that one row is no slower.
    for_same: usize,
}

impl RankTest {
    /// A test for so many `rows`, each with these numbers of old and new `runs`.
    pub fn new(bound: f64, runs: [usize; 2], rows: usize) -> Self {
        let allowed = |level| {
            if runs[0].min(runs[1]) < FEWEST_RUNS {
                usize::MAX
            } else {
                critical_value(runs, level)
            }
        };
        Self { bound, for_change: allowed(LEVEL / rows.max(1) as f64), for_same: allowed(LEVEL) }
    }

    pub fn verdict(&self, old: &[f64], new: &[f64]) -> Verdict {
        let pairs = |wanted: Verdict, bound: f64| {
            let of_old = |&old: &f64| {
                new.iter().filter(|&&new| direction(old, new, bound) == wanted).count()
            };
            old.iter().map(of_old).sum::<usize>()
        };
        let exceptions = |change| old.len() * new.len() - pairs(change, self.bound / 2.0);
        match direction(mean(old), mean(new), self.bound) {
            Verdict::Same if pairs(Verdict::Slower, self.bound) <= self.for_same => Verdict::Same,
            change if change != Verdict::Same && exceptions(change) <= self.for_change => change,
            _ => Verdict::TooNoisy,
        }
    }

    /// Whether so many `runs` a side would give a verdict, if they went on like `old` and `new`.
    pub fn is_settled_by(&self, runs: usize, rows: usize, old: &[f64], new: &[f64]) -> bool {
        let (larger, known) = (Self::new(self.bound, [runs; 2], rows), old.len() * new.len());
        let scaled = |allowed: usize| allowed.saturating_mul(known) / (runs * runs);
        let (for_change, for_same) = (scaled(larger.for_change), scaled(larger.for_same));
        Self { for_change, for_same, ..larger }.verdict(old, new) != Verdict::TooNoisy
    }
}

/// The verdict on two single times.
pub fn direction(old: f64, new: f64, bound: f64) -> Verdict {
    match (new - old).abs() {
        change if change <= old * bound || change < SMALLEST_CHANGE => Verdict::Same,
        _ if new > old => Verdict::Slower,
        _ => Verdict::Faster,
    }
}

/// The largest count of exceptions that runs in a random order stay within with a chance of at most
/// `level`. It is 0 also where even that is more likely, since few runs can show no more.
fn critical_value([old, new]: [usize; 2], level: f64) -> usize {
    // The orders with each count are the coefficients of the product of (1 - q^(new + i)) / (1 - q^i),
    // for i from 1 to `old`. Each factor is scaled here, so that they become chances.
    let mut chances = vec![0.0; old * new / 2 + 1];
    chances[0] = 1.0;
    for i in 1..=old {
        (new + i..chances.len()).rev().for_each(|at| chances[at] -= chances[at - new - i]);
        (i..chances.len()).for_each(|at| chances[at] += chances[at - i]);
        chances.iter_mut().for_each(|chance| *chance *= i as f64 / (new + i) as f64);
    }
    let mut sum = 0.0;
    let first_too_likely = chances.iter().position(|chance| {
        sum += chance;
        sum > level
    });
    first_too_likely.unwrap_or(0).saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::{RankTest, Verdict, critical_value};

    /// The values come from counting the orders in exact integers.
    #[test]
    fn the_critical_values_are_those_of_the_exact_distribution() {
        for (runs, level, expected) in [
            ([5, 5], 0.001, 0),
            ([5, 5], 0.05, 4),
            ([10, 10], 0.025, 23),
            ([10, 10], 0.001, 10),
            ([4, 30], 0.01, 17),
            ([30, 4], 0.01, 17),
            ([100, 100], 0.05, 4326),
            ([100, 100], 0.00001, 3274),
        ] {
            assert_eq!(critical_value(runs, level), expected, "{runs:?} at {level}");
        }
    }

    #[test]
    fn a_slower_new_run_or_a_faster_old_one_never_undoes_slower() {
        let (mut random, mut checked) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..3000 {
            let (runs, noise) = ([random.usize(1..16), random.usize(1..16)], random.f64());
            let test = RankTest::new(0.2 * random.f64(), runs, random.usize(1..100));
            let typical = 10f64.powf(6.0 + 3.0 * random.f64());
            let mut sides =
                [(runs[0], 1.0), (runs[1], 1.0 + random.f64())].map(|(runs, factor)| {
                    let run = |_| typical * factor * (1.0 + noise * random.f64());
                    (0..runs).map(run).collect::<Vec<_>>()
                });
            let mut was_slower = false;
            for _ in 0..6 {
                let is_slower = test.verdict(&sides[0], &sides[1]) == Verdict::Slower;
                assert!(is_slower || !was_slower, "{test:?} {sides:?}");
                (was_slower, checked) = (is_slower, checked + usize::from(was_slower));
                let (side, factor) = (random.usize(..2), 100f64.powf(random.f64().powi(3)));
                sides[side][random.usize(..runs[side])] *= [1.0 / factor, factor][side];
            }
        }
        assert!(checked > 3000, "{checked}");
    }
}
