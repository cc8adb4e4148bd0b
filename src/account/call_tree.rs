//! The hot path of regions. It is the machine of [`super::states`] with other rules for closing: a
//! state is a node of the call tree, and the open regions are the path that leads to it.

use std::sync::Arc;

use super::accumulator::{Accumulator, Intervals};
use super::name::{Ends, Name};
use super::transitions::{Key, Transitions};
use super::window::ROOMY_TIMERS;
use super::word::{Private, Word};
use super::{Edge, LabelCache, NO_TICKET, Site, Skipped, Source, Ticket};
use crate::report::{MAX_DEPTH, MAX_PATHS, Role, Tree};
use crate::sys::clock::Ticks;
use crate::tools::label::{Label, Subject};

/// Set in the ticket of a region that `begin` opened.
pub const BEGUN: Ticket = 1;

const ROOT: usize = 0;
/// The current node while regions are open past a limit. No transition leaves it.
const UNTIMED: usize = 1;
/// In place of a node, for a site whose crate is skipped.
const SKIPPED: u32 = u32::MAX;
/// Marks in a key: its second word is a name's hash, or a source that may be skipped.
const BY_NAME: u64 = 1;
const SOURCES: u64 = 2;
/// Past the bits in which a program's sites differ.
const PARENT_SHIFT: u32 = 28;

#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
struct Node {
    intervals: Accumulator,
    /// Of its latest opening.
    ticket: Word,
    parent: Word,
    ends: Ends,
    name: Arc<str>,
    depth: u32,
    id: Option<u32>,
    label: LabelCache,
}

#[derive(Clone, Debug)]
#[repr(C)]
pub struct CallTree {
    current: Word,
    /// The latest that was given out.
    ticket: Word,
    nodes: Vec<Node>,
    children: Private<Transitions<u32>>,
    skipped: Vec<Arc<Skipped>>,
    /// How many regions are open past a limit, and the ticket of the outermost of them.
    untimed_depth: u64,
    untimed_from: Ticket,
    pub untimed_calls: u64,
    pub closed_early: u64,
}

impl Default for CallTree {
    fn default() -> Self {
        // No guard has this ticket, and `begin` did not open it.
        let never_closed = || Node { ticket: Word::new(Ticket::MAX - BEGUN), ..Node::default() };
        let (current, ticket, children, skipped) = Default::default();
        let (untimed_depth, untimed_from, untimed_calls, closed_early) = Default::default();
        let nodes = vec![never_closed(), never_closed()];
        Self {
            current,
            ticket,
            nodes,
            children,
            skipped,
            untimed_depth,
            untimed_from,
            untimed_calls,
            closed_early,
        }
    }
}

impl CallTree {
    #[inline(always)]
    pub fn open_site(&self, site: &'static Site, edge: &mut Edge<'_>) -> Option<Ticket> {
        let child = *self.children.0.get(self.site_key(site))?;
        Some(self.enter(child as usize, 0, None, edge))
    }

    #[inline(always)]
    pub fn open_named(
        &self,
        name: Name<'_>,
        source: Source,
        flags: Ticket,
        turn: Option<u64>,
        edge: &mut Edge<'_>,
    ) -> Option<Ticket> {
        if self.skips(source)? {
            return Some(NO_TICKET);
        }
        Some(self.enter(self.child(name)?, flags, turn, edge))
    }

    /// Closes the innermost region, if it has this ticket. Returns its node.
    #[inline(always)]
    pub fn close(&self, ticket: Ticket, edge: &mut Edge<'_>) -> Option<usize> {
        let index = self.current.own() as usize;
        self.leave(self.nodes.get(index).filter(|node| node.ticket.own() == ticket)?, edge)?;
        Some(index)
    }

    /// Ends one turn of a loop and begins the next.
    #[inline(always)]
    pub fn lap(&self, ticket: Ticket, turn: u64, edge: &mut Edge<'_>) -> Option<Ticket> {
        Some(self.enter(self.close(ticket, edge)?, 0, Some(turn), edge))
    }

    /// Closes the innermost region, if `begin` opened it with this name.
    #[inline(always)]
    pub fn end(&self, name: Name<'_>, source: Source, edge: &mut Edge<'_>) -> Option<()> {
        if !self.skips(source)? {
            let node = self.nodes.get(self.current.index())?;
            (node.ticket.get() & BEGUN != 0 && name.is(node.ends, &node.name)).then_some(())?;
            self.leave(node, edge)?;
        }
        Some(())
    }

