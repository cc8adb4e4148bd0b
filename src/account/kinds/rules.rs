//! The rules of `docs/reference.md`: what an action does to a list of open timers, or why it is
//! refused.
//!
//! This runs once for each pair of a state and an action. Its result is the [`Transition`] that
//! [`super::states`] follows from then on, and the [`Effects`] that [`super::sums`] needs.

use super::Profiles;
use super::open_timers::{EntryType, GLOBAL_TOTAL, OpenTimer, OpenTimerId, State};
use super::slots::SlotId;
use super::states::{Action, TotalSteps, Transition, Verb, with_total};
use super::sums::Effects;
use crate::account::transitions::Key;
use crate::account::{CallSite, Edge};
use crate::report::MAX_OPEN;
use crate::sys::clock::Ticks;

/// Timers that overlap in no order make new states without end. Past these limits, all transitions
/// are folded and forgotten. They leave room to open and close as many timers as a thread may have.
const MAX_TRANSITIONS: usize = 2 * MAX_OPEN;
const MAX_STATES: usize = 3 * MAX_OPEN;
const SPARE_LISTS: usize = 8192;

/// Why an action is refused. Each variant has the index of the kind that it is about.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    AlreadyRunning(usize, Option<CallSite>),
    NotStarted(usize),
    /// TOTAL cannot stop while this kind runs.
    TotalInUse(usize),
    TooManyOpen(usize),
    /// The thread has yet to adopt the profile, or the default one.
    NoProfile(usize),
}

/// What the other open timers mean for one that is opening or closing.
#[derive(Default)]
struct Others {
    profile_runs: bool,
    /// `None` unless the same kind is open already. Then it says whether that interval is shared
    /// with TOTAL.
    kind_shares: Option<bool>,
    global_runs: bool,
    global_total_runs: bool,
}

impl Profiles {
    /// Follows the transition, which is worked out first if it is not known. It gives
    /// [`OpenTimerId::NONE`] if the action is refused.
    pub fn learn_and_follow(
        &mut self,
        action: Action,
        at: Option<CallSite>,
        edge: &mut Edge<'_>,
    ) -> OpenTimerId {
        let Ok((stops, total, timer_id)) = self.find_or_learn(action, edge.now) else {
            // A scope cannot return an error, so the report counts it.
            self.untimed_scopes += u64::from(matches!(action.verb(), Verb::Scope | Verb::Ambient));
            return OpenTimerId::NONE;
        };
        self.slots.make_room(stops);
        if total.stops {
            let total = self.total_slot(timer_id);
            self.slots.make_room(total);
        }
        self.follow(action, at, edge).unwrap_or(OpenTimerId::NONE)
    }

    /// Why the action would be refused now.
    pub fn refusal(&mut self, action: Action) -> Option<Refusal> {
        self.find_or_learn(action, 0).err()
    }

    fn find_or_learn(
        &mut self,
        action: Action,
        now: Ticks,
    ) -> Result<(SlotId, TotalSteps, OpenTimerId), Refusal> {
        let key = action.key(self.state.get());
        match self.transitions.get(key).or_else(|| self.transitions.get(with_total(key))) {
            Some(step) => Ok((step.stops, step.total, step.timer_id)),
            None => self.learn(action, now),
        }
    }

