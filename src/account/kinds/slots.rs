//! The accumulators of a thread's kinds, in one list, so that a transition can name one by a small
//! index.
//!
//! Each kind gets a pair of slots at its first use. When an automatic TOTAL begins and ends with
//! one kind, both have the same interval. That goes into the kind's second, *shared* slot, and a
//! report counts it for both. So the commonest start and stop updates one accumulator and not two.

use std::cell::Cell;
use std::ops::{Index, IndexMut};

use crate::account::accumulator::Accumulator;
use crate::account::buckets::PREALLOCATED_TIMERS;
use crate::account::cells::{OwnerOnly, RelaxedU64};
use crate::account::{CallSite, Edge};
use crate::sys::clock::Ticks;
use crate::sys::hint::in_one_register;

/// The intervals of one timer.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub struct Slot {
    /// When its last interval ended. It tells which of a kind's slots has the kind's last interval.
    pub stopped_at: RelaxedU64,
    pub caller: OwnerOnly<Cell<Option<CallSite>>>,
    pub intervals: Accumulator,
}

const SLOT_BYTES: u32 = size_of::<Slot>() as u32;

/// Where a slot is in the list, in bytes, which saves the fast path a multiplication. The default is
/// a spare slot that nobody reads, so that a transition with nothing to start or stop needs no branch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SlotId(u32);

/// The slots of one thread. The list never shrinks, so every id stays in bounds.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Slots {
    /// Not a `Vec`, so that its address comes first, in the cache line that an edge reads.
    slots: Box<[Slot]>,
    free: Vec<SlotId>,
}

impl Slot {
    #[inline(always)]
    pub fn stop(&self, edge: &Edge<'_>) -> Option<Ticks> {
        self.intervals.stop(edge).inspect(|_| self.stopped_at.set(edge.now))
    }
}

impl SlotId {
    fn new(index: usize) -> Self {
        Self(index as u32 * SLOT_BYTES)
    }

    fn index(self) -> usize {
        (self.0 / SLOT_BYTES) as usize
    }

    pub fn is_some(self) -> bool {
        self.index() > 1
    }

    pub fn shared(self) -> Self {
        Self::new(self.index() | 1)
    }

    pub fn shared_if(self, is_shared: bool) -> Self {
        if is_shared { self.shared() } else { self }
    }
}

impl Default for Slots {
    fn default() -> Self {
        Self { slots: Box::new([Slot::default(), Slot::default()]), free: Vec::new() }
    }
}

impl Slots {
    pub fn new_pair(&mut self) -> SlotId {
        self.free.pop().unwrap_or_else(|| {
            let (len, mut slots) = (self.slots.len(), std::mem::take(&mut self.slots).into_vec());
            slots.resize_with((len + len / 2).next_multiple_of(2).max(len + 2), Slot::default);
            self.free.extend((len + 2..slots.len()).step_by(2).map(SlotId::new).rev());
            self.slots = slots.into();
            SlotId::new(len)
        })
    }

    pub fn make_room(&mut self, slot: SlotId) {
        self[slot].intervals.make_room(slot.index() < 2 * PREALLOCATED_TIMERS);
    }

    /// Empties both slots of a pair. An open interval goes on from `now`.
    pub fn reset_pair(&mut self, own: SlotId, now: u64) {
        [own, own.shared()].into_iter().for_each(|slot| self[slot].intervals.reset(now));
    }

    /// Returns one pair with the intervals of both, and frees the other. Either id may be the
    /// default.
    pub fn join_pairs(&mut self, sum: SlotId, more: SlotId) -> SlotId {
        if !(sum.is_some() && more.is_some()) {
            return SlotId(sum.0.max(more.0));
        }
        for shared in [false, true] {
            let both = [sum, more].map(|slot| slot.shared_if(shared).index());
            if let Ok([sum, more]) = self.slots.get_disjoint_mut(both) {
                sum.intervals.absorb(&more.intervals);
            }
        }
        self.free_pair(more);
        sum
    }

    pub fn free_pair(&mut self, own: SlotId) {
        self.reset_pair(own, 0);
        self.free.push(own);
    }
}

impl Index<SlotId> for Slots {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, id: SlotId) -> &Slot {
        // SAFETY: ids are of the first pair or from `new_pair`, and stay within their account.
        unsafe { &*in_one_register(self.slots.as_ptr().byte_add(id.0 as usize)) }
    }
}

impl IndexMut<SlotId> for Slots {
    fn index_mut(&mut self, id: SlotId) -> &mut Slot {
        &mut self.slots[id.index()]
    }
}