    #[inline(always)]
    fn enter(&self, index: usize, flags: Ticket, turn: Option<u64>, edge: &mut Edge<'_>) -> Ticket {
        let Some(node) = self.nodes.get(index) else { return NO_TICKET };
        node.intervals.start(edge.now);
        let ticket = self.next_ticket() | flags;
        node.ticket.set(ticket);
        self.current.set(index as u64);
        let label = || Label::of(node.name.to_string(), Subject::Region { id: node.id });
        edge.opened(ticket, turn, &node.label, label);
        ticket
    }

    #[inline(always)]
    fn next_ticket(&self) -> Ticket {
        let ticket = self.ticket.own() + 2;
        self.ticket.set(ticket);
        ticket
    }

    #[inline(always)]
    fn leave(&self, node: &Node, edge: &mut Edge<'_>) -> Option<()> {
        node.intervals.stop(edge.now)?;
        self.current.set(node.parent.own());
        edge.closed(node.ticket.own());
        Some(())
    }

    /// `None` if that has yet to be decided for this source.
    #[inline(always)]
    fn skips(&self, source: Source) -> Option<bool> {
        if self.skipped.is_empty() {
            return Some(false);
        }
        Some(*self.children.0.get([SOURCES, source.address()])? == SKIPPED)
    }

    #[inline(always)]
    fn site_key(&self, site: &'static Site) -> Key {
        [self.current.own() << PARENT_SHIFT, Source::Macro(site).address()]
    }

    #[inline(always)]
    fn name_key(&self, name: Name<'_>) -> Key {
        [BY_NAME | self.current.own() << PARENT_SHIFT, name.hash()]
    }

    #[inline(always)]
    fn child(&self, name: Name<'_>) -> Option<usize> {
        Some(*self.children.0.find(
            self.name_key(name),
            #[inline(always)]
            |&node: &u32| {
                self.nodes.get(node as usize).is_some_and(|node| name.is(node.ends, &node.name))
            },
        )? as usize)
    }
}

