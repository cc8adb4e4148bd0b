//! Turning one thread's call tree into rows.
//!
//! A node's self time is its own time, less that of its children and of the visits that began in
//! it. A row's total is the self time of it and all below it. Several nodes may add to one row,
//! since a visit stands for a path that the thread may also have reached by itself.

use std::sync::Arc;

use super::workers::Path;
use super::{CallTree, FIRST, NodeKind};
use crate::account::accumulator::Intervals;
use crate::report::{self, Stats, Tree};
use crate::sys::clock::{self, Ticks};

impl CallTree {
    pub fn tree(&self, now: Ticks) -> Tree {
        let mut open = vec![None; self.nodes.len()];
        let mut away: Vec<Ticks> = self.nodes.iter().map(|node| node.away.get()).collect();
        for (at, node) in self.open_path() {
            open[at] = Some(node.intervals.elapsed(now));
            if let NodeKind::Visit(_) = node.role {
                away[node.parent.index()] += node.intervals.elapsed(now);
            }
        }
        let mut tree = Tree::with_capacity(self.nodes.len() - FIRST);
        // For each node, its row and the nanoseconds that are left as its self time.
        let mut own: Vec<(Option<usize>, u128)> = vec![(None, 0); FIRST];
        // The row of each visited path. A path has a visit for each level, and finding its row
        // takes as long as it is deep.
        let mut visited = hashbrown::HashMap::new();
        for (at, node) in self.nodes.iter().enumerate().skip(FIRST) {
            let intervals = Intervals::of(&node.intervals);
            let (row, presence, (stats, detail)) = if let NodeKind::Visit(visit) = &node.role {
                let path = node.path.as_ref();
                let row = *visited.entry(Path::id(path)).or_insert_with(|| row_of(&mut tree, path));
                let parent = row.and_then(|row| tree.rows()[row].parent);
                for (row, has_helped) in [row, parent].into_iter().zip(&visit.has_helped) {
                    row.into_iter()
                        .for_each(|row| tree.stats_at(row).has_workers |= has_helped.get() != 0);
                }
                let stayed = clock::nanos(visit.stayed.get() + open[at].unwrap_or(0));
                (row, stayed.into(), intervals.into_row(open[at].map(|_| 0)))
            } else {
                let mut measurements = intervals.into_row(open[at]);
                measurements.1.steps = self.steps(node);
                let (parent, left) = &mut own[node.parent.index()];
                *left = left.saturating_sub(measurements.0.total);
                (
                    Some(tree.row(*parent, &node.name, report::Role::Region)),
                    measurements.0.total,
                    measurements,
                )
            };
            row.into_iter().for_each(|row| {
                tree.row_at(row).add(&Stats { total: 0, self_time: 0, ..stats }, &detail)
            });
            own.push((row, presence.saturating_sub(clock::nanos(away[at]).into())));
        }
        for (row, self_time) in own {
            row.into_iter().for_each(|row| tree.stats_at(row).self_time += self_time);
        }
        tree.sum_self_times();
        tree
    }
}

fn row_of(tree: &mut Tree, path: Option<&Arc<Path>>) -> Option<usize> {
    let upwards: Vec<_> = std::iter::successors(path, |path| path.parent.as_ref()).collect();
    upwards
        .iter()
        .rev()
        .fold(None, |parent, path| Some(tree.row(parent, &path.name, report::Role::Region)))
}
