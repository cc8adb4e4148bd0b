//! The starts and scopes that are open on one thread, in the order of their opening.

use std::cell::Cell;

use super::Ticket;
use super::word::{Private, Word};
use crate::error::Caller;

/// Bounds the memory that leaked guards can take.
pub const MAX_OPEN: usize = 16_384;

/// Which timer is held, and whether by `start` or by a scope, in one word to compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key(u64);

impl Key {
    #[inline(always)]
    pub fn scoped(profile: usize, kind: usize) -> Self {
        Self((profile as u64) << 33 | kind as u64)
    }

    #[inline(always)]
    pub fn started(profile: usize, kind: usize) -> Self {
        Self(Self::scoped(profile, kind).0 | 1 << 32)
    }

    #[inline(always)]
    pub fn profile(self) -> usize {
        (self.0 >> 33) as usize
    }

    #[inline(always)]
    pub fn kind(self) -> usize {
        self.0 as u32 as usize
    }

    pub fn is_started(self) -> bool {
        self == Self::started(self.profile(), self.kind())
    }
}

/// In `below` or `below_global`: this hold earns no self time on that sheet.
pub const UNLINKED: u64 = u64::MAX;

#[derive(Clone, Debug, Default)]
pub struct Hold {
    key: Word,
    pub ticket: Word,
    /// The kind that earns the profile's self time again when this hold closes.
    pub below: Word,
    /// The same among the global timers.
    pub below_global: Word,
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

    /// The latest hold that `is_it`, followed by those opened after it.
    #[inline(always)]
    pub fn find(&self, is_it: impl Fn(&Hold) -> bool) -> Option<(&Hold, &[Hold])> {
        let open = self.open();
        let (top, older) = open.split_last()?;
        if is_it(top) {
            return Some((top, &[]));
        }
        open[older.iter().rposition(is_it)?..].split_first()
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

    /// Takes out `hold`, and returns the slot that this leaves vacant.
    #[inline(always)]
    pub fn remove<'a>(&self, hold: &'a Hold, later: &'a [Hold]) -> &'a Hold {
        self.len.set(self.len.get().wrapping_sub(1));
        later.iter().fold(hold, |gap, next| {
            gap.fill(next.key(), next.ticket.get(), next.caller.0.get());
            gap.below.set(next.below.get());
            gap.below_global.set(next.below_global.get());
            next
        })
    }

    /// Whether there is now a vacant slot.
    pub fn make_room(&mut self) -> bool {
        if self.vacant().is_none() {
            self.slots.resize_with((self.slots.len() * 2).clamp(8, MAX_OPEN), Hold::default);
        }
        self.vacant().is_some()
    }
}
