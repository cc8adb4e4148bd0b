//! Copying only the part of a call tree that one region's figures depend on, in a time that does not
//! grow with the rest.

use std::iter::successors;

use hashbrown::HashSet;

use super::{BY_NAME, CallTree, Name, Node, NodeKind, ROOT, SOURCES, UNTIMED};
use crate::account::transitions::Key;
use crate::sys::sort;

/// The lists that a node is in, or begins. [`ROOT`] ends each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lists {
    /// The next node whose name has the same hash.
    alike: u32,
    /// Visits have no fixed parent, and are listed as children of [`UNTIMED`].
    child: u32,
    sibling: u32,
}

/// Its value is the first of the nodes that are alike.
fn key_of_alike(name: &str) -> Key {
    [BY_NAME | SOURCES, Name::new(name).hash()]
}

impl Node {
    fn fixed_parent(&self) -> usize {
        if let NodeKind::Visit(_) = self.role { UNTIMED } else { self.parent.index() }
    }
}

impl CallTree {
    pub(super) fn add_to_lists(&mut self, at: usize) {
        let (key, parent) = (key_of_alike(&self.nodes[at].name), self.nodes[at].fixed_parent());
        self.links[at].lists.sibling =
            std::mem::replace(&mut self.links[parent].lists.child, at as u32);
        match self.children.0.get(key) {
            Some(&first) => {
                self.links[at].lists.alike =
                    std::mem::replace(&mut self.links[first as usize].lists.alike, at as u32);
            }
            None => self.children.0.insert(key, at as u32),
        }
    }

    fn list(&self, first: u32, next: fn(&Lists) -> u32) -> impl Iterator<Item = usize> {
        let all =
            successors(Some(first as usize), move |&at| Some(next(&self.links[at].lists) as usize));
        all.take_while(|&at| at != ROOT)
    }

    fn children_of(&self, at: usize) -> impl Iterator<Item = usize> {
        self.list(self.links[at].lists.child, |lists| lists.sibling)
    }

    /// The node and those above it, as far as a visit.
    fn upwards(&self, at: usize) -> impl Iterator<Item = usize> {
        successors(Some(at), |&at| Some(self.nodes[at].fixed_parent()))
            .take_while(|&at| at > UNTIMED)
    }

    /// A copy with the nodes whose path may have this `end`, all below and above them, the open
    /// nodes, and the visits that show which regions of `end` have workers. Only the figures of the first are right.
    pub fn branches_ending(&self, end: &[&str]) -> Self {
        let last = end.last().copied().unwrap_or_default();
        let first = self.children.0.get(key_of_alike(last)).copied().unwrap_or_default();
        let has_end = |&at: &usize| {
            self.upwards(at).zip(end.iter().rev()).all(|(at, name)| *self.nodes[at].name == **name)
        };
        let is_below = |&visit: &usize| {
            let mut path = successors(self.nodes[visit].path.as_ref(), |it| it.parent.as_ref());
            path.any(|path| *path.name == *last)
        };
        let mut wanted: Vec<_> = self.list(first, |lists| lists.alike).filter(has_end).collect();
        // As in `begin_snapshot`, the open path may seem to lead in a circle.
        let open = self.open_path().take(self.nodes.len()).map(|(at, _)| at);
        // A future's polls are work for the region around it.
        let works_for_end = |&visit: &usize| {
            let path = successors(self.nodes[visit].path.as_ref(), |it| it.parent.as_ref());
            path.take(2).any(|path| end.contains(&&*path.name))
        };
        let workers = self.children_of(UNTIMED).filter(works_for_end);
        let around: Vec<_> = open.chain(workers).chain(wanted.clone()).collect();
        wanted.extend(self.children_of(UNTIMED).filter(is_below));
        let mut kept: HashSet<_> = [ROOT, UNTIMED].into_iter().collect();
        while let Some(at) = wanted.pop() {
            if kept.insert(at) {
                wanted.extend(self.children_of(at));
            }
        }
        for at in around {
            kept.insert(at);
            self.upwards(at).skip(1).all(|above| kept.insert(above));
        }
        let mut kept = Vec::from_iter(kept);
        sort::ascending(&mut kept);

        let new_index = |old: usize| kept.binary_search(&old).unwrap_or(ROOT) as u64;
        let copy = |&at: &usize| {
            let mut node = self.nodes[at].clone();
            node.parent.set(new_index(node.parent.index()));
            // A loop's series names nodes that are left out.
            if let NodeKind::Turn(_) = node.role {
                node.role = NodeKind::Region;
            }
            node
        };
        let tree = Self { nodes: kept.iter().map(copy).collect(), ..self.without_nodes() };
        tree.current.set(new_index(tree.current.index()));
        tree
    }
}
