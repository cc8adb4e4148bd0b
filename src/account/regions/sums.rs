//! Turning one thread's call tree into rows.
//!
//! A node's self time is its own time, less that of its children and of the visits that began in
//! it. A row's total is the self time of it and all below it. Several nodes may add to one row,
//! since a visit stands for a path that the thread may also have reached by itself.

use std::sync::Arc;

use super::workers::{CAME, HELPED, Path, Visit};
use super::{CallTree, FIRST, NodeKind};
use crate::account::accumulator::Intervals;
use crate::report::{self, Presence, Stats, Tree};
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
            let (row, time, (stats, mut detail)) = if let NodeKind::Visit(visit) = &node.role {
                let path = node.path.as_ref();
                let row = *visited.entry(Path::id(path)).or_insert_with(|| row_of(&mut tree, path));
                row.inspect(|&row| note_visit(&mut tree, row, visit));
                let stayed = clock::nanos(visit.stayed.get() + open[at].unwrap_or(0));
                (row, stayed.into(), intervals.into_row(open[at].map(|_| 0)))
            } else {
                let (stats, mut detail) = intervals.into_row(open[at]);
                detail.steps = self.steps(at);
                detail.presence.opened = stats.total as u64;
                detail.presence.is_workers =
                    matches!(self.nodes[node.parent.index()].role, NodeKind::Visit(_));
                let (parent, left) = &mut own[node.parent.index()];
                *left = left.saturating_sub(stats.total);
                let row = tree.row(*parent, &node.name, report::Role::Region);
                (Some(row), stats.total, (stats, detail))
            };
            detail.presence.is_here = at == self.current.index();
            let stats = Stats { total: 0, self_time: 0, bytes: node.bytes.get(), ..stats };
            row.into_iter().for_each(|row| tree.row_at(row).add(&stats, &detail));
            own.push((row, time.saturating_sub(clock::nanos(away[at]).into())));
        }
        tree.stats_mut().for_each(|stats| stats.waiting = Some(0));
        for (node, (row, self_time)) in self.nodes.iter().zip(own) {
            let Some(row) = row.map(|row| tree.row_at(row)) else { continue };
            let waiting = self_time.min(clock::nanos(node.waiting.get()).into());
            row.stats.self_time += self_time;
            row.stats.waiting = row.stats.waiting.map(|sum| sum + waiting);
            row.detail.presence.waited_in_visits += if node.level > 0 { waiting as u64 } else { 0 };
            if let NodeKind::Visit(_) = node.role {
                row.detail.presence.visited += (self_time - waiting) as u64;
            }
        }
        tree.sum_self_times();
        tree
    }
}

/// A task is work for the region that was entered. A poll is work for the region around its future.
fn note_visit(tree: &mut Tree, row: usize, visit: &Visit) {
    let [as_task, as_poll] = visit.entries.each_ref().map(|entries| entries.get());
    let open_calls = visit.open_calls.each_ref().map(|sum| sum.get());
    let (is_workers, has_tasks) = (as_poll != 0, as_task != 0);
    let presence = Presence { open_calls, is_workers, has_tasks, ..Presence::default() };
    tree.row_at(row).detail.presence.add(presence);
    for (row, entries) in [(Some(row), as_task), (tree.rows()[row].parent, as_poll)] {
        let Some(row) = row.map(|row| tree.row_at(row)) else { continue };
        row.stats.has_workers |= entries & HELPED != 0;
        row.detail.presence.is_in_team |= entries & CAME != 0;
        row.detail.presence.tasks += if entries & CAME != 0 { visit.tasks.get() } else { 0 };
    }
}

fn row_of(tree: &mut Tree, path: Option<&Arc<Path>>) -> Option<usize> {
    let upwards: Vec<_> = std::iter::successors(path, |path| path.parent.as_ref()).collect();
    upwards
        .iter()
        .rev()
        .fold(None, |parent, path| Some(tree.row(parent, &path.name, report::Role::Region)))
}
