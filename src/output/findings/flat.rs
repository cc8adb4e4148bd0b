//! The call tree as a flat list, in which the regions of one name are added up over all paths.

use std::borrow::Cow;
use std::cmp::Reverse;

use hashbrown::HashMap;

use super::selection::on_slowest_rank;
use super::{Breakdown, Hidden, NEGLIGIBLE, Visibility};
use crate::report::{Detail, Role, Row, Spread, Stats, TURN, Tree};
use crate::sys::sort;

/// The list is for finding the worst regions; the tree has them all.
const MOST_NAMES: usize = 20;

/// The regions with the most self time on any rank, by name alone.
#[derive(Debug)]
pub struct RegionsByName {
    /// The largest mean first.
    pub rows: Vec<Row>,
    pub others: Hidden,
}

/// What decides whether a name is listed. A row's `Stats` are too large to add up for every name.
#[derive(Default)]
struct Candidate {
    paths: usize,
    has_line: bool,
    is_wanted: bool,
    time: Breakdown,
    on_slowest_rank: f64,
}

impl RegionsByName {
    /// If it `is_only_news`, it leaves out negligible names, and those that have their one line in the
    /// tree.
    pub fn of(
        shown @ Visibility { report, tree, walk, .. }: &Visibility<'_>,
        is_only_news: bool,
    ) -> Self {
        let mut wanted = shown.wanted.clone();
        tree.mark_ancestors(&mut wanted);
        let mut names: HashMap<Cow<str>, Candidate> = HashMap::new();
        for (at, row @ Row { stats, .. }) in tree.rows().iter().enumerate() {
            let name = names.entry(flat_name(tree, row)).or_default();
            name.paths += 1;
            name.has_line |= shown.kept[at];
            name.is_wanted |= wanted[at];
            name.time.add(Breakdown::in_total(stats));
            let own = Breakdown::of_self(stats).wall().saturating_add(stats.idle);
            name.on_slowest_rank +=
                on_slowest_rank(report, own, stats.self_time, stats.ranks.self_time.max);
        }

        let least = NEGLIGIBLE * shown.whole.wall() as f64;
        let is_news =
            |it: &Candidate| (it.paths > 1 || !it.has_line) && it.on_slowest_rank >= least;
        let listed = names.iter().filter(|(_, it)| it.is_wanted && (!is_only_news || is_news(it)));
        let listed = listed.map(|(name, it)| (Reverse(it.on_slowest_rank as u128), name.clone()));
        let top = sort::smallest(listed, MOST_NAMES);

        let flat = flatten(tree, walk, |name| top.iter().any(|(_, chosen)| chosen == name));
        let mut rows = flat.rows().to_vec();
        sort::by_key(&mut rows, |row| Reverse(Breakdown::of_self(&row.stats).wall()));
        top.iter().for_each(|(_, name)| _ = names.remove(name));
        let mut others = Hidden::default();
        names.values().for_each(|name| others.add(1, name.time));
        Self { rows, others }
    }
}

/// The name that `row` is listed under. The turns of all loops have one name and nothing else in
/// common, so they are listed by their loop. Rows that are not in TOTAL stay apart from those that are.
fn flat_name<'a>(tree: &Tree, row: &'a Row) -> Cow<'a, str> {
    let name: Cow<str> = match row.parent {
        Some(parent) if *row.name == *TURN => {
            format!("{} > {TURN}", tree.rows()[parent].name).into()
        }
        _ => Cow::Borrowed(&row.name),
    };
    if row.stats.overlaps { name + " (overlapping)" } else { name }
}

/// The chosen regions by name alone. A region inside one of its own name adds its calls and its
/// self time, but the rest of its time is in the outer one's already.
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
        let detail = Detail { histogram: row.detail.histogram.clone(), ..Detail::default() };
        if around.iter().any(|(outer, _)| *outer == name) {
            stats = Stats { total: 0, elapsed: 0, wall: stats.wall.and(Some(0)), ..stats };
        } else {
            around.push((name.clone(), depth));
        }
        flat.add(None, &name, Role::Region, &stats, &detail);
    }
    flat
}
