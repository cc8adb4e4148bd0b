//! One thread's regions. The open ones are the path from the root to `current`.
//!
//! An operation that returns `None` met a path for the first time, and has changed nothing.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::accumulator::Accumulator;
use super::word::{Private, Word};
use super::{Edge, LabelCache, NO_TICKET, Origin, Site, Ticket};
use crate::report::{MAX_DEPTH, MAX_PATHS, Role, Stats, Tree};
use crate::sys::clock::Ticks;
use crate::tools::label::{Label, Subject};

/// Set in the ticket of a region that `begin` opened.
pub const BEGUN: Ticket = 1;

const ROOT: usize = 0;
/// In place of a node, for a site whose crate is skipped.
const SKIPPED: usize = usize::MAX;

#[derive(Clone, Debug)]
struct Node {
    intervals: Accumulator,
    /// [`NO_TICKET`] while closed.
    ticket: Word,
    parent: usize,
    depth: usize,
    name: Arc<str>,
    id: Option<u32>,
    label: LabelCache,
}

#[derive(Debug, Default)]
struct Children {
    /// By parent and the address of the site: no name is read.
    by_site: HashMap<(usize, usize), usize>,
    by_name: HashTable<usize>,
    hasher: DefaultHashBuilder,
}

#[derive(Clone, Debug)]
pub struct CallTree {
    nodes: Vec<Node>,
    current: Word,
    children: Private<Children>,
    /// How many regions are open past a limit, and the ticket of the outermost of them.
    untimed_depth: Word,
    untimed_from: Word,
    skipped_crates: Vec<String>,
    pub untimed_calls: Word,
    pub closed_early: Word,
}

impl Default for CallTree {
    fn default() -> Self {
        Self {
            nodes: vec![Node::new(ROOT, 0, "", None)],
            current: Word::default(),
            children: Private::default(),
            untimed_depth: Word::default(),
            untimed_from: Word::default(),
            skipped_crates: Vec::new(),
            untimed_calls: Word::default(),
            closed_early: Word::default(),
        }
    }
}

impl Node {
    fn new(parent: usize, depth: usize, name: &str, id: Option<u32>) -> Self {
        let (intervals, ticket, label) = Default::default();
        Self { intervals, ticket, parent, depth, name: name.into(), id, label }
    }
}

impl CallTree {
    #[inline(always)]
    pub fn open_site(&self, site: &'static Site, edge: &mut Edge<'_>) -> Option<Ticket> {
        match *self.children.0.by_site.get(&self.site_key(site))? {
            SKIPPED => Some(NO_TICKET),
            _ if self.is_past_limit() => None,
            node => self.enter(node, None, edge),
        }
    }

    #[inline(always)]
    pub fn open_named(
        &self,
        name: &str,
        origin: Origin,
        turn: Option<u64>,
        edge: &mut Edge<'_>,
    ) -> Option<Ticket> {
        if self.skips(origin) {
            return Some(NO_TICKET);
        }
        if self.is_past_limit() {
            return None;
        }
        self.enter(self.child(name)?, turn, edge)
    }

    /// Closes the region with this ticket and all inside it. Returns its node, if it was open.
    #[inline(always)]
    pub fn close(&self, ticket: Ticket, edge: &mut Edge<'_>) -> Option<usize> {
        let mut node = self.current.index();
        if self.nodes.get(node)?.ticket.get() != ticket || self.is_past_limit() {
            node = self.close_inside(ticket, &mut edge.reborrow())?;
        }
        self.leave(self.nodes.get(node)?, edge);
        Some(node)
    }

    /// Ends one turn of a loop and begins the next.
    #[inline(always)]
    pub fn lap(&self, ticket: Ticket, turn: u64, edge: &mut Edge<'_>) -> Option<Ticket> {
        self.enter(self.close(ticket, edge)?, Some(turn), edge)
    }

    /// Whether `name` was the innermost region, and opened by `begin`.
    #[inline(always)]
    pub fn end(&self, name: &str, origin: Origin, edge: &mut Edge<'_>) -> bool {
        if self.skips(origin) {
            return true;
        }
        if self.is_past_limit() {
            self.untimed_depth.set(self.untimed_depth.get() - 1);
            return true;
        }
        let current = self.nodes.get(self.current.index());
        let begun = current.filter(|node| node.ticket.get() & BEGUN != 0 && *node.name == *name);
        begun.map(|node| self.leave(node, edge)).is_some()
    }

    #[inline(always)]
    fn enter(&self, index: usize, turn: Option<u64>, edge: &mut Edge<'_>) -> Option<Ticket> {
        let node = self.nodes.get(index)?;
        node.intervals.start(edge.now);
        node.ticket.set(edge.ticket);
        self.current.set(index as u64);
        let label = || Label::of(node.name.to_string(), Subject::Region { id: node.id });
        edge.opened(turn, &node.label, label);
        Some(edge.ticket)
    }

    #[inline(always)]
    fn leave(&self, node: &Node, edge: &mut Edge<'_>) {
        edge.closed(&node.ticket);
        node.ticket.set(NO_TICKET);
        node.intervals.stop(edge.now);
        self.current.set(node.parent as u64);
    }

    #[inline(always)]
    fn is_past_limit(&self) -> bool {
        self.untimed_depth.get() != 0
    }

