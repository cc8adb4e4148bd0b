//! The fast path of kinds: a state machine.
//!
//! A **state** is the ordered list of a thread's open timers. What an action does depends on that
//! list alone, so [`super::rules`] works it out once and stores it as a **transition**. A misuse
//! never gets one. An edge then touches only its transition and its own timer.
//!
//! Say that Compute runs from 10 to 50, and Comms inside it from 20 to 25 and from 30 to 40:
//!
//! | In state | Action | Next state | Taken at | Sum of moments |
//! |---|---|---|---|---|
//! | `[]` | start Compute | `[Compute]` | 10 | A = 10 |
//! | `[Compute]` | start Comms | `[Compute, Comms]` | 20, 30 | B = 50 |
//! | `[Compute, Comms]` | stop Comms | `[Compute]` | 25, 40 | C = 65 |
//! | `[Compute]` | stop Compute | `[]` | 50 | D = 50 |
//!
//! Compute earns self time from A and C until B and D, so it has B + D − A − C = 25. Comms has C −
//! B = 15. No edge has to update the timer that it interrupts, nor a global timer: [`super::sums`]
//! makes these differences when someone asks.
//!
//! Most stops come right after their start, and lead back to its state. Such a stop **undoes** the
//! start's transition: it subtracts its moment there. That gives the same differences, and saves a
//! search and a cache line.

use std::cell::Cell;

use super::open_timers::{OpenTimerId, State};
use super::slots::SlotId;
use super::{ProfileInfo, Profiles};
use crate::account::cells::{RelaxedU32, RelaxedU64};
use crate::account::transitions::Key;
use crate::account::{CallSite, Edge, KindTable};
use crate::report::{GLOBAL, coverage};
use crate::sys::clock::Ticks;

#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
pub enum Verb {
    // `Start` and `Scope` are both given the id that `start` would open.
    Start,
    Scope,
    /// A scope in the latest open profile of a set of kinds.
    Ambient,
    Close,
    /// As `Close`, but also allowed for a TOTAL while other kinds run.
    Abandon,
    /// Closes a timer, and opens another kind in the same way: as a start, or as a scope.
    Switch,
    /// `Enter` puts one of a caller's profiles in a worker's list, and `Leave` takes them all out
    /// again.
    Enter,
    Leave,
}

/// A verb and what it applies to. The first two words travel in registers, and become the key of a
/// transition with one more instruction.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    verb_and_kind: u64,
    subject: u64,
    /// The timer that it is about, unless it is an ambient scope.
    pub timer_id: OpenTimerId,
}

const VERB_SHIFT: u32 = State::SHIFT - 3;
const KIND_SHIFT: u32 = 47;
/// Set in the key of an action that is [known by a handle](Action::known_as).
const BY_HANDLE: u64 = 1;
/// Marks the key of a transition that has [`TotalSteps`], so that the fast path does not find it
/// and never has to test for them.
pub fn with_total([state, subject]: Key) -> Key {
    [state | 2, subject]
}

/// The latest transition, if all that it did was to open a timer.
#[derive(Debug)]
pub struct LatestOpening {
    /// Where it is in its table.
    place: RelaxedU32,
    /// The slot that it started, so that a stop need not wait for one cache line to ask for the other.
    slot: Cell<SlotId>,
}

impl LatestOpening {
    const NONE: u32 = u32::MAX;

    /// It must follow any other change of the state, and any change to the table.
    #[inline(always)]
    pub fn forget(&self) {
        self.place.set(Self::NONE);
    }
}

impl Default for LatestOpening {
    fn default() -> Self {
        Self { place: RelaxedU32::new(Self::NONE), slot: Default::default() }
    }
}

/// A copy has none.
impl Clone for LatestOpening {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Action {
    #[inline(always)]
    pub fn new(verb: Verb, timer_id: OpenTimerId) -> Self {
        Self { verb_and_kind: (verb as u64) << VERB_SHIFT, subject: timer_id.bits(), timer_id }
    }

    /// The same action under the key of a foreign caller's own arguments. That key gets a transition only
    /// once they have been checked, so the fast path needs no check of its own, nor the timer's id.
    #[cfg(feature = "bindings")]
    #[inline(always)]
    pub fn known_as(self, handle: usize, kind: i32) -> Self {
        let verb_and_kind = self.verb_and_kind | BY_HANDLE | u64::from(kind as u32) << 32;
        Self { verb_and_kind, subject: handle as u64, ..self }
    }