/// What the hot path leaves: new paths, the limits, and regions that close out of order.
impl CallTree {
    /// Opens a region in any case, and sees to it that the hot path can next time. A `literal`
    /// name is the same whenever its macro runs.
    pub fn learn_and_open(
        &mut self,
        (name, id): (Name<'_>, Option<u32>),
        source: Source,
        is_literal: bool,
        flags: Ticket,
        turn: Option<u64>,
        edge: &mut Edge<'_>,
    ) -> Ticket {
        let child =
            if self.decide(source) { Some(SKIPPED as usize) } else { self.add_child(name, id) };
        let Some(child) = child else { return self.open_untimed(self.next_ticket()) };
        if let (true, Source::Macro(site)) = (is_literal, source)
            && self.children.0.get(self.site_key(site)).is_none()
        {
            self.children.0.insert(self.site_key(site), child as u32);
        }
        self.enter(child, flags, turn, edge)
    }

    /// Whether the source's crate is skipped, which is worked out once for each.
    fn decide(&mut self, source: Source) -> bool {
        self.skips(source).unwrap_or_else(|| {
            let is_skipped =
                self.skipped.iter().filter(|skipped| skipped.matches(source)).count() > 0;
            self.children
                .0
                .insert([SOURCES, source.address()], if is_skipped { SKIPPED } else { 0 });
            is_skipped
        })
    }

    /// The path for `name` under the current region, if the limits allow it.
    fn add_child(&mut self, name: Name<'_>, id: Option<u32>) -> Option<usize> {
        self.child(name).or_else(|| {
            let (parent, child) = (self.current.index(), self.nodes.len());
            let depth = self.nodes[parent].depth + 1;
            if parent == UNTIMED || depth as usize > MAX_DEPTH || child > MAX_PATHS + UNTIMED {
                return None;
            }
            let (parent, ends) = (Word::new(parent as u64), name.ends);
            self.nodes.push(Node {
                parent,
                ends,
                name: name.text.into(),
                depth,
                id,
                ..Node::default()
            });
            self.nodes[child].intervals.make_room(child < ROOMY_TIMERS);
            self.children.0.insert(self.name_key(name), child as u32);
            Some(child)
        })
    }

    /// Notes a region past a limit. Its time, and that of all inside it, stays with its parent.
    fn open_untimed(&mut self, ticket: Ticket) -> Ticket {
        if self.untimed_depth == 0 {
            self.untimed_from = ticket;
            self.nodes[UNTIMED].parent.set(self.current.replace(UNTIMED as u64));
        }
        self.untimed_depth += 1;
        self.untimed_calls += 1;
        ticket
    }

    fn set_untimed_depth(&mut self, depth: u64) {
        if std::mem::replace(&mut self.untimed_depth, depth) > 0 && depth == 0 {
            self.current.set(self.nodes[UNTIMED].parent.get());
        }
    }

    /// As [`end`](Self::end), in any case. Returns whether that was right.
    pub fn learn_and_end(&mut self, name: Name<'_>, source: Source, edge: &mut Edge<'_>) -> bool {
        if !self.decide(source) && self.untimed_depth > 0 {
            self.set_untimed_depth(self.untimed_depth - 1);
            return true;
        }
        self.make_room();
        self.end(name, source, edge).is_some()
    }

    /// Closes the region with this ticket and all inside it, if it is still open.
    pub fn close_with_inner(&mut self, ticket: Ticket, edge: &mut Edge<'_>) {
        if self.untimed_depth > 0 && ticket >= self.untimed_from {
            let is_outermost = ticket == self.untimed_from;
            return self.set_untimed_depth(if is_outermost {
                0
            } else {
                (self.untimed_depth - 1).max(1)
            });
        }
        if self.is_open(ticket) {
            self.set_untimed_depth(0);
            while self.close_innermost(edge).is_some_and(|closed| closed != ticket) {
                self.closed_early += 1;
            }
        }
    }

    fn close_innermost(&mut self, edge: &mut Edge<'_>) -> Option<Ticket> {
        self.make_room();
        let (_, node) = self.open_path().next()?;
        self.leave(node, edge)?;
        Some(node.ticket.get())
    }

    /// Sees that the innermost region can close.
    fn make_room(&mut self) {
        let innermost = self.open_path().next().map(|(at, _)| at);
        innermost.into_iter().for_each(|at| self.nodes[at].intervals.make_room(false));
    }

    pub(super) fn close_all(&mut self, edge: &mut Edge<'_>) {
        while self.close_innermost(edge).is_some() {}
    }

    /// The open regions and their indices, innermost first.
    fn open_path(&self) -> impl Iterator<Item = (usize, &Node)> {
        let indices = std::iter::successors(Some(self.current.index()), |&at| {
            Some(self.nodes[at].parent.index())
        });
        indices
            .take_while(|&at| at != ROOT)
            .filter(|&at| at != UNTIMED)
            .map(|at| (at, &self.nodes[at]))
    }

    pub fn is_open(&self, ticket: Ticket) -> bool {
        let mut opened_since =
            self.open_path().map(|(_, node)| node.ticket.get()).take_while(|&open| open >= ticket);
        (self.untimed_depth > 0 && ticket >= self.untimed_from)
            || opened_since.any(|open| open == ticket)
    }

    pub fn innermost(&self) -> Option<&str> {
        self.open_path().next().map(|(_, node)| &*node.name)
    }

    pub fn skip_crates(&mut self, skipped: &[Arc<Skipped>]) {
        if !(skipped.is_empty() && self.skipped.is_empty()) {
            self.skipped = skipped.to_vec();
            self.children.0.retain(|[parent, _]| parent & BY_NAME != 0);
        }
    }

    /// Forgets every path but the open one, which goes on from `now`.
    pub(super) fn reset(&mut self, now: Ticks) {
        let old = std::mem::take(self);
        for (_, open) in old.open_path().collect::<Vec<_>>().into_iter().rev() {
            if let Some(child) = self.add_child(Name::new(&open.name), open.id) {
                self.enter(child, 0, None, &mut Edge::unheard(now));
                self.nodes[child].ticket = open.ticket.clone();
            }
        }
        self.ticket = old.ticket;
        if old.untimed_depth > 0 {
            self.open_untimed(old.untimed_from);
        }
        (self.skipped, self.untimed_depth, self.untimed_calls) =
            (old.skipped, old.untimed_depth, 0);
    }

    pub(super) fn tree(&self, now: Ticks) -> Tree {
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
