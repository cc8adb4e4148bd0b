//! One thread's call tree, and the fast path of regions.
//!
//! There is a node for each path of names, and `current` is the innermost open one, so the open
//! regions are the nodes from there up to the root. Opening a region looks up the child by the
//! current node and the address of the macro, or else by a hash of the name. Closing one adds an
//! interval to the current node, and moves to its parent.

#[cfg(feature = "bindings")]
mod branches;
mod changes;
mod loops;
mod name;
mod series;
mod snapshot;
mod sums;
mod workers;

use std::sync::Arc;

use crate::account::accumulator::Accumulator;
use crate::account::cells::{OwnerOnly, RelaxedU64, RelaxedU128};
use crate::account::label::{Label, Subject};
use crate::account::transitions::{Key, Transitions};
use crate::account::waiting::MAY_WAIT;
use crate::account::{Edge, LabelCache, NO_RANGE, NO_TURN, RangeId, Skipped, Source};
use crate::report::{TURN, coverage};
use crate::sys::clock::Ticks;
use crate::sys::hint::in_one_register;
pub use changes::WrongEnd;
use name::Ends;
pub use name::Name;
use series::Series;
pub use snapshot::Snapshot;
use workers::Visit;
pub use workers::{Path, Position};

/// Set in the id of a region that `begin` opened.
pub const BEGUN: RangeId = 1;
/// Set in the id of a future's poll.
const POLL: RangeId = 2;
/// Set in the id of a loop's turn.
const IN_LOOP: RangeId = 4;
/// Set in the id of a region whose time is waiting.
pub const WAITS: RangeId = 8;
const FLAGS: RangeId = BEGUN | POLL | IN_LOOP | WAITS;

const ROOT: usize = 0;
/// The current node while regions are open past a limit. No transition leaves it.
const UNTIMED: usize = 1;
const FIRST: usize = 2;
/// Stands for the node of a region whose crate is skipped.
const SKIPPED: u32 = u32::MAX;
/// One table serves several lookups. These flags in a key's first word say what its second is: a
/// name's hash, a source that may be skipped, or a path's id. Without a flag, it is a source's
/// address.
const BY_NAME: u64 = 1;
const SOURCES: u64 = 2;
const VISITS: u64 = 4;
/// In a key, the parent lies above the bits in which the addresses of a program's sources differ.
const PARENT_SHIFT: u32 = 28;

/// A region that is to be opened.
#[derive(Clone, Copy, Debug)]
pub struct NewRegion<'a> {
    pub name: Name<'a>,
    /// The user's number for it, which picks its colour in tools.
    pub id: Option<u32>,
    pub source: Source,
    /// The source always gives this name, so its address finds the node, which is quicker.
    pub has_fixed_name: bool,
    /// These go into the id of its range.
    pub flags: RangeId,
}

impl<'a> NewRegion<'a> {
    #[inline(always)]
    pub fn new(name: &'a str, source: Source) -> Self {
        Self { name: Name::new(name), id: None, source, has_fixed_name: false, flags: 0 }
    }

    /// For a source that always gives this name. Only the first time is the name looked at.
    #[inline(always)]
    pub fn fixed(name: &'a str, source: Source) -> Self {
        Self { has_fixed_name: true, ..Self::new(name, source) }
    }
}

#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
struct Node {
    /// The id of its latest opening.
    range_id: RelaxedU64,
    parent: RelaxedU64,
    /// An edge touches only the cache line that ends within this.
    intervals: Accumulator,
    /// The part of its self time that was waiting.
    waiting: RelaxedU64,
    bytes: RelaxedU128,
    ends: Ends,
    name: Arc<str>,
    depth: u32,
    /// How many visits the thread was in on its way here.
    level: u32,
    id: Option<u32>,
    label: LabelCache,
    /// The time in visits that the thread began from here, which is not this node's self time.
    away: RelaxedU64,
    /// Its path for other threads. It is made when someone first asks.
    path: Option<Arc<Path>>,
    role: NodeKind,
}

#[derive(Clone, Debug, Default)]
enum NodeKind {
    #[default]
    Region,
    Turn(Box<Series>),
    Visit(Box<Visit>),
}

impl Node {
    #[inline(always)]
    fn series(&self) -> Option<&Series> {
        if let NodeKind::Turn(series) = &self.role { Some(series) } else { None }
    }

    #[inline(always)]
    fn tell_opened(&self, range_id: RangeId, turn: Option<u64>, edge: &mut Edge<'_>) {
        let label = || Label::of(self.name.to_string(), Subject::Region { id: self.id });
        edge.opened(range_id, turn, &self.label, label);
    }
}

