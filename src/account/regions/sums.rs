//! The figures of one thread's regions.

use super::{CallTree, UNTIMED};
use crate::account::accumulator::Intervals;
use crate::report::{Role, Tree};
use crate::sys::clock::Ticks;

impl CallTree {
    pub fn tree(&self, now: Ticks) -> Tree {
        let (mut tree, mut is_open) = (Tree::default(), vec![false; self.nodes.len()]);
        self.open_path().for_each(|(at, _)| is_open[at] = true);
        for (node, is_open) in self.nodes.iter().zip(is_open).skip(UNTIMED + 1) {
            let (stats, detail) = Intervals::of(&node.intervals)
                .figures(is_open.then(|| node.intervals.elapsed(now)));
            let parent = node.parent.index().checked_sub(UNTIMED + 1);
            tree.add(parent, &node.name, Role::Region, &stats, &detail);
        }
        tree.balance();
        tree
    }
}