    fn learn(
        &mut self,
        action: Action,
        now: Ticks,
    ) -> Result<(SlotId, TotalSteps, OpenTimerId), Refusal> {
        self.bound_the_machine();
        let (from, verb, timer_id, kind) =
            (self.state(), action.verb(), action.timer_id, action.kind());
        let opening = match verb {
            Verb::Start | Verb::Scope => Some((timer_id, verb == Verb::Start)),
            Verb::Ambient => {
                let profile = self.profile_of(action).ok_or(Refusal::NoProfile(kind))?;
                Some((OpenTimerId::of_profile(profile.info.index).with_kind(kind), false))
            }
            Verb::Close | Verb::Abandon | Verb::Enter | Verb::Leave => None,
            Verb::Switch => Some((
                OpenTimerId::of_profile(timer_id.profile()).with_kind(kind),
                timer_id.is_started(),
            )),
        };
        let (mut step, mut effects) =
            (Transition { to: from, timer_id, ..Transition::default() }, Effects::default());
        if action.closes() {
            if verb != Verb::Abandon {
                self.check_total_is_free(timer_id)?;
            }
            self.plan_closing(timer_id, opening.map(|(next, _)| next), &mut step, &mut effects)?;
        }
        if let Some((started, is_started)) = opening {
            self.plan_opening(
                started,
                is_started,
                action.closes().then_some(timer_id),
                &mut step,
                &mut effects,
            )?;
        }

        let index = step.timer_id.profile();
        effects.latest = [self.latest_kind(from, index), self.latest_kind(step.to, index)];
        effects.latest_global = [self.latest_global(from), self.latest_global(step.to)];
        effects.is_opening = !action.closes();
        // A start of TOTAL must stay off the fast path, where it could be undone while kinds run.
        let is_total = self.get(index).is_some_and(|it| it.is_total(step.timer_id.kind()));
        let is_plain = step.total == TotalSteps::default() && !(is_total && verb == Verb::Start);
        let key =
            if is_plain { action.key(from.bits()) } else { with_total(action.key(from.bits())) };
        let learnt = (step.stops, step.total, step.timer_id);
        self.discount_cut_globals(&effects, now);
        self.remember(key, step, effects);
        Ok(learnt)
    }

    /// Stores a transition, and lists it with its profile, which removes it again when it retires.
    pub(super) fn remember(&mut self, key: Key, step: Transition, effects: Effects) {
        if let Some(profile) = self.get_mut(step.timer_id.profile()) {
            profile.effects.push((key, effects));
            profile.has_opened = true;
        }
        self.transitions.insert(key, step);
        self.latest_opening.forget();
    }

    pub(super) fn bound_the_machine(&mut self) {
        // Closing in order makes at most one list for each transition. Far more are left by dropped
        // profiles, or by closing in no order, which is quicker while the tables fit the cache.
        let transitions = self.transitions.len();
        let spare_lists = (64 + 16 * transitions).min(SPARE_LISTS) + self.profiles.len();
        let most_lists = transitions + 2 * self.lists.len(self.state()) + spare_lists;
        if transitions >= MAX_TRANSITIONS || self.lists.count() > most_lists.min(MAX_STATES) {
            self.begin_again();
        }
    }

    /// The TOTAL that `start` started may not stop while another kind runs.
    fn check_total_is_free(&self, timer_id: OpenTimerId) -> Result<(), Refusal> {
        let is_total =
            self.get(timer_id.profile()).is_some_and(|profile| profile.is_total(timer_id.kind()));
        let applies = is_total && timer_id.is_started() && self.is_open(timer_id);
        let running = applies.then(|| self.latest_kind(self.state(), timer_id.profile())).flatten();
        running.map_or(Ok(()), |kind| Err(Refusal::TotalInUse(kind.into())))
    }

    /// Fills in the closing half of a transition. In a switch, `next` keeps TOTAL running, unless
    /// the switch is a lap of TOTAL itself.
    fn plan_closing(
        &mut self,
        timer_id: OpenTimerId,
        next: Option<OpenTimerId>,
        step: &mut Transition,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        let closed;
        (step.to, closed) =
            self.lists.without(step.to, timer_id).ok_or(Refusal::NotStarted(timer_id.kind()))?;
        let others = self.others(step.to, &closed);
        let total_stops = !others.profile_runs
            && next.is_none_or(|next| closed.is_total && next.kind() == timer_id.kind());
        let kind_stops = !closed.is_total && others.kind_shares.is_none();
        if kind_stops {
            step.stops = self.slot(timer_id).shared_if(closed.shares && total_stops);
        }
        step.total.outlives_kind = kind_stops && closed.shares && !total_stops;
        step.total.stops = total_stops && !closed.shares;
        if closed.is_total && total_stops && next.is_none() {
            (step.stops, step.total.stops) = (self.slot(timer_id), false);
        }
        if step.total.outlives_kind {
            self.total_slot(timer_id);
        }
        effects.stops_global = others.globals_of(&closed, total_stops);
        Ok(())
    }

