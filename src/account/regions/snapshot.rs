//! A copy of a call tree as of one moment, made a few nodes at a time while its thread goes on.
//!
//! Copying 100,000 nodes in one go would stop the thread for a tenth of a second. But a node's times
//! change only while it is open. So the reader saves the open nodes when it begins, and from then
//! on the thread saves its current node before each edge. The reader takes all other nodes as it
//! finds them, each batch between two updates.

use hashbrown::HashMap;

use super::{CallTree, Node, ROOT};

#[derive(Debug)]
pub struct Snapshot {
    /// The copy, with the nodes that it has so far.
    tree: CallTree,
    /// How many nodes the tree had when the snapshot began.
    len: usize,
    /// Nodes as they were then. They are boxed so that the map grows quickly.
    saved: HashMap<usize, Box<Node>>,
}

/// Some nodes for a [`Snapshot`], in order.
#[derive(Debug)]
pub struct Batch(Vec<Node>);

impl CallTree {
    pub(super) fn without_nodes(&self) -> Self {
        Self {
            current: self.current.clone(),
            range_id: self.range_id.clone(),
            turn: self.turn.clone(),

            wait_from: self.wait_from.clone(),
            waiting: self.waiting.clone(),
            nodes: Vec::new(),
            links: Vec::new(),
            children: Default::default(),
            skipped: self.skipped.clone(),
            ..*self
        }
    }

    /// Takes time in proportion to the depth of the tree, not to its size.
    pub fn begin_snapshot(&self) -> Snapshot {
        let tree = Self { nodes: Vec::with_capacity(self.nodes.len()), ..self.without_nodes() };
        let mut snapshot = Snapshot { len: self.nodes.len(), saved: HashMap::new(), tree };
        let mut at = snapshot.tree.current.index();
        // A reader may be shown a path that is being changed, and that leads in a circle. So it
        // stops at a node that it has saved already.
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
            (self.tree.nodes.len()..self.len).contains(&at) && !self.saved.contains_key(&at);
        if is_needed {
            self.saved.insert(at, Box::new(tree.nodes[at].clone()));
        }
        is_needed
    }

    /// Copies the next nodes. It changes nothing, so that a reader can try again.
    pub fn next_batch(&self, tree: &CallTree, most: usize) -> Batch {
        let copy = |at| self.saved.get(&at).map_or(&tree.nodes[at], Box::as_ref).clone();
        Batch((self.tree.nodes.len()..self.len).take(most).map(copy).collect())
    }

    pub fn add(&mut self, batch: Batch) {
        // Freeing all saved nodes at the end would hold the thread up.
        let first = self.tree.nodes.len();
        (first..first + batch.0.len()).for_each(|at| drop(self.saved.remove(&at)));
        self.tree.nodes.extend(batch.0);
    }

    /// Gives the tree, or else itself back if nodes are still missing.
    pub fn finish(self: Box<Self>) -> Result<CallTree, Box<Self>> {
        if self.tree.nodes.len() == self.len { Ok(self.tree) } else { Err(self) }
    }
}