    /// Whether it closes the timer that the transition with this key opens.
    #[inline(always)]
    fn undoes(self, key: &Key, opening: &Transition) -> bool {
        match self.verb_and_kind & BY_HANDLE {
            0 => opening.timer_id == self.timer_id,
            _ => {
                key[1] == self.subject
                    && key[0] >> 32 == self.verb_and_kind >> 32
                    && opening.timer_id.is_started()
            }
        }
    }

    #[inline(always)]
    pub fn ambient(kinds: &'static KindTable, kind: usize) -> Self {
        let subject = std::ptr::from_ref(kinds).expose_provenance() as u64;
        Self { subject, ..Self::new(Verb::Ambient, OpenTimerId::NONE).of_kind(kind) }
    }

    #[inline(always)]
    pub fn switch(timer_id: OpenTimerId, to: usize) -> Self {
        Self::new(Verb::Switch, timer_id).of_kind(to)
    }

    #[inline(always)]
    pub fn enter(profile: Option<&ProfileInfo>, is_first: bool) -> Self {
        // No set has a kind with this number, so the entry is never taken for a timer.
        let timer_id = OpenTimerId::of_profile(profile.map_or(0, |profile| profile.index))
            .with_kind(u16::MAX.into());
        Self::new(Verb::Enter, timer_id).of_kind((!is_first).into())
    }

    #[inline(always)]
    fn of_kind(self, kind: usize) -> Self {
        Self { verb_and_kind: self.verb_and_kind | u64::from(kind as u16) << KIND_SHIFT, ..self }
    }

    #[inline(always)]
    pub fn verb(self) -> Verb {
        Verb::from_repr((self.verb_and_kind >> VERB_SHIFT) as usize & 7).unwrap_or(Verb::Start)
    }

    pub(super) fn kind(self) -> usize {
        (self.verb_and_kind >> KIND_SHIFT) as usize
    }

    /// For an ambient scope, the set of kinds.
    pub fn ambient_kinds(self) -> Option<&'static KindTable> {
        let table = std::ptr::with_exposed_provenance(self.subject as usize);
        // SAFETY: only `ambient` is given this verb, and it was given a static table.
        (self.verb() == Verb::Ambient).then(|| unsafe { &*table })
    }

    #[inline(always)]
    pub(super) fn key(self, state: u32) -> Key {
        [self.verb_and_kind + u64::from(state), self.subject]
    }

    #[inline(always)]
    pub fn closes(self) -> bool {
        matches!(self.verb(), Verb::Close | Verb::Abandon | Verb::Switch)
    }

    #[inline(always)]
    pub fn opens(self) -> bool {
        !matches!(self.verb(), Verb::Close | Verb::Abandon)
    }
}

/// What an action does in a state. With its key, it fills one cache line.
#[derive(Clone, Debug, Default)]
pub struct Transition {
    /// The wrapping sum of the moments at which it was taken.
    pub moments: RelaxedU64,
    /// How often it has closed something, and the last moment at which it opened something. The
    /// global timers need these.
    pub count: RelaxedU64,
    pub latest: RelaxedU64,
    /// The timer that it opens, or else the one that it closes.
    pub timer_id: OpenTimerId,
    pub to: State,
    pub stops: SlotId,
    pub starts: SlotId,
    pub total: TotalSteps,
}

/// What a transition must do for a TOTAL that does not simply share the interval of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TotalSteps {
    /// TOTAL began with the kind that now stops, and goes on without it.
    pub outlives_kind: bool,
    pub stops: bool,
    pub starts: bool,
}

impl Profiles {
    /// Takes the action's transition, and gives the timer that it opened, or else the one that it
    /// closed. It gives `None` if the transition is not known, or a histogram lacks room.
    #[inline(always)]
    pub fn follow(
        &self,
        action: Action,
        at: Option<CallSite>,
        edge: &mut Edge<'_>,
    ) -> Option<OpenTimerId> {
        let opening = self.latest_opening.place.get_as_owner();
        if action.verb() == Verb::Close && opening.cast_signed() >= 0 {
            // SAFETY: it is forgotten whenever the table changes.
            let (key, step) = unsafe { self.transitions.at(opening) };
            if action.undoes(key, step) {
                self.close(step, self.latest_opening.slot.get(), action, edge)?;
                step.moments.add(edge.now.wrapping_neg());
                self.state.set(State::from_bits(key[0] as u32).bits());
                self.latest_opening.forget();
                return Some(step.timer_id);
            }
        }
        match self.transitions.locate(action.key(self.state.get()), |_| true) {
            Some((place, step)) => {
                let opening = if action.closes() { LatestOpening::NONE } else { place };
                self.latest_opening.place.set(opening);
                self.take(step, action, at, edge)
            }
            None if edge.is_slow => self.follow_with_total(action, at, edge),
            None => None,
        }
    }

