//! The slow path of regions: new paths, the limits, regions that close out of order, and resets.

use std::sync::Arc;

use super::{
    BEGUN, BY_NAME, CallTree, FIRST, IN_LOOP, Links, Name, NewRegion, Node, NodeKind, Path, ROOT,
    SKIPPED, SOURCES, UNTIMED, VISITS,
};
use crate::account::buckets::PREALLOCATED_TIMERS;
use crate::account::transitions::Key;
use crate::account::{Edge, RangeId, Skipped, Source};

use crate::report::{MAX_DEPTH, MAX_PATHS, TURN, coverage};
use crate::sys::clock::{self, Ticks};

/// Above these bits, the id of a range has its thread.
const THREAD_SHIFT: u32 = 46;

/// An `end` that did not name the innermost region, or one that `begin` did not open.
#[derive(Debug)]
pub struct WrongEnd {
    pub innermost: Option<String>,
    /// It named a region further out, which it has closed.
    pub has_closed: bool,
}

impl CallTree {
    /// Opens a region in any case, and sees to it that the fast path can next time.
    pub fn learn_and_open(&mut self, region: NewRegion<'_>, edge: &mut Edge<'_>) -> RangeId {
        let Some(child) = self.learn_child(region) else { return self.open_untimed() };
        self.enter(child, region.flags, edge)
    }

    /// Gives the region's node, which is [`SKIPPED`] if its crate is, and `None` past a limit.
    pub(super) fn learn_child(&mut self, region: NewRegion<'_>) -> Option<usize> {
        let NewRegion { name, id, source, has_fixed_name, .. } = region;
        let child = if self.decide(source) { SKIPPED as usize } else { self.add_child(name, id)? };
        let key = self.address_key(source.address());
        if has_fixed_name && self.children.0.get(key).is_none() {
            self.children.0.insert(key, child as u32);
        }
        Some(child)
    }

    /// Whether the option `skip` leaves out the source's crate. The answer is remembered for the
    /// fast path.
    pub(super) fn decide(&mut self, source: Source) -> bool {
        self.skips(source).unwrap_or_else(|| {
            let is_skipped =
                self.skipped.iter().filter(|skipped| skipped.matches(source)).count() > 0;
            self.children
                .0
                .insert([SOURCES, source.address()], if is_skipped { SKIPPED } else { 0 });
            is_skipped
        })
    }

    /// The node for `name` under the current region. It is made if need be, and if the limits
    /// allow.
    pub(super) fn add_child(&mut self, name: Name<'_>, id: Option<u32>) -> Option<usize> {
        self.child(name).or_else(|| {
            // Recursion through several names makes paths without end. It gets only half of the room,
            // so that the regions after it still have their rows.
            let is_recursive = || self.open_path().any(|(_, node)| *node.name == *name.text);
            if self.nodes.len() > MAX_PATHS / 2 && name.text != TURN && is_recursive() {
                return None;
            }
            let (depth, level) = (self.current().depth + 1, self.current().level);
            let (parent, ends) = (self.current.clone(), name.ends);
            let node =
                Node { parent, ends, name: name.text.into(), depth, level, id, ..Node::default() };
            let child = self.add_node(self.name_key(name), node)?;
            self.follow_in_loop(child);
            Some(child)
        })
    }

    pub(super) fn add_node(&mut self, key: Key, mut node: Node) -> Option<usize> {
        let index = self.nodes.len();
        if self.untimed_depth > 0
            || node.depth.max(node.level) as usize > MAX_DEPTH
            || index >= MAX_PATHS + FIRST
        {
            return None;
        }
        node.intervals.make_room(index < PREALLOCATED_TIMERS);
        self.links.push(Links::default());
        self.links[index].key = match node.role {
            NodeKind::Visit(_) => Path::id(node.path.as_ref()),
            _ => coverage::key(self.links[node.parent.index()].key, &node.name),
        };
        self.nodes.push(node);
        self.children.0.insert(key, index as u32);
        #[cfg(feature = "bindings")]
        self.add_to_lists(index);
        Some(index)
    }

    /// Notes a region past a limit. Its time, and that of all inside it, stays with its parent.
    pub fn open_untimed(&mut self) -> RangeId {
        let range_id = self.next_range_id();
        if self.untimed_depth == 0 {
            self.untimed_from = range_id;
            self.nodes[UNTIMED].parent.set(self.current.replace(UNTIMED as u64));
        }
        self.untimed_depth += 1;
        self.untimed_calls += 1;
        range_id
    }

    fn set_untimed_depth(&mut self, depth: u64) {
        if std::mem::replace(&mut self.untimed_depth, depth) > 0 && depth == 0 {
            self.current.set(self.nodes[UNTIMED].parent.get());
        }
    }

    /// As [`end`](Self::end), but it never lacks anything.
    ///
    /// If `begin` opened a region of that name further out, the program has missed the `end` of those
    /// inside it. They close with it, or else all the rest of the run would nest below them.
    pub fn learn_and_end(
        &mut self,
        name: Name<'_>,
        source: Source,
        edge: &mut Edge<'_>,
    ) -> Option<WrongEnd> {
        if !self.decide(source) && self.untimed_depth > 0 {
            self.set_untimed_depth(self.untimed_depth - 1);
            return None;
        }
        self.make_room();
        self.end(name, source, edge).is_none().then_some(())?;
        let innermost = self.innermost().map(str::to_owned);
        // What a thread had open before it entered another's path is out of its reach there.
        let own = self.open_path().take_while(|(_, node)| !matches!(node.role, NodeKind::Visit(_)));
        let named = own.into_iter().find(|(_, node)| *node.name == *name.text);
        let begun = named.map(|(_, node)| node.range_id.get()).filter(|id| id & BEGUN != 0);
        begun.into_iter().for_each(|range_id| self.close_with_inner(range_id, edge));
        Some(WrongEnd { innermost, has_closed: begun.is_some() })
    }

