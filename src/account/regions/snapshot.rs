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
    fn without_nodes(&self) -> Self {
        Self {
            current: self.current.clone(),
            range_id: self.range_id.clone(),
            turn: self.turn.clone(),

            wait_from: self.wait_from.clone(),
            waiting: self.waiting.clone(),
            nodes: Vec::new(),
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

#[cfg(feature = "bindings")]
impl CallTree {
    /// A copy with only what the figures of the regions with this name depend on: the nodes below
    /// and above them, the open ones, and the visits.
    pub fn branches_named(&self, name: &str) -> Self {
        use super::{FIRST, NodeKind};
        let (len, mut is_inside) = (self.nodes.len(), vec![false; self.nodes.len()]);
        let mut is_kept = vec![false; len];
        for (at, node) in self.nodes.iter().enumerate().skip(FIRST) {
            is_kept[at] = matches!(node.role, NodeKind::Visit(_));
            is_inside[at] = if is_kept[at] {
                let mut path = std::iter::successors(node.path.as_ref(), |it| it.parent.as_ref());
                path.any(|path| *path.name == *name)
            } else {
                is_inside[node.parent.index()] || *node.name == *name
            };
        }
        // As in `begin_snapshot`, the open path may seem to lead in a circle.
        self.open_path().take(len).for_each(|(at, _)| is_kept[at] = true);
        for at in (0..len).rev() {
            is_kept[at] |= is_inside[at] || at < FIRST;
            if is_kept[at] {
                is_kept[self.nodes[at].parent.index()] |=
                    !matches!(self.nodes[at].role, NodeKind::Visit(_));
            }
        }
        let kept: Vec<_> = (0..len).filter(|&at| is_kept[at]).collect();
        let new_index = |old: usize| kept.binary_search(&old).unwrap_or(ROOT) as u64;
        let mut tree = self.without_nodes();
        for node in kept.iter().map(|&at| &self.nodes[at]) {
            let role = if let NodeKind::Visit(_) = node.role {
                node.role.clone()
            } else {
                NodeKind::Region
            };
            tree.nodes.push(Node { role, ..node.clone() });
            tree.nodes[tree.nodes.len() - 1].parent.set(new_index(node.parent.index()));
        }
        tree.current.set(new_index(tree.current.index()));
        tree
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
        self.tree.nodes.extend(batch.0);
    }

    /// Gives the tree, or else itself back if nodes are still missing.
    pub fn finish(self: Box<Self>) -> Result<CallTree, Box<Self>> {
        if self.tree.nodes.len() == self.len { Ok(self.tree) } else { Err(self) }
    }
}
