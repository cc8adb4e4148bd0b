//! The part of a process's work that belongs to one run. A second run reports only what happened
//! after the first one ended, and a forked child's only what happened after the fork.

use super::launcher::Placement;
use super::run_id;
use crate::report::{Measurements, Report, RunId, Tree};
use crate::sys::lock::Lock;
use crate::sys::process::{FIRST_USE, Moment};
use crate::threads;

/// Where the last run of a process left off. A forked child inherits it, and has no use for it.
///
/// Its trees have no index. That is a hash table, which Valgrind would report as possibly lost.
static LEFT_OFF: Lock<Option<Baseline>> = Lock::new(None);

/// What had been measured by some moment.
#[derive(Debug)]
struct Baseline {
    measurements: Measurements,
    moment: Moment,
}

impl Baseline {
    /// A copy whose trees have an index.
    fn indexed(&self) -> Self {
        let mut measurements = Measurements::default();
        measurements.merge(&self.measurements);
        Self { measurements, moment: self.moment }
    }
}

/// All that comes after the last run's final report, or after the fork that made this process.
#[derive(Debug)]
pub struct RunShare {
    pub id: RunId,
    /// `None` for the first run of a process that was not forked.
    baseline: Option<Baseline>,
}

impl RunShare {
    pub fn begin() -> Self {
        let left_off = LEFT_OFF
            .lock()
            .as_ref()
            .map(Baseline::indexed)
            .filter(|mark| mark.moment.is_of_this_process());
        let at_fork =
            || threads::inherited().map(|(measurements, moment)| Baseline { measurements, moment });
        Self { id: run_id::current(), baseline: left_off.or_else(at_fork) }
    }

    pub fn so_far(&self, placement: Placement) -> Report {
        self.report(threads::capture(), placement)
    }

    /// Makes the final report, and notes where the next run begins.
    pub fn close(&self, placement: Placement) -> Report {
        let measurements = threads::capture();
        let mut end = Baseline { measurements: measurements.clone(), moment: Moment::now() };
        end.measurements.trees_mut().into_iter().for_each(Tree::drop_index);
        end.measurements.erased.drop_index();
        *LEFT_OFF.lock() = Some(end);
        run_id::end(self.id);
        self.report(measurements, placement)
    }

    fn report(&self, mut measurements: Measurements, placement: Placement) -> Report {
        let Some(baseline) = &self.baseline else {
            return Report::of_process(measurements, *FIRST_USE, self.id, placement);
        };
        let whole = measurements.clone();
        measurements.subtract(&baseline.measurements);
        // A row that had no calls before still knows its shortest and longest.
        for (ours, whole) in measurements.trees_mut().into_iter().zip(whole.trees()) {
            for (at, row) in whole.rows().iter().enumerate() {
                if ours.stats_at(at).count == row.stats.count {
                    ours.stats_at(at).extremes = row.stats.extremes;
                }
            }
        }
        Report::of_process(measurements, baseline.moment, self.id, placement)
    }
}