    /// The same for a transition with [`TotalSteps`], which the fast path does not look for.
    #[inline(always)]
    fn follow_with_total(
        &self,
        action: Action,
        at: Option<CallSite>,
        edge: &mut Edge<'_>,
    ) -> Option<OpenTimerId> {
        let step = self.transitions.get(with_total(action.key(self.state.get_as_owner())))?;
        let total = &self.slots[self.get(step.timer_id.profile())?.total().own];
        self.slots[step.stops].intervals.has_room(*edge.tick).then_some(())?;
        self.latest_opening.forget();
        if step.total.outlives_kind {
            let own = &self.slots[step.stops].intervals;
            self.slots[step.stops.shared()].intervals.hand_over([&total.intervals, own]);
        }
        if step.total.stops {
            let length = total.stop(edge)?;
            self.note_long(action.timer_id, [false, true], length, &mut edge.for_long_intervals());
        }
        if step.total.starts {
            total.intervals.start(edge.now);
        }
        self.take(step, action, at, edge)
    }

    #[inline(always)]
    fn take(
        &self,
        step: &Transition,
        action: Action,
        at: Option<CallSite>,
        edge: &mut Edge<'_>,
    ) -> Option<OpenTimerId> {
        if action.closes() {
            self.close(step, step.stops, action, edge)?;
        }
        if action.opens() {
            self.latest_opening.slot.set(step.starts);
            let slot = &self.slots[step.starts];
            slot.intervals.start(edge.now);
            slot.caller.0.set(at);
            step.latest.set(edge.now);
            self.tell_opened(step.timer_id, edge);
        }
        step.moments.add(edge.now);
        self.state.set(step.to.bits());
        Some(step.timer_id)
    }

    #[inline(always)]
    fn close(
        &self,
        step: &Transition,
        slot: SlotId,
        action: Action,
        edge: &mut Edge<'_>,
    ) -> Option<()> {
        let length = self.slots[slot].stop(edge)?;
        // A close that is known by a handle may lack the id.
        let closed = if action.verb() == Verb::Switch { action.timer_id } else { step.timer_id };
        if edge.is_slow && edge.is_long(length) && slot.is_some() {
            self.note_long(
                closed,
                [true, slot == slot.shared()],
                length,
                &mut edge.for_long_intervals(),
            );
        }
        step.count.add(1);
        edge.closed(closed.range_id());
        Some(())
    }

    /// Tells the coverage of wall time if a long interval has just ended, of this kind, its TOTAL or both.
    fn note_long(
        &self,
        id: OpenTimerId,
        [of_kind, of_total]: [bool; 2],
        length: Ticks,
        edge: &mut Edge<'_>,
    ) {
        let Some(profile) = self.get(id.profile()).filter(|_| edge.is_long(length)) else { return };
        let (info, is_total) = (&profile.info, profile.is_total(id.kind()));
        let roots = [
            coverage::key(coverage::PROFILES, &info.name),
            coverage::key(coverage::GLOBALS, GLOBAL),
        ];
        let roots = &roots[..1 + usize::from(info.is_global)];
        if of_total || is_total {
            edge.note_long(roots, length);
            edge.note_long(&[coverage::ANY_TIMER], length);
        }
        for &root in roots.iter().filter(|_| of_kind && !is_total) {
            edge.note_long(&[coverage::key(root, info.kinds.label(id.kind()))], length);
        }
    }

    #[inline(always)]
    fn tell_opened(&self, timer_id: OpenTimerId, edge: &mut Edge<'_>) {
        if edge.listener.is_some()
            && let Some(profile) = self.get(timer_id.profile())
            && let Some(timer) = profile.timers.get(timer_id.kind())
        {
            edge.opened(timer_id.range_id(), None, &timer.label, || {
                profile.info.label(timer_id.kind())
            });
        }
    }
}
