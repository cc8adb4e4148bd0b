//! A loop whose turns grew longer, or shorter, as it went on.

use super::{JITTER, mean_turn, means, quantile, region_time, stretches, turns};
use crate::report::Bin;

/// The longer tenth's mean turn is at least this many times the shorter's.
const LEAST_RATIO: f64 = 1.2;
/// A change this large counts even if it is in one tenth alone.
const SUDDEN_RATIO: f64 = 4.0;

/// How the length of a turn changed over a loop. Times are in nanoseconds for one turn.
#[derive(Clone, Copy, Debug)]
pub struct Drift<'a> {
    /// The mean of the first tenth of the turns, and of the last.
    pub early: f64,
    pub late: f64,
    /// The region directly inside that changed most that way, and by how much, if that is a
    /// quarter of the whole change.
    pub region: Option<(&'a str, f64)>,
}

impl<'a> Drift<'a> {
    pub fn percent(&self) -> f64 {
        100.0 * (self.late / self.early - 1.0)
    }

    /// Compares the first tenth of the turns with the last. The change must be large, stand out from
    /// the scatter between neighbouring bins, and either show in the tenths between or be sudden.
    pub(super) fn of(bins: &[Bin<'a>]) -> Option<Self> {
        let tenths: Vec<_> = stretches(bins, 10).filter(|tenth| !tenth.is_empty()).collect();
        let &[first, second, _, _, _, _, _, _, ninth, last] = &tenths[..] else { return None };
        let (early, late) = (mean_turn(first), mean_turn(last));
        let (change, shorter) = ((late - early).abs(), early.min(late));
        let sign = (late - early).signum();

        // Other programs only add time, so the fastest turns show best what the loop itself did.
        let floor = |bins| quantile(means(bins), 0.25);
        let [outer, inner] =
            [(first, last), (second, ninth)].map(|(from, to)| sign * (floor(to) - floor(from)));
        let jumps = means(bins).zip(means(&bins[1..])).map(|(a, b)| (a - b).abs());
        let scatter = quantile(jumps, 0.75) / (first.len() as f64).sqrt();
        let lowest = floor(first).min(floor(last));
        let (before, after) =
            bins[first.len()..bins.len() - last.len()].split_at(bins.len() * 2 / 5);
        let is_lasting = inner >= (outer / 4.0).max(2.0 * scatter)
            && sign * (mean_turn(after) - mean_turn(before)) >= change / 6.0;
        let is_drift = shorter > 0.0
            && change >= (LEAST_RATIO - 1.0) * shorter
            && change * turns(first).min(turns(last)) >= JITTER
            && outer >= ((LEAST_RATIO - 1.0) * lowest).max(3.0 * scatter)
            && (is_lasting || outer >= (SUDDEN_RATIO - 1.0) * lowest);

        let per_turn = |bins: &[Bin<'_>], place| {
            bins.iter().map(|bin| region_time(bin, place)).sum::<f64>() / turns(bins)
        };
        is_drift.then(|| {
            let changes = first[0].regions().enumerate().map(|(place, (name, _))| {
                (name, sign * (per_turn(last, place) - per_turn(first, place)))
            });
            let most = changes.max_by(|a, b| a.1.total_cmp(&b.1));
            Self { early, late, region: most.filter(|(_, part)| *part >= change / 4.0) }
        })
    }
}
