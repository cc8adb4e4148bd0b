//! The outermost loops that were not steady: when they slowed, and what did.
//!
//! A busy machine slows any loop now and then, so each finding must stand out from the loop's own
//! scatter, and cost enough to matter.

mod drift;
mod spike;

pub use drift::Drift;
pub use spike::Spike;

use super::Visibility;
use crate::report::{Bin, Report, Steps};
use crate::sys::sort;

/// A loss of fewer nanoseconds than this may be one time slice that the scheduler gave away.
const JITTER: f64 = 5e6;

#[derive(Debug)]
pub struct UnsteadyLoop<'a> {
    /// The loop's row among the regions, which is the parent of its turns'.
    pub row: usize,
    pub steps: &'a Steps,
    pub spike: Option<Spike>,
    pub drift: Option<Drift<'a>>,
}

impl<'a> UnsteadyLoop<'a> {
    /// The loops that have a spike or a drift and whose row is `shown`, in the order of the tree.
    pub fn all(shown @ &Visibility { report, tree, .. }: &Visibility<'a>) -> Vec<Self> {
        let of_turns = |(turns, steps): (usize, &'a Steps)| {
            let row = tree.rows()[turns].parent.filter(|&row| shown.kept[row])?;
            let mut bins: Vec<_> = steps.bins().collect();
            let spike = Spike::of(report, turns, steps, &bins);
            bins.retain(|bin| spike.as_ref().is_none_or(|it| !bin.numbers().contains(&it.turn)));
            let drift = Drift::of(&bins);
            (spike.is_some() || drift.is_some()).then_some(Self { row, steps, spike, drift })
        };
        outermost(report).filter_map(of_turns).collect()
    }

    /// The mean turn in each of at most `most` stretches, and `None` for the one with the spike.
    pub fn outline(&self, most: usize) -> Vec<Option<f64>> {
        let bins: Vec<_> = self.steps.bins().collect();
        let has_spike = |bin: &Bin<'_>| {
            self.spike.as_ref().is_some_and(|spike| bin.numbers().contains(&spike.turn))
        };
        let stretches = stretches(&bins, most.min(bins.len()));
        stretches.map(|bins| (!bins.iter().any(has_spike)).then(|| mean_turn(bins))).collect()
    }
}

/// For each outermost loop, the row of its turns and their times.
pub fn outermost(report: &Report) -> impl Iterator<Item = (usize, &Steps)> {
    let rows = report.measurements.regions.rows().iter().enumerate();
    rows.filter_map(|(at, row)| Some((at, row.detail.steps.as_deref()?)))
        .filter(|(_, steps)| steps.is_outermost)
}

/// Cuts `items` into `count` stretches of nearly one length.
fn stretches<T>(items: &[T], count: usize) -> impl Iterator<Item = &[T]> {
    (0..count).map(move |at| &items[at * items.len() / count..(at + 1) * items.len() / count])
}

fn turns(bins: &[Bin<'_>]) -> f64 {
    bins.iter().map(|bin| bin.turns() as f64).sum()
}

fn mean_turn(bins: &[Bin<'_>]) -> f64 {
    bins.iter().map(|bin| bin.total().as_nanos() as f64).sum::<f64>() / turns(bins)
}

/// The mean turn of each bin.
fn means<'a>(bins: &'a [Bin<'_>]) -> impl Iterator<Item = f64> + 'a {
    bins.chunks(1).map(mean_turn)
}

/// The nanoseconds in `bin` of the region with this place among [`Bin::regions`].
pub fn region_time(bin: &Bin<'_>, place: usize) -> f64 {
    bin.regions().nth(place).map_or(0.0, |(_, time)| time.as_nanos() as f64)
}

/// The value that this fraction of `values` lie below, or 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    sort::by(&mut values, f64::total_cmp);
    let at = fraction * values.len().saturating_sub(1) as f64;
    values.get(at as usize).copied().unwrap_or(0.0)
}
