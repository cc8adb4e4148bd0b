//! Gathers a report's findings, and ranks them.

use std::cmp::Reverse;

use super::loops::{UnsteadyLoop, outermost};
use super::{Finding, FindingKind, Selection, label, wall};
use crate::output::table::units;
use crate::report::{Report, Section};
use crate::sys::sort;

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
        let (tree, mut found) = (&self.measurements.regions, Vec::new());
        let time = |nanos: f64| units::time(nanos as u128);
        for unsteady in UnsteadyLoop::all(&Selection::default().apply(self, tree)) {
            let name = label(tree, unsteady.row);
            let mut all_turns = outermost(self).map(|(turns, _)| turns);
            let turns_row = all_turns.find(|&at| tree.rows()[at].parent == Some(unsteady.row));
            let finding = |what, cost, text, turn| Finding {
                turn,
                turns_row,
                ..Finding::new(what, cost, text).at(self, Some((Section::Regions, unsteady.row)))
            };
            if let Some(spike) = &unsteady.spike {
                let text = format!("Turn {} of {name} took {}.", spike.turn, time(spike.time));
                let cost = spike.time - spike.usual;
                found.push(finding(FindingKind::SlowStep, cost, text, Some(spike.turn)));
            }
            if let Some(drift) = unsteady.drift {
                let (early, late) = (time(drift.early), time(drift.late));
                let text = format!("The turns of {name} grew from {early} to {late}.");
                let cost = (drift.late - drift.early) * unsteady.steps.numbers().count() as f64;
                found.push(finding(FindingKind::Drift, cost / 2.0, text, None));
            }
        }
        found.retain(|it| it.cost.as_nanos() as f64 > 0.03 * wall(self).unwrap_or(0.0));
        sort::by_key(&mut found, |finding| Reverse(finding.cost));
        found.truncate(5);
        found
    }
}
