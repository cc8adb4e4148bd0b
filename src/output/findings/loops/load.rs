//! A loop's series, less what a busy machine added to them.
//!
//! Load that comes and goes can hide a jump, move it, or make it look like a drift. If the loop's
//! thread never sleeps, the load is the time for which it had no CPU. Otherwise it is the slowing that
//! all the regions of a turn share, since a change in the program seldom slows them alike. No more is
//! taken out than threads were measured to have lost.

use super::{quantile, sum_in};
use crate::report::Steps;

/// Only a region with this share of a usual turn is long enough to show the load.
const LEAST_SHARE: f64 = 0.1;

/// `held_up` is the most that all the loop's threads together may have lost for lack of a CPU.
pub fn without_load(steps: &Steps, held_up: f64) -> Steps {
    let per_turn = |times: &[u64], at: usize| sum_in(times, at) / steps.bins[at].turns as f64;
    let unloaded = |times: &[u64]| quantile(steps.filled().map(|at| per_turn(times, at)), 0.1);
    let totals: Vec<_> = steps.bins.iter().map(|bin| bin.total).collect();
    let least = (LEAST_SHARE * unloaded(&totals)).max(1.0);
    let series = steps.inner.iter().map(|region| &region.times).chain([&totals]);
    let long: Vec<_> =
        series.map(|times| (times, unloaded(times))).filter(|it| it.1 >= least).collect();

    // A thread that has a CPU loses nothing, unless it spins while it waits for another.
    let mut lost: Vec<_> = steps
        .bins
        .iter()
        .map(|bin| bin.total.saturating_sub(bin.cpu.min(bin.work)) as f64)
        .collect();
    let hardly_sleeps = steps.filled().all(|at| steps.bins[at].cpu > 0)
        && lost.iter().sum::<f64>() <= 1.1 * held_up;
    for at in steps.filled().filter(|_| !hardly_sleeps) {
        let slowing =
            long.iter().map(|(times, usual)| per_turn(times, at) / usual).reduce(f64::min);
        lost[at] = lost[at].min(totals[at] as f64 * (1.0 - 1.0 / slowing.unwrap_or(1.0).max(1.0)));
    }
    let measured = (held_up / lost.iter().sum::<f64>()).min(1.0);
    let mut steps = steps.clone();
    for (at, bin) in steps.bins.iter_mut().enumerate() {
        let kept = 1.0 - measured * lost[at] / bin.total.max(1) as f64;
        let inner = steps.inner.iter_mut().flat_map(|region| [&mut region.times, &mut region.work]);
        let inner = inner.filter_map(|times| times.get_mut(at));
        for time in inner.chain([&mut bin.total, &mut bin.work, &mut bin.most_work]) {
            *time = (*time as f64 * kept) as u64;
        }
    }
    steps
}
