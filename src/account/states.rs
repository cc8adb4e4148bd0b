//! The hot path of kinds: a state machine.
//!
//! A state is the ordered list of a thread's open timers. What an action does depends on that list
//! alone, so [`super::rules`] works it out once, as a transition, and misuse never gets one. An
//! edge then touches only its transition and its own timer. Self times and global timers follow
//! from the sums in the transitions when someone asks: see [`super::profile_sums`].

use std::cell::Cell;

use super::accumulator::Accumulator;
use super::open_timers::{Hold, State};
use super::profiles::Profiles;
use super::transitions::Key;
use super::word::{Private, Word};
use super::{Caller, Edge, KindTable};
use crate::sys::clock::Ticks;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Each of these is given the hold that `start` would have.
    Start(Hold),
    Scope(Hold),
    /// A scope of this kind, in the latest open profile of its enum.
    Ambient(&'static KindTable, usize),
    Close(Hold),
    /// The same, even if it is TOTAL and other kinds run.
    Abandon(Hold),
    /// Closes the hold, and opens this kind in the same way.
    Switch(Hold, usize),
}

impl Action {
    #[inline(always)]
    pub(super) fn key(self, state: State) -> Key {
        let (verb, kind, subject) = match self {
            Self::Start(hold) => (0, 0, hold.bits()),
            Self::Scope(hold) => (1, 0, hold.bits()),
            Self::Ambient(kinds, kind) => (2, kind, std::ptr::from_ref(kinds).addr() as u64),
            Self::Close(hold) => (3, 0, hold.bits()),
            Self::Abandon(hold) => (5, 0, hold.bits()),
            Self::Switch(hold, to) => (4, to, hold.bits()),
        };
        [(kind as u64) << 32 | verb << State::BITS | state.bits(), subject]
    }

    #[inline(always)]
    pub(super) fn closes(self) -> Option<Hold> {
        match self {
            Self::Close(hold) | Self::Abandon(hold) | Self::Switch(hold, _) => Some(hold),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn opens(self) -> bool {
        !matches!(self, Self::Close(_) | Self::Abandon(_))
    }
}

/// The index of no [`Slot`].
pub const NO_SLOT: u32 = u32::MAX;

/// Intervals of one timer.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub struct Slot {
    pub intervals: Accumulator,
    /// Tells which of several slots stopped last.
    pub stopped_at: Word,
    pub caller: Private<Cell<Option<Caller>>>,
}

/// With its key, it fills one cache line.
#[derive(Clone, Debug, Default)]
pub struct Transition {
    /// How often it was taken, the wrapping sum of those moments, and the latest of them.
    pub count: Word,
    pub moments: Word,
    pub latest: Word,
    pub opened: Hold,
    pub to: State,
    pub stops: u32,
    pub starts: u32,
    pub total: TotalSteps,
}

/// What is done for a TOTAL that does not simply share the interval of a kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(4))]
pub struct TotalSteps {
    /// It began with the kind that now stops, and goes on without it.
    pub parts: bool,
    pub stops: bool,
    pub starts: bool,
    pub any: bool,
}

impl Profiles {
    /// Gives the hold that it opened, if any. `None` if the transition has to be learnt first.
    #[inline(always)]
    pub fn follow(&self, action: Action, at: Option<Caller>, edge: &mut Edge<'_>) -> Option<Hold> {
        let (now, step) = (edge.now, self.transitions.get(action.key(self.state()))?);
        if step.total.any {
            self.time_total(step, action.closes(), now, edge.ticket);
        }
        step.count.add(1);
        step.moments.add(now);
        self.state.set(step.to.bits());
        if let Some(closed) = action.closes() {
            if let Some(slot) = self.slots.get(step.stops as usize) {
                slot.stop(now, edge.ticket);
            }
            edge.closed(closed.ticket());
        }
        if action.opens() {
            step.latest.set(now);
            if let Some(slot) = self.slots.get(step.starts as usize) {
                slot.intervals.start(now);
                slot.caller.0.set(at);
            }
            self.tell_opened(step.opened, edge);
        }
        Some(step.opened)
    }

    #[inline(never)]
    #[cold]
    fn time_total(
        &self,
        step: &Transition,
        closed: Option<Hold>,
        now: Ticks,
        order: u64,
    ) -> Option<()> {
        let hold = closed.unwrap_or(step.opened);
        let profile = self.get(hold.profile())?;
        let total = self.slots.get(profile.total().own as usize)?;
        if step.total.parts {
            let shared = self.slots.get(profile.timers.get(hold.kind())?.shared as usize)?;
            total.intervals.start(shared.intervals.started());
            self.slots.get(step.stops as usize)?.intervals.start(shared.intervals.started());
        }
        if step.total.stops {
            total.stop(now, order);
        }
        if step.total.starts {
            total.intervals.start(now);
        }
        Some(())
    }

    #[inline(always)]
    fn tell_opened(&self, hold: Hold, edge: &mut Edge<'_>) {
        if edge.listener.is_some()
            && let Some(profile) = self.get(hold.profile())
            && let Some(timer) = profile.timers.get(hold.kind())
        {
            edge.opened(hold.ticket(), None, &timer.label, || profile.identity.label(hold.kind()));
        }
    }
}

impl Slot {
    #[inline(always)]
    fn stop(&self, now: Ticks, order: u64) {
        self.intervals.stop(now);
        self.stopped_at.set(order);
    }
}