    /// Closes the region with this id and all inside it, if it is still open.
    pub fn close_with_inner(&mut self, range_id: RangeId, edge: &mut Edge<'_>) {
        if self.untimed_depth > 0 && range_id >= self.untimed_from {
            let is_outermost = range_id == self.untimed_from;
            return self.set_untimed_depth(if is_outermost {
                0
            } else {
                (self.untimed_depth - 1).max(1)
            });
        }
        if self.is_open(range_id) {
            self.set_untimed_depth(0);
            while self.current().range_id.get() != range_id && self.close_innermost(edge).is_some()
            {
                self.closed_early += 1;
            }
            self.close_innermost(edge);
        }
    }

    fn close_innermost(&mut self, edge: &mut Edge<'_>) -> Option<()> {
        self.make_room();
        let (_, node) = self.open_path().next()?;
        match node.role {
            NodeKind::Turn(_) if node.range_id.get() & IN_LOOP != 0 => {
                self.last_turn(node.range_id.get(), edge)
            }
            NodeKind::Region | NodeKind::Turn(_) => self.leave(node, edge).map(drop),
            NodeKind::Visit(_) => self.leave_path(node.range_id.get(), edge),
        }
    }

    /// Sees that the histogram of the innermost region has room for it to close.
    fn make_room(&mut self) {
        let innermost = self.innermost_node();
        self.nodes[innermost].intervals.make_room(false);
    }

    pub fn is_idle(&self) -> bool {
        self.current.index() == ROOT
    }

    pub fn close_all(&mut self, edge: &mut Edge<'_>) {
        self.set_untimed_depth(0);
        while self.close_innermost(edge).is_some() {}
    }

    #[inline]
    pub(super) fn innermost_node(&self) -> usize {
        self.open_path().next().map_or(ROOT, |(at, _)| at)
    }

    /// The open regions and their indices, innermost first.
    pub(super) fn open_path(&self) -> impl Iterator<Item = (usize, &Node)> {
        let indices = std::iter::successors(Some(self.current.index()), |&at| {
            Some(self.nodes[at].parent.index())
        });
        indices
            .take_while(|&at| at != ROOT)
            .filter(|&at| at != UNTIMED)
            .map(|at| (at, &self.nodes[at]))
    }

    pub fn is_open(&self, range_id: RangeId) -> bool {
        let mut opened_since = self
            .open_path()
            .map(|(_, node)| node.range_id.get())
            .take_while(|&open| open >= range_id);
        (self.untimed_depth > 0 && range_id >= self.untimed_from)
            || opened_since.any(|open| open == range_id)
    }

    pub fn innermost(&self) -> Option<&str> {
        self.open_path().next().filter(|(_, node)| node.depth > 0).map(|(_, node)| &*node.name)
    }

    /// Gives a new thread ids that no other has. A C++ guard can be moved to another thread, and
    /// must not close a region there.
    pub fn set_first_range_id(&mut self, thread: u16) {
        self.range_id.set(RangeId::from(thread) << THREAD_SHIFT);
    }

    /// Whether another thread gave out this id.
    #[cfg(feature = "bindings")]
    pub fn is_foreign(&self, range_id: RangeId) -> bool {
        range_id != 0 && (range_id ^ self.range_id.get()) >> THREAD_SHIFT != 0
    }

    pub fn skip_crates(&mut self, skipped: &[Arc<Skipped>]) {
        if !(skipped.is_empty() && self.skipped.is_empty()) {
            self.skipped = skipped.to_vec();
            self.children.0.retain(|[parent, _]| parent & (BY_NAME | VISITS) != 0);
        }
    }

    /// The tree that a reset leaves: only the open path and the pending futures, which go on from `now`.
    pub fn after_reset(&self, now: Ticks) -> Self {
        let (mut tree, tick) = (Self::default(), clock::tick_length());
        tree.resume_open_calls(self);
        // A reader may be shown a path that is being changed, and that leads in a circle.
        let open: Vec<_> = self.open_path().take(self.nodes.len()).collect();
        for (_, open) in open.into_iter().rev() {
            let edge = &mut Edge::unheard(now, &tick);
            if let NodeKind::Visit(visit) = &open.role {
                tree.resume_visit(open.path.as_ref(), visit, edge);
            } else if let Some(series) =
                open.series().filter(|_| open.range_id.get() & IN_LOOP != 0)
            {
                tree.open_turn(series.number.get(), edge);
            } else if let Some(child) = tree.add_child(Name::new(&open.name), open.id) {
                tree.enter(child, 0, edge);
            }
            tree.current().range_id.set(open.range_id.get());
            if !matches!(open.role, NodeKind::Visit(_)) {
                tree.current().intervals.cut();
            }
        }
        if self.untimed_depth > 0 {
            tree.open_untimed();
        }
        Self {
            range_id: self.range_id.clone(),

            wait_from: self.wait_from.clone(),
            skipped: self.skipped.clone(),
            untimed_depth: self.untimed_depth,
            untimed_from: self.untimed_from,
            untimed_calls: 0,
            ..tree
        }
    }
}
