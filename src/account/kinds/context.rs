//! The profile that an ambient scope charges, and how a worker takes over its caller's.
//!
//! An ambient scope, `timeprofile::scope(kind)`, charges the profile of the latest open timer. So
//! that a worker charges its caller's, that profile is put in the worker's list of open timers, as
//! an entry that times nothing. The first such entry hides all that the worker had open before.

use std::sync::Arc;

use super::open_timers::{EntryType, OpenTimer, OpenTimerId};
use super::states::{Action, Transition, Verb};
use super::sums::Effects;
use super::{Profile, ProfileInfo, Profiles};
use crate::report::MAX_OPEN;

/// The profiles that a worker takes over: the latest open one of each set of kinds, for up to four
/// sets.
pub type Context = [Option<Arc<ProfileInfo>>; 4];

impl Profiles {
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.state.get_as_owner() == 0
    }

    /// The entries whose profile an ambient scope may charge, latest first.
    fn visible(&self) -> impl Iterator<Item = &OpenTimer> {
        let mut is_hidden = false;
        let timers = self.lists.timers(self.state());
        let visible = timers.take_while(move |open| {
            !std::mem::replace(&mut is_hidden, open.entry_type == EntryType::FirstOfContext)
        });
        visible.filter(|open| open.timer_id.profile() != 0)
    }

    /// The profile that the action would charge, if this thread has adopted it. For an ambient scope
    /// that is the one of the latest open timer of its set of kinds, or else the set's default.
    pub fn profile_of(&self, action: Action) -> Option<&Profile> {
        let Some(kinds) = action.ambient_kinds() else {
            return self.get(action.timer_id.profile());
        };
        let kind_set = self.kind_set(kinds)?;
        let latest = self.visible().find(|open| open.kind_set as usize == kind_set);
        let latest = latest.map(|open| open.timer_id.profile());
        self.get(latest.or(self.kind_sets[kind_set].default_profile)?)
    }

    /// Whether this thread has the profile that the action names, or for an ambient scope a default.
    pub fn has_adopted(&self, action: Action) -> bool {
        match action.ambient_kinds().map(|kinds| self.kind_set(kinds)) {
            Some(set) => set.is_some_and(|set| self.kind_sets[set].default_profile.is_some()),
            None => self.profile_of(action).is_some(),
        }
    }

    /// Whether the action starts or stops a top-level kind or TOTAL.
    pub fn is_top_level(&self, action: Action) -> bool {
        let kinds = match action.verb() {
            Verb::Ambient => [action.kind(); 2],
            Verb::Switch => [action.timer_id.kind(), action.kind()],
            _ => [action.timer_id.kind(); 2],
        };
        let table = self.profile_of(action).map(|profile| profile.info.kinds);
        table.is_some_and(|table| !kinds.iter().all(|&kind| table.is_lower_level(kind)))
    }

    #[inline(always)]
    pub fn context(&self) -> Context {
        if self.is_idle() { Context::default() } else { self.latest_profiles() }
    }

    fn latest_profiles(&self) -> Context {
        let mut context = Context::default();
        for profile in self.visible().filter_map(|open| self.get(open.timer_id.profile())) {
            let is_its_place = |taken: &&mut Option<Arc<ProfileInfo>>| {
                taken.as_ref().is_none_or(|taken| std::ptr::eq(taken.kinds, profile.info.kinds))
            };
            context
                .iter_mut()
                .find(is_its_place)
                .map(|place| place.get_or_insert_with(|| Arc::clone(&profile.info)));
        }
        context
    }

    /// Follows an `Enter` or a `Leave`, and gives its entry's id. `None` if the transition has to
    /// be learnt first.
    #[inline(always)]
    pub fn change_context(&self, action: Action) -> Option<OpenTimerId> {
        let step = self.transitions.get(action.key(self.state.get_as_owner()))?;
        self.state.set(step.to.bits());
        self.latest_opening.forget();
        Some(step.timer_id)
    }

    /// As [`change_context`](Self::change_context), for a profile that has been adopted. It gives
    /// `None` only past the limit of open timers.
    pub fn learn_and_change_context(&mut self, action: Action) -> Option<OpenTimerId> {
        if let Some(timer_id) = self.change_context(action) {
            return Some(timer_id);
        }
        self.bound_the_machine();
        let from = self.state();
        let (to, timer_id) = if action.verb() == Verb::Leave {
            let later: Vec<_> = self
                .lists
                .timers(from)
                .take_while(|open| open.timer_id != action.timer_id)
                .copied()
                .collect();
            let rest =
                later.iter().rev().take_while(|open| open.entry_type == EntryType::InContext);
            let mut leaving = rest.map(|open| open.timer_id).chain([action.timer_id]);
            (
                leaving.try_fold(from, |state, timer_id| {
                    Some(self.lists.without(state, timer_id)?.0)
                })?,
                action.timer_id,
            )
        } else {
            (self.lists.len(from) < MAX_OPEN).then_some(())?;
            let timer_id = self.lists.scope(from, action.timer_id);
            let kind_set = self.get(timer_id.profile()).map_or(0, |profile| profile.kind_set);
            let entry_type =
                if action.kind() == 0 { EntryType::FirstOfContext } else { EntryType::InContext };
            (
                self.lists.with(
                    from,
                    OpenTimer { timer_id, kind_set, entry_type, ..OpenTimer::default() },
                ),
                timer_id,
            )
        };
        self.remember(
            action.key(from.bits()),
            Transition { to, timer_id, ..Transition::default() },
            Effects::default(),
        );
        self.change_context(action)
    }
}