    fn plan_opening(
        &mut self,
        started: OpenTimerId,
        is_started: bool,
        closed: Option<OpenTimerId>,
        step: &mut Transition,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        let kind = started.kind();
        let profile = self.get(started.profile()).ok_or(Refusal::NoProfile(kind))?;
        let mut opened = self.describe(profile, started);
        if self.lists.len(step.to) >= MAX_OPEN {
            return Err(Refusal::TooManyOpen(kind));
        }
        let others = self.others(step.to, &opened);
        // TOTAL may run already, as long as `start` did not start it.
        let runs = match opened.is_total {
            true => (is_started && self.is_open(started)).then_some(true),
            false => others.kind_shares,
        };
        if let Some(shared) = runs.filter(|_| is_started && closed != Some(started)) {
            let slot = self.slot(started).shared_if(shared);
            return Err(Refusal::AlreadyRunning(kind, self.slots[slot].caller.0.get()));
        }
        let total_starts = !others.profile_runs && (closed.is_none() || step.total.stops);
        opened.shares = !opened.is_total && others.kind_shares.unwrap_or(total_starts);
        if opened.is_total && is_started {
            // TOTAL's second slot only remembers who started it.
            (step.starts, step.total.starts) = (self.slot(started).shared(), total_starts);
        } else if opened.is_total && total_starts {
            step.starts = self.slot(started);
        } else if !opened.is_total && others.kind_shares.is_none() {
            step.starts = self.slot(started).shared_if(opened.shares);
        }
        effects.starts_global = others.globals_of(&opened, total_starts);
        opened.timer_id = if is_started { started } else { self.lists.scope(step.to, started) };
        (step.timer_id, step.to) = (opened.timer_id, self.lists.with(step.to, opened));
        Ok(())
    }

    fn others(&self, state: State, timer: &OpenTimer) -> Others {
        // A profile that has never opened a timer cannot be in the list. Stopping early for it
        // keeps leaked guards from making each search a long one.
        let is_unused =
            self.get(timer.timer_id.profile()).is_none_or(|profile| !profile.has_opened);
        let mut others = Others::default();
        // The loop has few branches, since timers in no order would defeat their prediction.
        for open in self.lists.timers(state) {
            let is_of_profile = (open.timer_id.profile() == timer.timer_id.profile())
                & (open.entry_type == EntryType::Timer);
            others.profile_runs |= is_of_profile;
            others.global_runs |= open.global == timer.global;
            others.global_total_runs |= open.is_in_global_total;
            if open.timer_id.started() == timer.timer_id.started() {
                others.kind_shares = Some(open.shares);
                break;
            }
            if is_unused && others.global_runs & others.global_total_runs {
                break;
            }
        }
        others
    }

    /// The kind that earns the profile's self time.
    pub(super) fn latest_kind(&self, state: State, profile: usize) -> Option<u16> {
        let mut open = self.timers_of(state, profile);
        open.find(|open| !open.is_total).map(|open| open.timer_id.kind() as u16)
    }

    /// The global timer that earns self time.
    pub(super) fn latest_global(&self, state: State) -> u32 {
        let mut globals = self.lists.timers(state).map(|open| open.global);
        globals.find(|&global| global != GLOBAL_TOTAL).unwrap_or(GLOBAL_TOTAL)
    }
}

impl Others {
    /// The global timers that `timer` alone keeps running. TOTAL's is one only if the profile's
    /// own TOTAL starts or stops.
    fn globals_of(&self, timer: &OpenTimer, with_total: bool) -> [Option<u32>; 2] {
        let has_total = with_total && timer.is_in_global_total && !self.global_total_runs;
        let has_kind = timer.global != GLOBAL_TOTAL && !self.global_runs;
        [has_kind.then_some(timer.global), has_total.then_some(GLOBAL_TOTAL)]
    }
}
