//! Working at a position in the call tree that another thread took, or that a future has.
//!
//! A thread that enters a position goes to a **visit**: a node that stands for the position's path in
//! reports, and whose parent is simply where the thread came from. Regions that the thread opens
//! meanwhile are children of the visit, and so are reported below that path.
//!
//! A thread may enter a position while it is in another, as when a task steals a task. There is a
//! visit for each path and each such level, so no node is ever open twice.

use std::sync::Arc;

use super::{CallTree, NewRegion, Node, NodeKind, PARENT_SHIFT, POLL, SKIPPED, VISITS};
use crate::account::cells::RelaxedU64;
use crate::account::transitions::Key;
use crate::account::{Edge, NO_TURN, RangeId};
use crate::report::coverage;
use crate::sys::clock::{TickLength, Ticks};

/// A path of regions that any thread can follow. `None` stands for the top of the tree.
#[derive(Debug)]
pub struct Path {
    /// A hash of all its names, so that threads agree on it without sharing a table.
    id: u64,
    pub(super) name: Arc<str>,
    pub(super) parent: Option<Arc<Path>>,
    depth: u32,
}

/// Where a thread was when it made a `Here`, a future or a span.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// The id of the path.
    pub path: u64,
    /// That thread's `thread_key`.
    pub thread: usize,
    /// The turn of its outermost loop.
    pub turn: u64,
}

/// The thread has entered; and it did so for another thread.
pub(super) const CAME: u64 = 1;
pub(super) const HELPED: u64 = 2;

impl Position {
    pub const TOP: Self = Self { path: 0, thread: 0, turn: NO_TURN };
}

#[derive(Clone, Debug, Default)]
pub(super) struct Visit {
    /// The time from each entering to its leaving. The node's own intervals are the calls of futures
    /// and spans.
    pub stayed: RelaxedU64,
    /// For tasks and for polls: [`CAME`] and [`HELPED`], if they apply to any.
    pub entries: [RelaxedU64; 2],
    /// How many tasks and polls there were.
    pub tasks: RelaxedU64,
    /// How many futures became pending here, less those that ended here, and the same sum of their
    /// first polls' times, counted from the last reset. Only over all threads do these mean anything.
    pub open_calls: [RelaxedU64; 2],
    /// The position's turn, and the thread's own, which it returns to.
    turns: [RelaxedU64; 2],
}

impl Path {
    fn new(parent: Option<Arc<Self>>, node: &Node) -> Self {
        let id = coverage::key(Self::id(parent.as_ref()), &node.name);
        Self { id, name: Arc::clone(&node.name), parent, depth: node.depth }
    }