    #[inline(always)]
    fn skips(&self, origin: Origin) -> bool {
        self.skipped_crates.iter().any(|name| origin.is_in_crate(name))
    }

    #[inline(always)]
    fn site_key(&self, site: &'static Site) -> (usize, usize) {
        (self.current.index(), std::ptr::from_ref(site).addr())
    }

    #[inline(always)]
    fn child(&self, name: &str) -> Option<usize> {
        let (parent, Children { by_name, hasher, .. }) = (self.current.index(), &self.children.0);
        let is_it = |node: &Node| node.parent == parent && *node.name == *name;
        let hash = hasher.hash_one((parent, name));
        by_name.find(hash, |&node| self.nodes.get(node).is_some_and(is_it)).copied()
    }

    /// The open regions and their indices, innermost first.
    fn open_path(&self) -> impl Iterator<Item = (usize, &Node)> {
        let indices =
            std::iter::successors(Some(self.current.index()), |&at| Some(self.nodes[at].parent));
        indices.take_while(|&at| at != ROOT).map(|at| (at, &self.nodes[at]))
    }

    /// Closes what is inside the region with this ticket. Returns its node, if it is open and timed.
    #[cold]
    fn close_inside(&self, ticket: Ticket, edge: &mut Edge<'_>) -> Option<usize> {
        if self.is_past_limit() && ticket >= self.untimed_from.get() {
            let is_outermost = ticket == self.untimed_from.get();
            self.untimed_depth.set(if is_outermost {
                0
            } else {
                (self.untimed_depth.get() - 1).max(1)
            });
            return None;
        }
        let mut opened_since = self.open_path().take_while(|(_, node)| node.ticket.get() >= ticket);
        let (target, _) = opened_since.find(|(_, node)| node.ticket.get() == ticket)?;
        self.untimed_depth.set(0);
        for (_, inner) in self.open_path().take_while(|(at, _)| *at != target) {
            self.leave(inner, edge);
            self.closed_early.add(1);
        }
        Some(target)
    }

    pub(super) fn close_all(&self, edge: &mut Edge<'_>) {
        self.open_path().for_each(|(_, node)| self.leave(node, edge));
    }

    pub fn is_open(&self, ticket: Ticket) -> bool {
        (self.is_past_limit() && ticket >= self.untimed_from.get())
            || self.open_path().any(|(_, node)| node.ticket.get() == ticket)
    }

    pub fn innermost(&self) -> Option<&str> {
        self.open_path().next().map(|(_, node)| &*node.name)
    }

    /// Makes the path for `name` under the current region. Returns whether the limits allow it.
    pub fn add_child(&mut self, name: &str, id: Option<u32>) -> bool {
        let parent = self.current.index();
        let depth = self.nodes[parent].depth + 1;
        if self.is_past_limit() {
            return false;
        }
        if self.child(name).is_some() {
            return true;
        }
        if depth > MAX_DEPTH || self.nodes.len() > MAX_PATHS {
            return false;
        }
        self.nodes.push(Node::new(parent, depth, name, id));
        let (nodes, Children { by_name, hasher, .. }) = (&self.nodes, &mut self.children.0);
        let hash = |&node: &usize| hasher.hash_one((nodes[node].parent, &*nodes[node].name));
        by_name.insert_unique(hash(&(nodes.len() - 1)), nodes.len() - 1, hash);
        true
    }

    /// The same for a site whose name never changes.
    pub fn add_site(&mut self, site: &'static Site, name: &str, id: Option<u32>) -> bool {
        let node = match self.skips(Origin::Macro(site)) {
            true => Some(SKIPPED),
            false => self.add_child(name, id).then(|| self.child(name)).flatten(),
        };
        let key = self.site_key(site);
        node.map(|node| self.children.0.by_site.insert(key, node)).is_some()
    }

    /// Notes a region past a limit. Its time, and that of all inside it, stays with its parent.
    pub fn open_untimed(&self, ticket: Ticket) -> Ticket {
        if !self.is_past_limit() {
            self.untimed_from.set(ticket);
        }
        self.untimed_depth.add(1);
        self.untimed_calls.add(1);
        ticket
    }

    pub fn skip_crates(&mut self, names: &[String]) {
        self.skipped_crates = names.to_vec();
        self.children.0.by_site.clear();
    }

    /// Forgets every path but the open one, which goes on from `now`.
    pub(super) fn reset(&mut self, now: Ticks) {
        let mut old = std::mem::take(self);
        for (_, open) in old.open_path().collect::<Vec<_>>().into_iter().rev() {
            self.add_child(&open.name, open.id);
            let mut edge = Edge { now, ticket: open.ticket.get(), listener: None };
            self.enter(self.nodes.len() - 1, None, &mut edge);
        }
        self.skipped_crates = std::mem::take(&mut old.skipped_crates);
        (self.untimed_depth, self.untimed_from) = (old.untimed_depth, old.untimed_from);
    }

    pub(super) fn tree(&self, now: Ticks) -> Tree {
        let mut tree = Tree::default();
        for node in &self.nodes[1..] {
            let stats =
                Stats { threads: 1, ..node.intervals.stats(node.ticket.get() != NO_TICKET, now) };
            // Without the root, each row's index is its node's less one.
            tree.add(node.parent.checked_sub(1), &node.name, Role::Region, &stats);
        }
        tree.balance();
        tree
    }
}
