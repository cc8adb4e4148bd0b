//! The starts and scopes that are open on one thread, in the order of their opening.

use std::cell::Cell;

use super::Ticket;
use super::word::{Private, Word};
use crate::api::error::Caller;
use crate::report::MAX_OPEN;

/// Which timer is held, and whether by `start` or by a scope, in one word to compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key(u64);

impl Key {
    #[inline(always)]
    pub fn scoped(profile: usize, kind: usize) -> Self {
        Self(((profile as u64) << 32) + 2 * kind as u64)
    }

    #[inline(always)]
    pub fn started(profile: usize, kind: usize) -> Self {
        Self(Self::scoped(profile, kind).0 + 1)
    }

    #[inline(always)]
    pub fn profile(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    pub fn kind(self) -> usize {
        (self.0 as u32 / 2) as usize
    }

    pub fn is_started(self) -> bool {
        self.0 & 1 != 0
    }
}

/// A kind on a profile's sheet, and one among the global timers.
#[derive(Clone, Copy, Debug)]
pub struct KindPair {
    pub own: u64,
    pub global: u64,
}

/// In place of a kind below a hold: this hold earns no self time on that sheet.
pub const UNLINKED: u64 = u64::MAX;

#[derive(Clone, Debug, Default)]
pub struct Hold {
    key: Word,
    pub ticket: Word,
    /// The kinds that earn self time again when this hold closes.
    below: [Word; 2],
    pub caller: Private<Cell<Option<Caller>>>,
}

impl Hold {
    #[inline(always)]
    pub fn key(&self) -> Key {
        Key(self.key.get())
    }

    #[inline(always)]
    pub fn fill(&self, key: Key, ticket: Ticket, caller: Option<Caller>) {
        self.key.set(key.0);
        self.ticket.set(ticket);
        self.caller.0.set(caller);
    }

    #[inline(always)]
    fn below(&self) -> KindPair {
        KindPair { own: self.below[0].get(), global: self.below[1].get() }
    }

    #[inline(always)]
    pub fn set_below(&self, below: KindPair) {
        self.below[0].set(below.own);
        self.below[1].set(below.global);
    }

    /// The latest kinds without this hold, given those with it.
    #[inline(always)]
    pub fn uncovers(&self, latest: KindPair) -> KindPair {
        let (below, or) =
            (self.below(), |below, latest| if below == UNLINKED { latest } else { below });
        KindPair { own: or(below.own, latest.own), global: or(below.global, latest.global) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Holds {
    slots: Vec<Hold>,
    len: Word,
}

impl Holds {
    #[inline(always)]
    pub fn open(&self) -> &[Hold] {
        self.slots.get(..self.len.index()).unwrap_or_default()
    }

    #[inline(always)]
    pub fn vacant(&self) -> Option<&Hold> {
        self.slots.get(self.len.index())
    }

    /// Opens the slot that [`Self::vacant`] gave.
    #[inline(always)]
    pub fn push(&self) {
        self.len.add(1);
    }

    #[inline(always)]
    pub fn pop(&self) {
        self.len.set(self.len.get().wrapping_sub(1));
    }

    /// The latest hold that `is_it`, moved to the top for the caller to pop or to fill again.
    #[inline(always)]
    pub fn on_top(&self, is_it: impl Fn(&Hold) -> bool) -> Option<&Hold> {
        let top = self.slots.get(self.len.index().wrapping_sub(1))?;
        (is_it(top) || self.raise(is_it).is_some()).then_some(top)
    }

    /// On each sheet, the first later hold inherits what was below this one, which then uncovers
    /// nothing there.
    #[cold]
    #[inline(never)]
    fn raise(&self, is_it: impl Fn(&Hold) -> bool) -> Option<()> {
        let inherit = |ours: &mut u64, theirs: &mut u64| {
            if *ours != UNLINKED && *theirs != UNLINKED {
                *theirs = std::mem::replace(ours, UNLINKED);
            }
        };
        let open = self.open();
        let mut at = open.len().checked_sub(2)?;
        while !is_it(&open[at]) {
            at = at.checked_sub(1)?;
        }
        let mut gap = &open[at];
        let (key, ticket, mut below) = (gap.key(), gap.ticket.get(), gap.below());
        for later in &open[at + 1..] {
            let (later_key, mut below_later) = (later.key(), later.below());
            if later_key.profile() == key.profile() {
                inherit(&mut below.own, &mut below_later.own);
            }
            inherit(&mut below.global, &mut below_later.global);
            gap.fill(later_key, later.ticket.get(), later.caller.0.get());
            gap.set_below(below_later);
            gap = later;
        }
        gap.fill(key, ticket, None);
        gap.set_below(below);
        Some(())
    }

    /// Whether there is now a vacant slot.
    pub fn make_room(&mut self) -> bool {
        if self.vacant().is_none() {
            self.slots.resize_with((self.slots.len() * 2).clamp(8, MAX_OPEN), Hold::default);
        }
        self.vacant().is_some()
    }
}
