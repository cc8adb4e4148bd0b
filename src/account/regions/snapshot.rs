//! A copy of a call tree as of one moment, made a few nodes at a time while its thread goes on.
//!
//! A node's figures change only while it is the current one, or open around that. So the thread
//! puts its current node aside before each edge, and the reader takes the others as it finds them.

use hashbrown::HashMap;

use super::{CallTree, Node, ROOT};

#[derive(Debug)]
pub struct Snapshot {
    /// With the nodes that have been copied.
    tree: CallTree,
    nodes: usize,
    /// Boxed, so that the map grows quickly.
    saved: HashMap<usize, Box<Node>>,
}

impl CallTree {
    /// Takes as long as the tree is deep.
    pub fn begin_snapshot(&self) -> Snapshot {
        let tree = Self {
            current: self.current.clone(),
            range_id: self.range_id.clone(),
            turn: self.turn.clone(),
            nodes: Vec::with_capacity(self.nodes.len()),
            children: Default::default(),
            skipped: self.skipped.clone(),
            ..*self
        };
        // A reader may be shown a path that is being changed, and could lead in a circle.
        let mut snapshot = Snapshot { nodes: self.nodes.len(), saved: HashMap::new(), tree };
        let mut at = snapshot.tree.current.index();
        while snapshot.save(self, at) && at != ROOT {
            at = self.nodes[at].parent.index();
        }
        snapshot
    }
}

impl Snapshot {
    pub fn before_edge(&mut self, tree: &CallTree) {
        self.save(tree, tree.current.index());
    }

    /// Returns whether the node was still needed.
    fn save(&mut self, tree: &CallTree, at: usize) -> bool {
        let is_needed =
            (self.tree.nodes.len()..self.nodes).contains(&at) && !self.saved.contains_key(&at);
        if is_needed {
            self.saved.insert(at, Box::new(tree.nodes[at].clone()));
        }
        is_needed
    }

    /// Returns whether that was all.
    pub fn copy_some(&mut self, tree: &CallTree, nodes: usize) -> bool {
        for at in (self.tree.nodes.len()..self.nodes).take(nodes) {
            self.tree
                .nodes
                .push(self.saved.remove(&at).map_or_else(|| tree.nodes[at].clone(), |node| *node));
        }
        self.tree.nodes.len() == self.nodes
    }

    /// Once all has been copied.
    pub fn finish(self) -> CallTree {
        self.tree
    }
}
