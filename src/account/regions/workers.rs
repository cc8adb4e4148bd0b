//! Working at another thread's path, or at a future's.
//!
//! A thread that enters a path goes to a *visit*: a node that stands for that path in reports, and
//! that has no fixed parent. There is one for each path and each level of entering, so no node is
//! ever open twice, even when a task steals another of its own sort.

use std::sync::Arc;

use super::{CallTree, Name, Node, PARENT_SHIFT, POLL, Role, SKIPPED, VISITS};
use crate::account::cells::RelaxedU64;
use crate::account::transitions::Key;
use crate::account::{Edge, NO_RANGE, RangeId, Source};
use crate::sys::clock::Ticks;

/// A path of regions that any thread can follow. `None` stands for the top of the tree.
#[derive(Debug)]
pub struct Path {
    /// A hash of all its names, so that equal paths need no table of the process to be one.
    id: u64,
    pub(super) name: Arc<str>,
    pub(super) parent: Option<Arc<Path>>,
    depth: u32,
}

/// Why a thread enters a path.
#[derive(Clone, Copy, Debug)]
pub struct Purpose {
    /// Each poll of a future is a range for tools.
    pub is_poll: bool,
    /// The path was taken on another thread, which may be waiting for this one.
    pub is_for_another: bool,
    /// That of the outermost loop, where the path was taken.
    pub turn: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Visit {
    /// The time from each entering to its leaving. The node's intervals are those of futures.
    pub stayed: RelaxedU64,
    /// Whether it has worked for another thread: as a task, and as a future.
    pub has_helped: [RelaxedU64; 2],
    /// The turn there, and the one to return to.
    turns: [RelaxedU64; 2],
}

impl Visit {
    /// With which to enter it again after a reset.
    pub fn purpose(&self) -> Purpose {
        Purpose {
            is_poll: false,
            is_for_another: self.has_helped[0].get() != 0,
            turn: self.turns[0].get(),
        }
    }
}

impl Path {
    fn new(parent: Option<Arc<Self>>, node: &Node) -> Self {
        let seed = Self::id(parent.as_ref());
        let id = Name::new(&node.name).hash_after(seed);
        Self { id, name: Arc::clone(&node.name), parent, depth: node.depth }
    }

    #[inline(always)]
    pub fn id(path: Option<&Arc<Self>>) -> u64 {
        path.map_or(0, |path| path.id)
    }
}

/// Without recursion, since a path may be dropped on a far smaller stack than it was made on.
impl Drop for Path {
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.take().and_then(Arc::into_inner) {
            self.parent = parent.parent.take();
        }
    }
}

impl CallTree {
    /// Where this thread is. `None` if that has to be [learnt](Self::learn_path) first.
    #[inline]
    pub fn path(&self) -> Option<Option<Arc<Path>>> {
        let node = &self.nodes[self.innermost_node()];
        (node.path.is_some() || node.depth == 0).then(|| node.path.clone())
    }

    /// The same for the child with this name.
    #[inline]
    pub fn path_of_child(&self, name: Name<'_>, source: Source) -> Option<Arc<Path>> {
        (!self.skips(source)?).then(|| self.nodes[self.child(name)?].path.clone())?
    }

    /// The same for a place in the source whose name is fixed, by any `address` that is its alone.
    /// `Some(None)` if its crate is skipped.
    #[inline(always)]
    pub fn path_at(&self, address: u64) -> Option<Option<&Arc<Path>>> {
        match *self.children.0.get(self.address_key(address))? {
            SKIPPED => Some(None),
            child => self.nodes[child as usize].path.as_ref().map(Some),
        }
    }

    pub fn learn_path_at(
        &mut self,
        address: u64,
        name: Name<'_>,
        source: Source,
    ) -> Option<Arc<Path>> {
        let path = self.learn_path_of_child(name, source);
        let child = if self.decide(source) { SKIPPED } else { self.child(name)? as u32 };
        if self.children.0.get(self.address_key(address)).is_none() {
            self.children.0.insert(self.address_key(address), child);
        }
        path
    }

    pub fn learn_path(&mut self) -> Option<Arc<Path>> {
        self.path_of(self.innermost_node())
    }

