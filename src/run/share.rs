//! The part of a process's work that belongs to one run. A second run reports only what happened
//! after the first one ended, and a forked child's only what happened after the fork.

use super::launcher::{self, Placement};
use crate::report::{Measurements, Report, RunId};
use crate::sys::lock::Lock;
use crate::sys::process::{self, FIRST_USE, Moment};
use crate::threads;

/// Where the last run of a process left off. A forked child inherits it, and has no use for it.
static LEFT_OFF: Lock<Option<Mark>> = Lock::new(None);
/// The id of the open run, or else of the next, with the process that it belongs to.
static ID: Lock<Option<(u32, RunId)>> = Lock::new(None);

/// What had been measured by some moment.
#[derive(Clone, Debug)]
struct Mark {
    measurements: Measurements,
    moment: Moment,
}

impl Mark {
    fn now() -> Self {
        Self { measurements: threads::capture(), moment: Moment::now() }
    }
}

/// All that comes after the last run's final report, or after the fork that made this process.
#[derive(Debug)]
pub struct Share {
    pub id: RunId,
    /// `None` for the first run of a process that was not forked.
    baseline: Option<Mark>,
}

/// The id of this process's run. A report that the program captures has it too, since it holds the
/// same work.
pub fn current_id() -> RunId {
    let (mut id, process) = (ID.lock(), std::process::id());
    let ours = id.filter(|&(owner, _)| owner == process).unwrap_or_else(|| {
        let run = process::unique_number();
        if let Some((_, parent)) = *id {
            return (process, RunId { is_forked: true, run, ..parent });
        }
        let is_alone = !Placement::from_environment().has_company();
        let launch = if is_alone { Some(run) } else { launcher::launch() };
        (process, RunId { is_forked: false, run, launch })
    });
    id.insert(ours).1
}

pub fn set_id(id: RunId) {
    *ID.lock() = Some((std::process::id(), id));
}

impl Share {
    pub fn begin() -> Self {
        let left_off = LEFT_OFF.lock().clone().filter(|mark| mark.moment.is_of_this_process());
        let at_fork =
            || threads::inherited().map(|(measurements, moment)| Mark { measurements, moment });
        Self { id: current_id(), baseline: left_off.or_else(at_fork) }
    }

    pub fn so_far(&self, placement: Placement) -> Report {
        self.report(threads::capture(), placement)
    }

    /// Makes the final report, and notes where the next run begins.
    pub fn close(&self, placement: Placement) -> Report {
        let end = Mark::now();
        let measurements = end.measurements.clone();
        *LEFT_OFF.lock() = Some(end);
        // A worker's next run is a worker's too: no process has the id 0, so it counts as inherited.
        *ID.lock() = self.id.is_forked.then_some((0, self.id));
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
