//! A timer taken out of its table, for the sections of the page that rank timers.

use std::cmp::Reverse;

use crate::output::findings::label;
use crate::output::names::shorten;
use crate::report::{Report, Role, Row, Tree};
use crate::sys::sort;

/// A region, or a kind of a profile.
pub struct TimerRow<'a> {
    tree: &'a Tree,
    pub at: usize,
}

impl TimerRow<'_> {
    pub fn row(&self) -> &Row {
        &self.tree.rows()[self.at]
    }

    pub fn name(&self) -> String {
        match self.row() {
            Row { role: Role::Region, .. } | Row { parent: None, .. } => label(self.tree, self.at),
            Row { name, parent: Some(profile), .. } => {
                format!("{}.{}", shorten(&self.tree.rows()[*profile].name, 40), shorten(name, 40))
            }
        }
    }
}

/// All regions and kinds, with the largest self time first.
pub fn by_self_time(report: &Report) -> Vec<TimerRow<'_>> {
    let trees = [&report.measurements.regions, &report.measurements.profiles].into_iter();
    let all = trees.flat_map(|tree| (0..tree.rows().len()).map(move |at| TimerRow { tree, at }));
    let mut timers: Vec<_> = all.filter(|timer| timer.row().role != Role::Total).collect();
    sort::by_key(&mut timers, |timer| Reverse(timer.row().stats.self_time));
    timers
}
