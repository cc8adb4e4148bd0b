//! Gathers a report's findings, and ranks them.
//!
//! Every cost is in nanoseconds of the run's wall time. The loops are looked at first, so that a
//! rank or a team is not blamed again for what a slow step has already told.

use std::cmp::Reverse;

use super::{Finding, FindingKind, loops, machine, ranks, teams, wall};
use crate::output::table::units;
use crate::report::{Overload, Report};
use crate::sys::sort;

pub const MOST_FINDINGS: usize = 5;
/// A finding costs at least this share of the wall time.
const LEAST_SHARE: f64 = 0.03;
/// A loss of fewer nanoseconds than this may be a few time slices that the scheduler gave away.
const JITTER: f64 = 1e7;

impl Report {
    /// What slowed the run, the costliest first. There are at most five, and none that costs under
    /// 3% of the wall time, so a healthy run has none.
    ///
    /// ```
    /// for finding in timeprofile::Report::capture().findings() {
    ///     println!("{} costs {:?}: {finding}", finding.what(), finding.cost());
    /// }
    /// ```
    pub fn findings(&self) -> Vec<Finding> {
        let mut summary = Summary::new(self);
        let losses = loops::find(&mut summary);
        ranks::find(&mut summary, &losses);
        teams::find(&mut summary, &losses);
        machine::find(&mut summary);
        sort::by_key(&mut summary.findings, |finding| Reverse(finding.cost));
        summary.findings.truncate(MOST_FINDINGS);
        summary.findings
    }
}

/// The findings so far, and what all rules need to know of the run.
pub struct Summary<'a> {
    pub report: &'a Report,
    pub wall: f64,
    /// What a sum over processes is divided by, to give that of the mean process.
    pub processes: f64,
    /// The waiting of the mean rank. It is 0 if none was measured.
    pub waiting: f64,
    /// The longest that any thread was ready to run, but had no CPU.
    pub run_queue: f64,
    pub overload: Option<Overload>,
    /// Some loss got no finding, because the lack of a CPU may explain it.
    pub has_excused: bool,
    pub findings: Vec<Finding>,
}

impl<'a> Summary<'a> {
    fn new(report: &'a Report) -> Self {
        let (processes, activity) =
            (report.processes.max(1) as f64, report.measurements.activity.as_ref());
        // An old report without a wall time lasted at least as long as its longest row.
        let rows = report.measurements.trees().into_iter().flat_map(|tree| tree.rows());
        let longest_row = || rows.map(|row| row.stats.wall().as_nanos()).max().unwrap_or(0) as f64;
        Self {
            report,
            wall: wall(report)
                .or(activity.map(|it| it.longest_wall as f64))
                .unwrap_or_else(longest_row),
            processes,
            waiting: activity.map_or(0.0, |it| it.waiting as f64 / processes),
            run_queue: activity.map_or(0.0, |it| it.run_queue.nanos as f64),
            overload: report.overload(),
            has_excused: false,
            findings: Vec::new(),
        }
    }

    /// Whether a loss is worth a finding.
    pub fn matters(&self, cost: f64) -> bool {
        cost >= JITTER.max(LEAST_SHARE * self.wall)
    }

    /// The most wall time that the run may have lost to threads without a CPU. Unless the machine was
    /// overloaded, the other threads' time is only that of waking up together, and does not add up.
    pub fn held_up(&self) -> f64 {
        self.run_queue.max(self.overload.map_or(0.0, |it| it.held_up))
    }

    /// The cost to tell of a loss, if it still matters without the part that the lack of a CPU may
    /// have caused. On an overloaded machine, that part is told as `descheduled` alone.
    pub fn beyond(&mut self, loss: f64, held_up: f64) -> Option<f64> {
        let still_matters = self.matters(loss - held_up);
        self.has_excused |= self.matters(loss) && !still_matters;
        still_matters.then(|| if self.overload.is_some() { loss - held_up } else { loss })
    }

    /// Whether its processes are all ranks, and several. Forked workers do other work than ranks.
    pub fn has_ranks(&self) -> bool {
        self.report.processes > 1 && self.report.is_of_job() && self.report.sources.forked() == 0
    }

    /// Adds a finding, and returns it so that the caller can say where it is.
    pub fn add(&mut self, what: FindingKind, cost: f64, text: String) -> &mut Finding {
        let at = self.findings.len();
        self.findings.push(Finding::new(what, cost.min(self.wall), text));
        &mut self.findings[at]
    }

    /// A cost with its share of the wall time: `200 ms (22%)`.
    pub fn amount(&self, cost: f64) -> String {
        format!("{} ({})", time(cost.min(self.wall)), percent(cost / self.wall))
    }

    /// The same for a cost from [`beyond`](Self::beyond), which may be only a part of the loss.
    pub fn proven_amount(&self, cost: f64) -> String {
        let is_part = self.overload.is_some() || self.report.cut_off() > 0.0;
        format!("{}{}", if is_part { "at least " } else { "" }, self.amount(cost))
    }
}

pub fn time(nanos: f64) -> String {
    units::time(nanos.round() as u128)
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share.min(1.0))
}
