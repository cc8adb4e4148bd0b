//! The row that keeps a run from scaling.

use std::time::Duration;

use super::{Scaling, ScalingRow};
use crate::report::comparison::RowId;
use crate::report::duration;

/// A run that loses less than this part of its time has no limit worth naming.
const SMALLEST_LOSS: f64 = 0.05;

/// What costs most at the largest size, from [`Scaling::limit`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limit<'a> {
    /// The row. If it is `(wall time)`, the loss is outside every timer.
    pub row: ScalingRow<'a>,
    /// How far its self time, on the slowest rank and thread, is above the ideal.
    pub lost: Duration,
    /// The part of that which an even spread over the ranks and threads would save.
    pub imbalance: Duration,
    /// The row in which the others seem to wait for it.
    pub waiting: Option<ScalingRow<'a>>,
}

impl Limit<'_> {
    /// Whether imbalance is at least half of the loss.
    pub fn is_imbalance(&self) -> bool {
        self.imbalance >= self.lost / 2
    }
}

/// A row's self time above the ideal, on the slowest and on the mean of the ranks and threads.
#[derive(Clone, Copy)]
struct Loss<'a> {
    row: ScalingRow<'a>,
    slowest: f64,
    mean: f64,
    /// Its self time on the mean, at the smallest size.
    at_first: f64,
}

impl Loss<'_> {
    fn imbalance(&self) -> f64 {
        (self.slowest - self.mean).min(self.slowest).max(0.0)
    }
}

impl Scaling {
    /// The row that loses most self time against the ideal, at the largest size. `None` if the run
    /// has an efficiency of 95% or more there.
    pub fn limit(&self) -> Option<Limit<'_>> {
        let (last, whole) = (self.sizes.len() - 1, self.whole()?.compared);
        let lost = whole.time(last) - whole.time(0) * self.ideal(last);
        if lost <= SMALLEST_LOSS * whole.time(last) {
            return None;
        }
        let losses = self.rows().enumerate().map(|(at, row)| {
            let [base, now] = [0, last].map(|side| self.own_time(at, side));
            let [slowest, mean] = [0, 1].map(|which| now[which] - base[which] * self.ideal(last));
            Loss { row, slowest, mean, at_first: base[1] }
        });
        let losses: Vec<_> = losses.filter(|loss| loss.slowest > 0.0).collect();
        let worst = losses.iter().max_by(|a, b| a.slowest.total_cmp(&b.slowest))?;

        // Ranks that wait for a slow one lose as much as it does, in another row. That row is the
        // symptom if this one's imbalance accounts for its growth. The two mirror each other, so
        // the one that was the longer at the smallest size is taken to be the work.
        let others = losses.iter().filter(|other| {
            other.row.section() == worst.row.section()
                && other.row.compared.id != worst.row.compared.id
                && other.at_first >= worst.at_first
        });
        let cause = others.max_by(|a, b| a.imbalance().total_cmp(&b.imbalance()));
        let cause = cause
            .filter(|cause| (worst.mean / 2.0..=2.0 * worst.mean).contains(&cause.imbalance()));
        let blamed = cause.unwrap_or(worst);
        Some(Limit {
            row: blamed.row,
            lost: duration(blamed.slowest as u128),
            imbalance: duration(blamed.imbalance() as u128),
            waiting: cause.map(|_| worst.row),
        })
    }

    /// A line's self time on the slowest and on the mean, less any wait for its workers.
    fn own_time(&self, at: usize, side: usize) -> [f64; 2] {
        let compared = &self.comparison.rows[at];
        let Some(times) = &compared.times[side] else { return [0.0; 2] };
        let inside =
            self.comparison.rows[at + 1..].iter().take_while(|next| next.depth > compared.depth);
        let children = inside.filter(|next| next.depth == compared.depth + 1);
        if times.has_workers
            && matches!(compared.id, RowId::Row(..))
            && children.clone().count() > 0
        {
            let rest = times.time() - children.map(|child| child.time(side)).sum::<f64>();
            return [rest.clamp(0.0, times.self_time); 2];
        }
        [times.self_time, times.even_self_time]
    }
}
