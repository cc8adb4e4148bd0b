//! Which rows are shown, and where the time of the others goes.
//!
//! A [`Selection`] is what the reader asked for. Applied to a tree, it gives a [`Visibility`], which
//! says of each row whether it has a line. The time of hidden rows goes to lines such as `(3 more)`,
//! so that a table still adds up.

use super::{NEGLIGIBLE, mean, peak, wall};
use crate::report::{Report, Role, Row, Tree};
use crate::sys::sort;

/// A tree with more rows than this folds its negligible ones.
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
}

/// Which rows of one tree are shown.
#[derive(Debug)]
pub struct Visibility<'a> {
    pub report: &'a Report,
    pub tree: &'a Tree,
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
        let rows = tree.rows();
        let wanted = self.wanted(report, tree);
        let mut kept = wanted.clone();
        tree.mark_ancestors(&mut kept);
        let mut depths = vec![0; rows.len()];
        for (at, row) in rows.iter().enumerate().filter(|(_, row)| row.role == Role::Region) {
            depths[at] = row.parent.map_or(0, |parent| depths[parent] + 1);
            kept[at] &= self.depth.is_none_or(|levels| depths[at] < levels);
        }

        let asked = kept.clone();
        let regions =
            rows.iter().zip(&asked).filter(|(row, asked)| **asked && row.role == Role::Region);
        if self.min_share.is_none() && regions.count() > SCREENFUL {
            kept = worth_reading(report, tree, &wanted, &asked);
        }
        // Running rows are never hidden, since they show where each thread was when the run was cut short.
        for (row, kept) in rows.iter().zip(&mut kept) {
            *kept |= report.is_partial && row.stats.running;
        }
        tree.mark_ancestors(&mut kept);
        let is_folded = asked.iter().zip(&kept).any(|(asked, kept)| *asked && !kept);
        Visibility { report, tree, walk: tree.walk(), wanted, kept, is_folded }
    }

    fn wanted(&self, report: &Report, tree: &Tree) -> Vec<bool> {
        let (rows, regions_total) = (tree.rows(), tree.total());
        let mut wanted: Vec<bool> = Vec::with_capacity(rows.len());
        for row in rows {
            let is_inside_match =
                self.filter.is_empty() || row.parent.is_some_and(|parent| wanted[parent]);
            wanted.push(is_inside_match || row.name.to_lowercase().contains(&self.filter));
        }
        for (row, wanted) in rows.iter().zip(&mut wanted) {
            let whole = match (row.role, row.parent) {
                (Role::Region, _) => regions_total,
                (_, profile) => profile.map_or(0, |profile| rows[profile].stats.total),
            };
            let least = self.min_share.unwrap_or(0.0) * mean(report, whole);
            *wanted &= peak_total(report, row) >= least;
        }
        wanted
    }
}

fn peak_total(report: &Report, row: &Row) -> f64 {
    peak(report, row.stats.total, row.stats.ranks.total.max)
}

/// Of the rows that were `asked` for, those that are not negligible on some rank or thread. Many
/// small rows may add up, so the next largest follow until the rest is small or a screen is full.
fn worth_reading(report: &Report, tree: &Tree, wanted: &[bool], asked: &[bool]) -> Vec<bool> {
    let rows = tree.rows();
    let whole = mean(report, tree.total());
    let wall = wall(report);
    let matters = |row: &Row| {
        let time = peak_total(report, row);
        // Beside many workers, a serial part is little of TOTAL and much of the wall time.
        let threads = row.stats.threads.div_ceil(row.stats.ranks.count.max(1)).max(1) as f64;
        time > 0.0 && time >= NEGLIGIBLE * wall.map_or(whole, |wall| whole.min(wall * threads))
    };
    let mut kept: Vec<bool> =
        rows.iter().zip(asked).map(|(row, asked)| *asked && matters(row)).collect();
    tree.mark_ancestors(&mut kept);

    // The wanted time that each row's line would account for, with that of the levels cut off below it.
    let mut own = vec![0.0; rows.len()];
    for (at, row) in rows.iter().enumerate().rev() {
        own[at] += if wanted[at] { row.stats.self_time as f64 } else { 0.0 };
        if let Some(parent) = row.parent.filter(|_| !asked[at]) {
            own[parent] += std::mem::take(&mut own[at]);
        }
    }
    let mut others: Vec<usize> = (0..rows.len()).filter(|&at| asked[at] && !kept[at]).collect();
    sort::by(&mut others, |&a, &b| {
        peak_total(report, &rows[b]).total_cmp(&peak_total(report, &rows[a]))
    });
    let room = SCREENFUL.saturating_sub(kept.iter().filter(|kept| **kept).count());
    let allowed = MOST_HIDDEN * own.iter().sum::<f64>();
    let mut hidden: f64 = others.iter().map(|&at| own[at]).sum();
    for at in others.into_iter().take(room) {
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
    /// The hidden rows under one kept row, as its last child; or the remaining ones, at the end.
    Hidden {
        rows: u64,
        self_time: u128,
    },
}

impl Visibility<'_> {
    /// Calls `line` with each line that stands for rows of `walk`, and its depth, in reading order.
    pub fn for_each_line(&self, walk: &[(usize, usize)], line: &mut dyn FnMut(TreeLine, usize)) {
        let tree = self.tree;
        // Folding would gain little if every parent had a line for its hidden children. So those with
        // little time go to one line at the end.
        let least = if self.is_folded { NEGLIGIBLE * tree.total() as f64 } else { 0.0 };
        let add =
            |sum: &mut (u64, u128), rows, time| *sum = (sum.0 + rows, sum.1.saturating_add(time));
        // For each level down to the latest kept row's children: how many are hidden, and their time.
        let mut levels = vec![(0, 0)];
        for next in walk.iter().map(Some).chain([None]) {
            while levels.len() > next.map_or(0, |(_, depth)| depth + 1) {
                let Some((rows @ 1.., self_time)) = levels.pop() else { continue };
                match levels.first_mut().filter(|_| (self_time as f64) < least) {
                    Some(top_level) => add(top_level, rows, self_time),
                    None => line(TreeLine::Hidden { rows, self_time }, levels.len()),
                }
            }
            let Some(&(at, depth)) = next else { break };
            if self.kept[at] {
                line(TreeLine::Row(at), depth);
                levels.push((0, 0));
            } else if let Some(level) = levels.last_mut() {
                add(level, 1, tree.rows()[at].stats.self_time);
            }
        }
    }
}