    /// `None` for a child that is skipped, or past a limit.
    pub fn learn_path_of_child(&mut self, name: Name<'_>, source: Source) -> Option<Arc<Path>> {
        (!self.decide(source)).then_some(())?;
        let child = self.add_child(name, None);
        self.untimed_calls += u64::from(child.is_none());
        self.path_of(child?)
    }

    fn path_of(&mut self, node: usize) -> Option<Arc<Path>> {
        let (mut lacking, mut at) = (Vec::new(), node);
        while self.nodes[at].path.is_none() && self.nodes[at].depth > 0 {
            lacking.push(at);
            at = self.nodes[at].parent.index();
        }
        lacking.into_iter().rev().fold(self.nodes[at].path.clone(), |parent, at| {
            self.nodes[at].path = Some(Arc::new(Path::new(parent, &self.nodes[at])));
            self.nodes[at].path.clone()
        })
    }

    #[inline(always)]
    fn visit_key(&self, path: u64) -> Key {
        [VISITS | u64::from(self.current().level) << PARENT_SHIFT, path]
    }

    /// By the path's id.
    #[inline(always)]
    pub fn enter_path(&self, path: u64, purpose: Purpose, edge: &mut Edge<'_>) -> Option<RangeId> {
        let index = *self.children.0.get(self.visit_key(path))? as usize;
        let node = self.nodes.get(index)?;
        let Role::Visit(visit) = &node.role else { return None };
        if purpose.is_for_another {
            visit.has_helped[usize::from(purpose.is_poll)].set(1);
        }
        visit.turns[0].set(purpose.turn);
        visit.turns[1].set(self.turn.replace(purpose.turn));
        node.parent.set(self.current.get_as_owner());
        let range_id = self.arrive(index, node, if purpose.is_poll { POLL } else { 0 }, edge.now);
        if purpose.is_poll {
            node.tell_opened(range_id, None, edge);
        }
        Some(range_id)
    }

    pub fn learn_and_enter_path(
        &mut self,
        path: Option<&Arc<Path>>,
        purpose: Purpose,
        edge: &mut Edge<'_>,
    ) -> RangeId {
        let id = Path::id(path);
        if self.children.0.get(self.visit_key(id)).is_none() {
            let node = Node {
                role: Role::Visit(Visit::default()),
                name: path.map(|path| Arc::clone(&path.name)).unwrap_or_default(),
                depth: path.map_or(0, |path| path.depth),
                level: self.current().level + 1,
                path: path.cloned(),
                ..Node::default()
            };
            if self.add_node(self.visit_key(id), node).is_none() {
                return self.open_untimed(self.next_range_id());
            }
        }
        self.enter_path(id, purpose, edge).unwrap_or(NO_RANGE)
    }

    /// Adds a call to a path that the thread could enter, without the clock's being read.
    #[cfg(feature = "tracing")]
    #[inline(always)]
    pub fn add_call(&self, path: u64, lifetime: Ticks, turn: u64) -> Option<()> {
        let node = self.nodes.get(*self.children.0.get(self.visit_key(path))? as usize)?;
        node.intervals.add(lifetime, || turn).map(drop)
    }

    /// Leaves the innermost visit, if it has this ticket. A future that ends gives its `lifetime`.
    #[inline(always)]
    pub fn leave_path(
        &self,
        range_id: RangeId,
        lifetime: Option<Ticks>,
        edge: &mut Edge<'_>,
    ) -> Option<()> {
        let node = Some(self.current()).filter(|node| node.range_id.get_as_owner() == range_id)?;
        let Role::Visit(visit) = &node.role else { return None };
        if let Some(lifetime) = lifetime {
            node.intervals.add(lifetime, || edge.turn.get_as_owner())?;
        }
        let stay = edge.now.wrapping_sub(node.intervals.started());
        self.current.set(node.parent.get_as_owner());
        self.turn.set(visit.turns[1].get_as_owner());
        visit.stayed.add(stay);
        self.current().away.add(stay);
        if range_id & POLL != 0 {
            edge.closed(range_id);
        }
        Some(())
    }
}