    #[inline(always)]
    pub fn id(path: Option<&Arc<Self>>) -> u64 {
        path.map_or(coverage::REGIONS, |path| path.id)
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
    /// The path of the innermost region, or of that region's `child`. The outer `None` means that it
    /// has to be [learnt](Self::learn_path) first. The inner one is the top of the tree, or a child
    /// that is skipped.
    #[inline(always)]
    pub fn path(&self, child: Option<NewRegion<'_>>) -> Option<Option<&Arc<Path>>> {
        let at = match child {
            None => self.innermost_node(),
            Some(child) if child.has_fixed_name => {
                *self.children.0.get(self.address_key(child.source.address()))? as usize
            }
            Some(child) if self.skips(child.source)? => SKIPPED as usize,
            Some(child) => self.child(child.name)?,
        };
        let node = self.nodes.get(at).filter(|node| node.depth > 0);
        node.map_or(Some(None), |node| node.path.as_ref().map(Some))
    }

    /// The same in any case. A child that is past a limit has no path either.
    pub fn learn_path(&mut self, child: Option<NewRegion<'_>>) -> Option<Arc<Path>> {
        let node = child.map_or(Some(self.innermost_node()), |child| self.learn_child(child));
        self.untimed_calls += u64::from(node.is_none());
        let (mut lacking, mut at) = (Vec::new(), node.filter(|&node| node != SKIPPED as usize)?);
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

    #[inline(always)]
    fn visit(&self, path: u64) -> Option<usize> {
        Some(*self.children.0.get(self.visit_key(path))? as usize)
    }

    /// Adds the visit for a path, unless that is past a limit, and sees that it can take a call.
    pub fn learn_visit(&mut self, path: Option<&Arc<Path>>) {
        let id = Path::id(path);
        let visit = self.visit(id).or_else(|| {
            let node = Node {
                role: NodeKind::Visit(Box::default()),
                name: path.map(|path| Arc::clone(&path.name)).unwrap_or_default(),
                depth: path.map_or(0, |path| path.depth),
                level: self.current().level + 1,
                path: path.cloned(),
                ..Node::default()
            };
            self.add_node(self.visit_key(id), node)
        });
        visit.into_iter().for_each(|visit| self.nodes[visit].intervals.make_room(false));
    }

    /// `is_helping` says that the position is another thread's, which may be waiting for this one.
    #[inline(always)]
    pub fn enter_path(
        &self,
        position: Position,
        is_poll: bool,
        is_helping: bool,
        edge: &mut Edge<'_>,
    ) -> Option<RangeId> {
        let index = self.visit(position.path)?;
        let node = self.nodes.get(index)?;
        let NodeKind::Visit(visit) = &node.role else { return None };
        let entries = &visit.entries[usize::from(is_poll)];
        entries.set(entries.get_as_owner() | if is_helping { CAME | HELPED } else { CAME });
        visit.tasks.add(1);
        visit.turns[0].set(position.turn);
        visit.turns[1].set(self.turn.replace(position.turn));
        node.parent.set(self.current.get_as_owner());
        let range_id = self.arrive(index, node, if is_poll { POLL } else { 0 }, edge.now);
        if is_poll {
            node.tell_opened(range_id, None, edge);
        }
        Some(range_id)
    }

    /// Opens again, in the new tree, a visit that was open at a reset.
    pub(super) fn resume_visit(
        &mut self,
        path: Option<&Arc<Path>>,
        old: &Visit,
        edge: &mut Edge<'_>,
    ) {
        let position = Position { path: Path::id(path), turn: old.turns[0].get(), ..Position::TOP };
        self.learn_visit(path);
        self.enter_path(position, false, old.entries[0].get() & HELPED != 0, edge);
    }

    /// Takes over the pending futures of the tree from before a reset. They go on from that reset.
    pub(super) fn resume_open_calls(&mut self, old: &Self) {
        for node in &old.nodes {
            if let NodeKind::Visit(visit) = &node.role
                && visit.open_calls[0].get() != 0
            {
                let position = Position { path: Path::id(node.path.as_ref()), ..Position::TOP };
                self.learn_visit(node.path.as_ref());
                self.add_open_call(position, visit.open_calls[0].get().cast_signed(), 0);
            }
        }
    }

    /// Leaves the innermost visit, if it has this id.
    #[inline(always)]
    pub fn leave_path(&self, range_id: RangeId, edge: &mut Edge<'_>) -> Option<()> {
        let node = Some(self.current()).filter(|node| node.range_id.get_as_owner() == range_id)?;
        let NodeKind::Visit(visit) = &node.role else { return None };
        let stay = edge.now.wrapping_sub(node.intervals.started());
        // A task's time is covered by its caller's region. A poll's has only this one.
        if range_id & POLL != 0 && edge.is_long(stay) {
            edge.is_slow.then(|| self.note_long(node, stay, &mut edge.for_long_intervals()))?;
        }
        self.current.set(node.parent.get_as_owner());
        self.turn.set(visit.turns[1].get_as_owner());
        visit.stayed.add(stay);
        self.current().away.add(stay);
        if range_id & POLL != 0 {
            edge.closed(range_id);
        }
        Some(())
    }

    /// Counts the finished call of a future or a span, or only its time if a reset `has_cut` it.
    #[inline(always)]
    pub fn add_call(
        &self,
        position: Position,
        length: Ticks,
        has_cut: bool,
        tick: TickLength,
    ) -> Option<()> {
        let node = self.nodes.get(self.visit(position.path)?)?;
        if has_cut {
            node.intervals.add_cut(length);
            return Some(());
        }
        node.intervals.add(length, position.turn, tick)
    }

    /// Counts a future that began at this time as pending, or as no longer so if `change` is −1.
    pub fn add_open_call(&self, position: Position, change: i64, begun: Ticks) -> Option<()> {
        let NodeKind::Visit(visit) = &self.nodes.get(self.visit(position.path)?)?.role else {
            return None;
        };
        visit.open_calls[0].add(change as u64);
        visit.open_calls[1].add(begun.wrapping_mul(change as u64));
        Some(())
    }
}
