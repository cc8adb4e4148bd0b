//! The rows that one table is about: a profile, the global timers, or the regions.

use super::imbalance::Imbalances;
use super::layout::Emphasis;
use super::timers::{TimerLine, TimerTable};
use crate::output::findings::flat::RegionsByName;
use crate::output::findings::{Selection, TreeLine, Visibility};
use crate::report::{Count, Report, Role, Row, Stats, Tree};
use crate::sys::text::fit;

pub struct TimerGroup<'a> {
    pub report: &'a Report,
    pub tree: &'a Tree,
    pub shown: &'a Visibility<'a>,
    pub name: String,
    pub name_header: &'static str,
    /// Each row and its depth in the table, shown or not.
    pub walk: Vec<(usize, usize)>,
    pub total: Stats,
    threads: u64,
    pub imbalances: Imbalances<'a>,
}

/// Applies `selection` to the profiles and then to the global timers. Those are left out beside a
/// single profile, which they would only repeat.
pub fn select_profiles<'a>(report: &'a Report, selection: &Selection) -> Vec<Visibility<'a>> {
    let (profiles, global) = (&report.measurements.profiles, &report.measurements.global);
    let count = profiles.rows().iter().filter(|row| row.role == Role::Total).count();
    let global = (count != 1 || profiles.total() != global.total()).then_some(global);
    [profiles].into_iter().chain(global).map(|tree| selection.apply(report, tree)).collect()
}

impl<'a> TimerGroup<'a> {
    /// A group for each profile that is shown, of one of the trees of [`select_profiles`].
    pub fn profiles(shown: &'a Visibility<'a>) -> impl Iterator<Item = Self> {
        let &Visibility { report, tree, ref walk, .. } = shown;
        let is_global = std::ptr::eq(tree, &report.measurements.global);
        let profiles = walk.chunk_by(|_, (_, depth)| *depth > 0);
        profiles.filter(|rows| shown.kept[rows[0].0]).map(move |rows| {
            let &Row { ref name, stats: total, .. } = &tree.rows()[rows[0].0];
            let name = if is_global { "Global timers".to_owned() } else { fit(name, 80) };
            let walk: Vec<_> = rows[1..].iter().map(|&(at, _)| (at, 0)).collect();
            let (threads, name_header) = (total.threads, "kind");
            let imbalances = Imbalances::new(shown, &walk, total.total, threads);
            Self { report, tree, shown, name, name_header, walk, total, threads, imbalances }
        })
    }

    pub fn regions(shown: &'a Visibility<'a>) -> Self {
        let &Visibility { report, tree, .. } = shown;
        let (walk, total) = (shown.walk.clone(), Stats { total: tree.total(), ..Stats::default() });
        let threads = report.counts()[Count::RegionThreads];
        let imbalances = Imbalances::new(shown, &walk, total.total, threads);
        let (name, name_header) = ("Regions".to_owned(), "region");
        Self { report, tree, shown, name, name_header, walk, total, threads, imbalances }
    }

    /// What stands in place of the table of a profile that never ran.
    pub fn remark_if_empty(&self) -> Option<String> {
        (self.walk.is_empty() && self.total.is_empty())
            .then(|| format!("{}: nothing was timed", self.name))
    }

    pub fn entry(&self, line: TreeLine, depth: usize) -> TimerLine<'a> {
        match line {
            TreeLine::Hidden { rows, self_time } => TimerLine::hidden(rows, depth, self_time),
            TreeLine::Row(at) => {
                let mut entry = TimerLine::timer(&self.tree.rows()[at], depth);
                if self.imbalances.is_worst(at) {
                    entry.line.emphasis = Emphasis::Alert;
                }
                entry
            }
        }
    }

    /// The lines for the rows that are shown.
    pub fn entries(&self) -> Vec<TimerLine<'a>> {
        let mut entries = Vec::new();
        self.shown
            .for_each_line(&self.walk, &mut |line, depth| entries.push(self.entry(line, depth)));
        entries
    }

    pub fn table<'t>(&'t self, entries: Vec<TimerLine<'t>>) -> TimerTable<'t> {
        let Self { report, name, name_header, total, threads, .. } = self;
        let notes = self.imbalances.notes();
        TimerTable { report, name, name_header, entries, total, threads: *threads, notes }
    }

    /// The table of a profile.
    pub fn kinds(&self) -> TimerTable<'_> {
        let (mut entries, total) = (self.entries(), &self.total);
        // Each kind's time is rounded down to nanoseconds, and what that leaves is not worth a row.
        if total.self_time > (self.walk.len() as u128 + 1) * u128::from(total.count.max(1)) {
            entries.push(TimerLine::rest("unaccounted".to_owned(), 0, total.self_time));
        }
        let kept = self.walk.iter().filter(|(at, _)| self.shown.kept[*at]);
        let mut roles = kept.map(|&(at, _)| self.tree.rows()[at].role);
        if let Some(first) = roles.position(|role| matches!(role, Role::LowerLevel(_))) {
            entries[first].line.rule = Some("lower level");
            let after = entries.get_mut(first + 1 + roles.count());
            after.into_iter().for_each(|rest| rest.line.rule = Some(""));
        }
        self.table(entries)
    }

    /// The flat list of the regions, unless their tree is flat itself.
    pub fn by_self_time<'t>(&'t self, by_name: &'t RegionsByName) -> Option<TimerTable<'t>> {
        let (names, time) = by_name.others;
        let others = (names > 0).then(|| TimerLine::hidden(names, 0, time));
        let entries =
            by_name.rows.iter().map(|row| TimerLine::timer(row, 0)).chain(others).collect();
        let is_nested = self.walk.iter().any(|&(at, depth)| depth > 0 && self.shown.wanted[at]);
        let (name, notes) = ("Regions by self time", Vec::new());
        is_nested.then(|| TimerTable { name, notes, ..self.table(entries) })
    }
}
