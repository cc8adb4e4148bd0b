//! Which rows are shown, and where the time of the others goes.
//!
//! A [`Selection`] is what the reader asked for. Applied to a tree, it gives a [`Visibility`], which
//! says of each row whether it has a line. The time of hidden rows goes to lines such as `(3 more)`,
//! so that a table still adds up.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::{Breakdown, NEGLIGIBLE, wall_or_total};
use crate::report::{Report, Role, Row, TURN, Tree};
use crate::sys::sort;

/// A tree with more rows than this folds its negligible ones, and its recursion.
const SHORT_TREE: usize = 20;
/// Negligible rows fill a folded tree up to this many.
const SCREENFUL: usize = 40;
/// Negligible rows are shown all the same while the hidden ones hold more than this part of the time.
const MOST_HIDDEN: f64 = 0.2;

/// What a reader asked to see.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The text that a row's name, or an ancestor's, must contain. It is in lower case.
    pub filter: String,
    pub depth: Option<usize>,
    /// A fraction of TOTAL. Without one, only a long tree of regions loses rows.
    pub min_share: Option<f64>,
    pub shows_all: bool,
}

/// Which rows of one tree are shown.
#[derive(Debug)]
pub struct Visibility<'a> {
    pub report: &'a Report,
    pub tree: &'a Tree,
    /// The time of all rows, shown or not.
    pub whole: Breakdown,
    /// The index and depth of every row, shown or not, in reading order.
    pub walk: Vec<(usize, usize)>,
    /// For each row, whether the filter and the smallest share let it pass, at whatever depth.
    pub wanted: Vec<bool>,
    /// For each row, whether it has a line. If so, its ancestors have one too.
    pub kept: Vec<bool>,
    /// Whether rows are hidden that nobody asked to hide.
    pub is_folded: bool,
}

impl Selection {
    pub fn apply<'a>(&self, report: &'a Report, tree: &'a Tree) -> Visibility<'a> {
        let (rows, whole) = (tree.rows(), Breakdown::of_tree(tree));
        let wanted = self.wanted(report, tree, whole.wall());
        let mut kept = wanted.clone();
        tree.mark_ancestors(&mut kept);
        let mut depths = vec![0; rows.len()];
        for (at, row) in rows.iter().enumerate().filter(|(_, row)| row.role == Role::Region) {
            depths[at] = row.parent.map_or(0, |parent| depths[parent] + 1);
            kept[at] &= self.depth.is_none_or(|levels| depths[at] < levels);
        }

        let (asked, walk) = (kept.clone(), tree.walk());
        let mut is_repeat = vec![false; rows.len()];
        let regions =
            rows.iter().zip(&asked).filter(|(row, asked)| **asked && row.role == Role::Region);
        if self.min_share.is_none() && !self.shows_all && regions.count() > SHORT_TREE {
            is_repeat = inside_recursion(rows, &walk);
            let once: Vec<_> =
                asked.iter().zip(&is_repeat).map(|(asked, is)| *asked && !is).collect();
            kept = worth_reading(report, tree, whole.wall(), &wanted, &once);
        }
        // Running rows show where each thread was when the run was cut short, so they stay.
        for ((row, kept), is_repeat) in rows.iter().zip(&mut kept).zip(is_repeat) {
            *kept |= report.is_partial && row.stats.running && !is_repeat;
        }
        tree.mark_ancestors(&mut kept);
        let is_folded = asked.iter().zip(&kept).any(|(asked, kept)| *asked && !kept);
        Visibility { report, tree, whole, walk, wanted, kept, is_folded }
    }

    fn wanted(&self, report: &Report, tree: &Tree, regions_total: u128) -> Vec<bool> {
        let rows = tree.rows();
        let mut wanted: Vec<bool> = Vec::with_capacity(rows.len());
        for row in rows {
            let is_inside_match =
                self.filter.is_empty() || row.parent.is_some_and(|parent| wanted[parent]);
            wanted.push(is_inside_match || row.name.to_lowercase().contains(&self.filter));
        }
        for (row, wanted) in rows.iter().zip(&mut wanted) {
            let whole = match (row.role, row.parent) {
                (Role::Region, _) => regions_total,
                (_, profile) => profile.map_or(0, |profile| wall_or_total(&rows[profile].stats)),
            };
            *wanted &= self
                .min_share
                .is_none_or(|least| longest_wall(report, row) >= least * whole as f64);
        }
        wanted
    }
}

/// For each row, whether it repeats a recursive name, or is inside a row that does.
///
/// A name is recursive if some path has it three times. Twice is no more than a timed function and its
/// parallel region, which the hooks name alike. The turns of nested loops share a name too.
fn inside_recursion(rows: &[Row], walk: &[(usize, usize)]) -> Vec<bool> {
    let (mut on_path, mut path) = (HashMap::<&str, usize>::new(), Vec::<&str>::new());
    let (mut is_repeat, mut recursive) = (vec![false; rows.len()], HashSet::<&str>::new());
    for &(at, depth) in walk {
        path.drain(depth..).for_each(|left| *on_path.entry(left).or_default() -= 1);
        let name = &*rows[at].name;
        path.push(name);
        let count = on_path.entry(name).or_default();
        *count += 1;
        is_repeat[at] = *count > 1;
        recursive.extend((*count > 2 && name != TURN).then_some(name));
    }
    for (at, Row { name, parent, .. }) in rows.iter().enumerate() {
        is_repeat[at] = (is_repeat[at] && recursive.contains(&**name))
            || parent.is_some_and(|parent| is_repeat[parent]);
    }
    is_repeat
}