/// What only the thread's own tree has of a node, and no copy.
#[derive(Clone, Debug, Default)]
struct Links {
    /// That of its path in the coverage of wall time. The root's is zero.
    key: u64,
    #[cfg(feature = "bindings")]
    lists: branches::Lists,
}

/// The first four fields fill the cache line that every edge reads.
#[derive(Debug)]
#[repr(C)]
pub struct CallTree {
    current: RelaxedU64,
    /// The latest id that was given out.
    range_id: RelaxedU64,
    nodes: Vec<Node>,
    children: OwnerOnly<Transitions<u32>>,
    /// The id of the outermost open waiting region, or zero.
    wait_from: RelaxedU64,
    /// The thread's waiting outside visits, in a region or not.
    pub(super) waiting: RelaxedU64,
    /// The turn of the outermost loop.
    pub(super) turn: RelaxedU64,
    links: Vec<Links>,
    skipped: Vec<Arc<Skipped>>,
    /// How many regions are open past a limit, and the id of the outermost of them.
    untimed_depth: u64,
    untimed_from: RangeId,
    series_words: usize,
    pub untimed_calls: u64,
    pub closed_early: u64,
}

impl Default for CallTree {
    fn default() -> Self {
        // No guard has these ids, and they lack the flag of `begin`, so nothing closes the two nodes.
        // As signed numbers, the root's is below all others, and that of `UNTIMED` above them.
        let root = Node { range_id: RelaxedU64::new(!FLAGS), ..Node::default() };
        // No visit has the level of `UNTIMED`, so none is found from there.
        let range_id = RelaxedU64::new((u64::MAX >> 1) & !FLAGS);
        let nodes = vec![root, Node { range_id, level: u32::MAX - 1, ..Node::default() }];
        let (current, range_id, children, skipped) = Default::default();
        let (untimed_depth, untimed_from, untimed_calls, closed_early) = Default::default();
        let (wait_from, waiting) = Default::default();
        Self {
            current,
            range_id,

            wait_from,
            waiting,
            turn: RelaxedU64::new(NO_TURN),
            series_words: 0,
            links: vec![Links::default(); FIRST],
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
    pub fn open(&self, region: NewRegion<'_>, edge: &mut Edge<'_>) -> Option<RangeId> {
        if region.has_fixed_name {
            return self.open_known(region.source, region.flags, edge);
        }
        if self.skips(region.source)? {
            return Some(NO_RANGE);
        }
        Some(self.enter(self.child(region.name)?, region.flags, edge))
    }

    /// Opens the child that a place in the source with a fixed name has opened here before.
    #[inline(always)]
    pub fn open_known(
        &self,
        source: Source,
        flags: RangeId,
        edge: &mut Edge<'_>,
    ) -> Option<RangeId> {
        let child = *self.children.0.get(self.address_key(source.address()))?;
        Some(self.enter(child as usize, flags, edge))
    }

    /// Closes the innermost region, if it has this id.
    #[inline(always)]
    pub fn close(&self, range_id: RangeId, edge: &mut Edge<'_>) -> Option<()> {
        self.leave(
            Some(self.current()).filter(|node| node.range_id.get_as_owner() == range_id)?,
            edge,
        )
        .map(drop)
    }

    #[inline(always)]
    pub fn turn(&self) -> u64 {
        self.turn.get_as_owner()
    }

    /// Closes the innermost region, if `begin` opened it with this name.
    #[inline(always)]
    pub fn end(&self, name: Name<'_>, source: Source, edge: &mut Edge<'_>) -> Option<()> {
        if !self.skips(source)? {
            let node = self.current();
            (node.range_id.get_as_owner() & BEGUN != 0 && name.is(node.ends, &node.name))
                .then_some(())?;
            self.leave(node, edge)?;
        }
        Some(())
    }

    /// As [`end`](Self::end), if this source with a fixed name has opened the region before. It reads
    /// no cache line that the opening did not.
    #[cfg(feature = "bindings")]
    #[inline(always)]
    pub fn end_known(&self, source: Source, edge: &mut Edge<'_>) -> Option<()> {
        let node = self.current();
        let key = [node.parent.get_as_owner() << PARENT_SHIFT, source.address()];
        let is_it = u64::from(*self.children.0.get(key)?) == self.current.get_as_owner();
        (is_it && node.range_id.get_as_owner() & BEGUN != 0)
            .then(|| self.leave(node, edge))?
            .map(drop)
    }

    #[inline(always)]
    fn enter(&self, index: usize, flags: RangeId, edge: &mut Edge<'_>) -> RangeId {
        let Some(node) = self.nodes.get(index) else { return NO_RANGE };
        let range_id = self.arrive(index, node, flags, edge.now);
        if flags & WAITS != 0 && self.wait_from.get_as_owner() == 0 {
            self.wait_from.set(range_id & !FLAGS);
        }
        node.tell_opened(range_id, None, edge);
        range_id
    }

    #[inline(always)]
    pub(super) fn wait_flag(&self) -> u32 {
        if self.wait_from.get_as_owner() == 0 { 0 } else { MAY_WAIT }
    }

    pub fn is_waiting(&self) -> bool {
        self.nodes.get(self.current.index()).is_some_and(|node| node.range_id.get() & WAITS != 0)
    }

    /// Books the stretch of time that an edge ends, if it was waiting, and returns whether it was.
    #[inline(always)]
    pub fn book_waiting(&self, stretch: impl Fn() -> Ticks, kind_waits: impl Fn() -> bool) -> bool {
        let node = self.current();
        let range_id = node.range_id.get_as_owner();
        if range_id & WAITS == 0 {
            // The regions around a wait have lower ids, so this one means that it has closed. Finding
            // that out here saves every other region a test when it closes.
            if range_id.cast_signed() < self.wait_from.get_as_owner().cast_signed() {
                self.wait_from.set(0);
            }
            if !kind_waits() {
                return false;
            }
        }
        let stretch = stretch();
        node.waiting.add(stretch);
        if node.level == 0 {
            self.waiting.add(stretch);
        }
        true
    }

    /// Counts bytes for the innermost region.
    #[inline(always)]
    #[cfg(feature = "bindings")]
    pub fn add_bytes(&self, bytes: u64) -> Option<()> {
        self.current().bytes.add(bytes.into());
        Some(())
    }

    /// As `add_bytes` and `close`, but if the region cannot be closed, it gets no bytes.
    #[cfg(feature = "bindings")]
    #[inline(always)]
    pub fn close_with_bytes(
        &self,
        range_id: RangeId,
        bytes: u64,
        edge: &mut Edge<'_>,
    ) -> Option<()> {
        let node = self.current();
        self.close(range_id, edge).map(|()| node.bytes.add(bytes.into()))
    }

    /// Tells the coverage of wall time that a long interval of the current `node` has just ended.
    #[cold]
    fn note_long(&self, node: &Node, length: Ticks, edge: &mut Edge<'_>) {
        self.links.get(self.current.index()).inspect(|links| edge.note_long(&[links.key], length));
        if node.depth == 1 {
            edge.note_long(&[coverage::REGIONS, coverage::ANY_TIMER], length);
        }
    }

    #[inline(always)]
    fn arrive(&self, index: usize, node: &Node, flags: RangeId, now: Ticks) -> RangeId {
        let range_id = self.next_range_id() | flags;
        node.intervals.start(now);
        node.range_id.set(range_id);
        self.current.set(index as u64);
        range_id
    }

    #[inline(always)]
    fn current(&self) -> &Node {
        // SAFETY: it is only ever set to a node that exists, and a reset replaces both together.
        unsafe { &*in_one_register(self.nodes.as_ptr().add(self.current.get_as_owner() as usize)) }
    }

    #[inline(always)]
    fn next_range_id(&self) -> RangeId {
        let range_id = self.range_id.get_as_owner() + FLAGS + 1;
        self.range_id.set(range_id);
        range_id
    }

    #[inline(always)]
    fn leave(&self, node: &Node, edge: &mut Edge<'_>) -> Option<Ticks> {
        let length = node.intervals.stop(edge)?;
        if edge.is_slow && edge.is_long(length) {
            self.note_long(node, length, &mut edge.for_long_intervals());
        }
        self.current.set(node.parent.get_as_owner());
        edge.closed(node.range_id.get_as_owner());
        Some(length)
    }

    /// Whether the source's crate is skipped. `None` if that has yet to be decided.
    #[inline(always)]
    fn skips(&self, source: Source) -> Option<bool> {
        if self.skipped.is_empty() {
            return Some(false);
        }
        Some(*self.children.0.get([SOURCES, source.address()])? == SKIPPED)
    }

    #[inline(always)]
    fn address_key(&self, address: u64) -> Key {
        [self.current.get_as_owner() << PARENT_SHIFT, address]
    }

    #[inline(always)]
    fn name_key(&self, name: Name<'_>) -> Key {
        [BY_NAME | self.current.get_as_owner() << PARENT_SHIFT, name.hash()]
    }

    #[inline(always)]
    fn child(&self, name: Name<'_>) -> Option<usize> {
        let (_, &child) = self.children.0.locate(
            self.name_key(name),
            #[inline(always)]
            |&node: &u32| {
                self.nodes.get(node as usize).is_some_and(|node| name.is(node.ends, &node.name))
            },
        )?;
        Some(child as usize)
    }
}
