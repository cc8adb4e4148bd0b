//! The rows that one table is about: a profile, the global timers, or the regions.

use super::columns::{self, Choice};
use super::grid::{Column, Grid};
use super::timers::{TimerLine, legend, marks};
use crate::output::findings::flat::RegionsByName;
use crate::output::findings::{Breakdown, NEGLIGIBLE, Selection, TreeLine, Visibility};
use crate::report::{Report, Role, Row, Stats, collected};
use crate::sys::text::fit;

/// The title of the list of [`TimerGroup::by_name`].
pub const BY_NAME: &str = "Regions by name";

pub struct TimerGroup<'a> {
    pub shown: &'a Visibility<'a>,
    name: String,
    name_header: &'static str,
    /// Each row and its depth in the table, shown or not.
    pub walk: Vec<(usize, usize)>,
    total: Stats,
}

/// Applies `selection` to the profiles, and then to the global timers if those say more. They do if
/// their TOTAL is not the sum of the profiles', as when one profile runs inside another.
pub fn select_profiles<'a>(report: &'a Report, selection: &Selection) -> Vec<Visibility<'a>> {
    let (profiles, global) = (&report.measurements.profiles, &report.measurements.global);
    let difference = profiles.total().abs_diff(global.total()) as f64;
    let says_more = difference > NEGLIGIBLE * global.total() as f64;
    let global = (says_more || selection.shows_all).then_some(global);
    [profiles].into_iter().chain(global).map(|tree| selection.apply(report, tree)).collect()
}

impl<'a> TimerGroup<'a> {
    /// A group for each profile that is shown, of one of the trees of [`select_profiles`].
    pub fn profiles(shown: &'a Visibility<'a>) -> impl Iterator<Item = Self> {
        let is_global = std::ptr::eq(shown.tree, &shown.report.measurements.global);
        let profiles = shown.walk.chunk_by(|_, (_, depth)| *depth > 0);
        profiles.filter(|rows| shown.kept[rows[0].0]).map(move |rows| {
            let &Row { ref name, stats: total, .. } = &shown.tree.rows()[rows[0].0];
            let name = if is_global { "Global timers".to_owned() } else { fit(name, 80) };
            let walk = rows[1..].iter().map(|&(at, _)| (at, 0)).collect();
            Self { shown, name, name_header: "kind", walk, total }
        })
    }

    pub fn regions(shown: &'a Visibility<'a>) -> Self {
        let total =
            Stats { total: shown.tree.total(), wall: Some(shown.whole.wall()), ..Stats::default() };
        let (name, walk) = ("Regions".to_owned(), shown.walk.clone());
        Self { shown, name, name_header: "region", walk, total }
    }

    /// What stands in place of the table of a profile that never ran.
    pub fn remark_if_empty(&self) -> Option<String> {
        (self.walk.is_empty() && self.total.is_empty())
            .then(|| format!("{}: nothing was timed", self.name))
    }

    /// The table of these `lines`, which end in [`total`](Self::total).
    pub fn grid<'t>(&'t self, lines: &'t [TimerLine<'_>], choice: Choice) -> Grid<'t> {
        let report = self.shown.report;
        let cost = report.collected_number(collected::TIMER_COST).unwrap_or(0.0);
        let marks = Column::new("", u8::MAX, lines, move |line| Some(marks(line.stats?, cost)));
        let is_of_regions = std::ptr::eq(self.shown.tree, &report.measurements.regions);
        let mut columns = columns::of(report, lines, choice, is_of_regions);
        columns.insert(0, marks.left_aligned());
        let labels = lines.iter().map(|line| line.label.clone()).collect();
        let (title, notes) = (self.name.clone(), legend(lines, cost));
        Grid { title, name_header: self.name_header, labels, columns, notes }
    }

    pub fn total(&self) -> TimerLine<'_> {
        TimerLine::total(&self.total)
    }

    /// The lines for the rows that are shown, and TOTAL.
    pub fn lines(&self) -> Vec<TimerLine<'_>> {
        let mut lines = Vec::new();
        let mut add = |line, depth| lines.push(TimerLine::of(self.shown.tree, line, depth));
        self.shown.for_each_line(&self.walk, &mut add);
        let unaccounted = Breakdown::of_self(&self.total);
        // Each kind's time is rounded down to nanoseconds, and what that leaves is not worth a row.
        if unaccounted.wall() > (self.walk.len() as u128 + 1) * u128::from(self.total.count.max(1))
        {
            lines.push(TimerLine::rest("unaccounted".to_owned(), 0, unaccounted));
        }
        lines.push(self.total());
        let kept = self.walk.iter().filter(|(at, _)| self.shown.kept[*at]);
        let mut roles = kept.map(|&(at, _)| self.shown.tree.rows()[at].role);
        if let Some(first) = roles.position(|role| matches!(role, Role::LowerLevel(_))) {
            lines[first].label.rule = Some("lower level");
            lines[first + 1 + roles.count()].label.rule = Some("");
        }
        lines
    }

    /// The flat list of the regions, unless it is empty or their tree is flat itself.
    pub fn by_name<'t>(&'t self, list: &'t RegionsByName) -> Option<Vec<TimerLine<'t>>> {
        let mut lines: Vec<_> = list.rows.iter().map(|row| TimerLine::timer(row, 0)).collect();
        let idle = self.shown.whole.idle.saturating_sub(list.others.time.idle);
        if idle > 0 {
            lines.push(TimerLine::of(self.shown.tree, TreeLine::Idle(idle), 0));
        }
        if list.others.rows > 0 {
            lines.push(TimerLine::of(self.shown.tree, TreeLine::Hidden(list.others), 0));
        }
        lines.push(self.total());
        let is_nested = self.walk.iter().any(|&(at, depth)| depth > 0 && self.shown.wanted[at]);
        (is_nested && !list.rows.is_empty()).then_some(lines)
    }
}
