//! The hot path of kinds: a state machine.
//!
//! A state is the ordered list of a thread's open timers. What an action does depends on that list
//! alone, so [`super::rules`] works it out once, as a transition, and misuse never gets one. An
//! edge then touches only its transition and its own timer. Self times and global timers follow
//! from the sums in the transitions when someone asks: see [`super::sums`].

use super::open_timers::{OpenTimerId, State};
use super::slots::SlotId;
use super::{ProfileInfo, Profiles};
use crate::account::cells::RelaxedU64;
use crate::account::transitions::Key;
use crate::account::{CallSite, Edge, KindTable};

#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
pub enum Verb {
    // These two are given the hold that `start` would have.
    Start,
    Scope,
    /// A scope in the latest open profile of an enum.
    Ambient,
    Close,
    /// The same, even if it is TOTAL and other kinds run.
    Abandon,
    /// Closes a hold, and opens another kind in the same way.
    Switch,
    /// These two put a caller's profile in a worker's list, and take all of them out again.
    Enter,
    Leave,
}

/// Two words, which travel in registers and make a key with one more instruction.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    verb_and_kind: u64,
    subject: u64,
}

const VERB_SHIFT: u32 = State::SHIFT - 3;
const KIND_SHIFT: u32 = 47;
/// Marks the key of a transition with [`TotalSteps`], so that the others need not look for any.
/// The hash leaves this bit out, so the second search finds its line in the cache.
pub const WITH_TOTAL: u64 = 1 << 63;

impl Action {
    #[inline(always)]
    pub fn new(verb: Verb, timer_id: OpenTimerId) -> Self {
        Self { verb_and_kind: (verb as u64) << VERB_SHIFT, subject: timer_id.bits() }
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
        // No enum has this kind.
        let timer_id = OpenTimerId::of_profile(profile.map_or(0, |profile| profile.index))
            .with_kind(u16::MAX.into());
        Self::new(Verb::Enter, timer_id).of_kind((!is_first).into())
    }

    #[inline(always)]
    fn of_kind(self, kind: usize) -> Self {
        Self { verb_and_kind: self.verb_and_kind | u64::from(kind as u16) << KIND_SHIFT, ..self }
    }

    #[inline(always)]
    pub(super) fn verb(self) -> Verb {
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

    /// For any other action, the timer that it is about.
    #[inline(always)]
    pub fn timer_id(self) -> OpenTimerId {
        OpenTimerId::from_bits(self.subject)
    }

    #[inline(always)]
    pub(super) fn key(self, state: u64) -> Key {
        [self.verb_and_kind | state, self.subject]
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

/// With its key, it fills one cache line.
#[derive(Clone, Debug, Default)]
pub struct Transition {
    /// The wrapping sum of the moments at which it was taken.
    pub moments: RelaxedU64,
    /// How often it closed something, and when it last opened something.
    pub count: RelaxedU64,
    pub latest: RelaxedU64,
    /// What it opens, or else what it closes.
    pub timer_id: OpenTimerId,
    pub to: State,
    pub stops: SlotId,
    pub starts: SlotId,
    pub total: TotalSteps,
}

/// What is done for a TOTAL that does not simply share the interval of a kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TotalSteps {
    /// It began with the kind that now stops, and goes on without it.
    pub parts: bool,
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
        match self.transitions.get(action.key(self.state.get_as_owner())) {
            Some(step) => self.take(step, action, at, edge),
            None if edge.is_slow => self.follow_with_total(action, at, edge),
            None => None,
        }
    }

    /// The same for a transition with [`TotalSteps`], which the fast path does not look for.
    fn follow_with_total(
        &self,
        action: Action,
        at: Option<CallSite>,
        edge: &mut Edge<'_>,
    ) -> Option<OpenTimerId> {
        let step = self.transitions.get(action.key(self.state.get_as_owner() | WITH_TOTAL))?;
        let total = &self.slots[self.get(step.timer_id.profile())?.total().own];
        self.slots[step.stops].intervals.has_room().then_some(())?;
        if step.total.parts {
            let started = self.slots[step.stops.shared()].intervals.started();
            total.intervals.start(started);
            self.slots[step.stops].intervals.start(started);
        }
        if step.total.stops {
            total.stop(edge)?;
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
            self.slots[step.stops].stop(edge)?;
            step.count.add(1);
            edge.closed(action.timer_id().range_id());
        }
        if action.opens() {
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
