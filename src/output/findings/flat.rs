//! The call tree as a flat list, in which the regions of one name are added up over all paths.

use std::borrow::Cow;
use std::cmp::Reverse;

use hashbrown::HashMap;

use super::{NEGLIGIBLE, Visibility, mean, peak};
use crate::report::{Detail, Role, Row, Spread, Stats, TURN, Tree};
use crate::sys::sort;

/// The list is for finding the worst regions; the tree has them all.
const MOST_NAMES: usize = 20;
/// Beside a folded tree, a list that has this many ends at the first negligible name.
const FEWEST_NAMES: usize = 10;

/// The regions with the most self time on any rank, by name alone.
#[derive(Debug)]
pub struct RegionsByName {
    /// The largest mean first.
    pub rows: Vec<Row>,
    /// How many other names there are, and their self time.
    pub others: (u64, u128),
}

impl RegionsByName {
    pub fn of(shown @ Visibility { report, tree, walk, .. }: &Visibility<'_>) -> Self {
        let mut wanted = shown.wanted.clone();
        tree.mark_ancestors(&mut wanted);
        // A row's `Stats` are large, so the names are chosen first, by their self time alone.
        let mut names: HashMap<Cow<str>, (f64, bool)> = HashMap::new();
        for (row @ Row { stats, .. }, is_wanted) in tree.rows().iter().zip(wanted) {
            let (time, is_any_wanted) = names.entry(flat_name(tree, row)).or_default();
            *time += peak(report, stats.self_time, stats.ranks.self_time.max);
            *is_any_wanted |= is_wanted;
        }
        let count = names.len();
        let wanted = names.into_iter().filter(|(_, (_, is_wanted))| *is_wanted);
        let mut top: Vec<_> =
            wanted.map(|(name, (time, _))| (Reverse(time as u128), name)).collect();
        sort::ascending(&mut top);
        top.truncate(MOST_NAMES);
        if shown.is_folded {
            let least = NEGLIGIBLE * mean(report, tree.total());
            top.truncate(top.partition_point(|(time, _)| time.0 as f64 >= least).max(FEWEST_NAMES));
        }

        let flat = flatten(tree, walk, |name| top.iter().any(|(_, chosen)| chosen == name));
        let mut rows = flat.rows().to_vec();
        sort::by_key(&mut rows, |row| Reverse(row.stats.self_time));
        let rest =
            rows.iter().fold(tree.total(), |rest, row| rest.saturating_sub(row.stats.self_time));
        Self { others: ((count - rows.len()) as u64, rest), rows }
    }
}

/// The name that `row` is listed under. The turns of all loops have one name and nothing else in
/// common, so they are listed by their loop.
fn flat_name<'a>(tree: &Tree, row: &'a Row) -> Cow<'a, str> {
    match row.parent {
        Some(parent) if *row.name == *TURN => {
            format!("{} > {TURN}", tree.rows()[parent].name).into()
        }
        _ => Cow::Borrowed(&row.name),
    }
}

/// The chosen regions by name alone. A region inside one of its own name adds its calls and its
/// self time, but its total is in the outer one's already.
pub fn flatten(tree: &Tree, walk: &[(usize, usize)], is_chosen: impl Fn(&str) -> bool) -> Tree {
    let mut flat = Tree::default();
    // The names around a row, each with the depth at which it is outermost.
    let mut around: Vec<(Cow<str>, usize)> = Vec::new();
    for &(at, depth) in walk {
        around.truncate(around.partition_point(|(_, outer)| *outer < depth));
        let row = &tree.rows()[at];
        let name = flat_name(tree, row);
        if !is_chosen(&name) {
            continue;
        }
        // Threads and ranks cannot be added over paths: the same ones may be on several.
        let mut stats = Stats {
            threads: 0,
            ranks: Spread::default(),
            over_threads: Spread::default(),
            ..row.stats
        };
        // Nor can the turns of different loops.
        let mut detail = Detail { histogram: row.detail.histogram.clone(), ..Detail::default() };
        if around.iter().any(|(outer, _)| *outer == name) {
            // Its intervals lie inside the outer one's, so their spread would not match the mean.
            stats =
                Stats { total: 0, elapsed: 0, finished: 0, squares: None, extremes: None, ..stats };
            detail = Default::default();
        } else {
            around.push((name.clone(), depth));
        }
        flat.add(None, &name, Role::Region, &stats, &detail);
    }
    flat
}