/// What a sum of wall times over ranks would be, had every rank taken as long as the slowest. That
/// follows from the `sum` and the `max` over ranks of the same time as its threads count it.
pub fn on_slowest_rank(report: &Report, wall: u128, sum: u128, max: u64) -> f64 {
    wall as f64 * (max as f64 * report.processes as f64 / sum.max(1) as f64).max(1.0)
}

fn longest_wall(report: &Report, Row { stats, .. }: &Row) -> f64 {
    on_slowest_rank(report, wall_or_total(stats), stats.total, stats.ranks.total.max)
}

/// Of the rows that were `asked` for, those that are not negligible on some rank. Many small rows
/// may add up, so the next largest follow until the rest is small or a screen is full.
fn worth_reading(
    report: &Report,
    tree: &Tree,
    whole: u128,
    wanted: &[bool],
    asked: &[bool],
) -> Vec<bool> {
    let rows = tree.rows();
    let times: Vec<f64> = rows.iter().map(|row| longest_wall(report, row)).collect();
    let least = (NEGLIGIBLE * whole as f64).max(1.0);
    let mut kept: Vec<bool> =
        times.iter().zip(asked).map(|(time, asked)| *asked && *time >= least).collect();
    tree.mark_ancestors(&mut kept);

    // The wanted time that each row's line would account for, with that of the levels cut off below it.
    let mut own = vec![0.0; rows.len()];
    for (at, row) in rows.iter().enumerate().rev() {
        own[at] += if wanted[at] { Breakdown::in_total(&row.stats).wall() as f64 } else { 0.0 };
        if let Some(parent) = row.parent.filter(|_| !asked[at]) {
            own[parent] += std::mem::take(&mut own[at]);
        }
    }
    let others: Vec<usize> = (0..rows.len()).filter(|&at| asked[at] && !kept[at]).collect();
    let room = SCREENFUL.saturating_sub(kept.iter().filter(|kept| **kept).count());
    let allowed = MOST_HIDDEN * own.iter().sum::<f64>();
    let mut hidden: f64 = others.iter().map(|&at| own[at]).sum();
    for (_, at) in
        sort::smallest(others.into_iter().map(|at| (Reverse(times[at] as u64), at)), room)
    {
        if hidden < allowed {
            break;
        }
        (kept[at], hidden) = (true, hidden - own[at]);
    }
    kept
}

/// One line of a tree.
#[derive(Clone, Copy, Debug)]
pub enum TreeLine {
    Row(usize),
    /// The hidden rows under one kept row, after its children; or the remaining ones, at the end.
    Hidden(Hidden),
    /// What the threads of a team leave of their caller's time, as its last child.
    Idle(u128),
}

/// Rows that have one line together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hidden {
    pub rows: u64,
    pub time: Breakdown,
}

impl Hidden {
    pub fn add(&mut self, rows: u64, time: Breakdown) {
        self.rows += rows;
        self.time.add(time);
    }
}

impl Visibility<'_> {
    /// Calls `line` with each line that stands for rows of `walk`, and its depth, in reading order.
    pub fn for_each_line(&self, walk: &[(usize, usize)], line: &mut dyn FnMut(TreeLine, usize)) {
        // Folding would gain little if every parent had a line for its hidden children. So those with
        // little time go to one line at the end.
        let least = if self.is_folded { NEGLIGIBLE * self.whole.wall() as f64 } else { 0.0 };
        // For each level down to the latest kept row's children: the hidden rows, and the idle time.
        let mut levels = vec![(Hidden::default(), 0)];
        for next in walk.iter().map(Some).chain([None]) {
            while levels.len() > next.map_or(0, |(_, depth)| depth + 1)
                && let Some((hidden, idle)) = levels.pop()
            {
                match levels.first_mut().filter(|_| (hidden.time.wall() as f64) < least) {
                    Some((top_level, _)) => top_level.add(hidden.rows, hidden.time),
                    None if hidden.rows > 0 => line(TreeLine::Hidden(hidden), levels.len()),
                    None => (),
                }
                if idle > 0 {
                    line(TreeLine::Idle(idle), levels.len());
                }
            }
            let Some(&(at, depth)) = next else { break };
            let time = Breakdown::in_total(&self.tree.rows()[at].stats);
            if self.kept[at] {
                line(TreeLine::Row(at), depth);
                levels.push((Hidden::default(), time.idle));
            } else if let Some((hidden, _)) = levels.last_mut() {
                hidden.add(1, time);
            }
        }
    }
}
