//! One thread's share of every profile that it has used.
//!
//! A thread *adopts* a profile at its first use of it, which gives the profile its timers here.
//! [`states`] is the state machine that starts and stops them, [`rules`] teaches it, [`sums`] turns
//! it into rows, and [`retiring`] takes a profile out again.

mod context;
mod open_timers;
mod retiring;
mod rules;
mod slots;
mod states;
mod sums;
mod table;
mod waiting;

use std::sync::Arc;

use crate::account::LabelCache;
use crate::account::cells::{OwnerOnly, RelaxedU32, RelaxedU128};
use crate::account::label::{Label, Subject};
use crate::account::transitions::{CacheLine, Key, Transitions};
use crate::account::waiting::WAITING_KINDS;
use crate::report::{Role, TOTAL, Tree};
use crate::sys::clock::Ticks;
pub use context::Context;
pub use open_timers::OpenTimerId;
use open_timers::{EntryType, GLOBAL_TOTAL, Lists, OpenTimer, State};
pub use rules::Refusal;
use slots::{SlotId, Slots};
pub use states::{Action, Verb};
use states::{LatestOpening, Transition};
use sums::{Effects, GlobalTimer};
pub use table::{KindTable, Labels};

/// What all threads know of a profile.
#[derive(Debug)]
pub struct ProfileInfo {
    /// Its index in each thread's list of profiles, from 1. It is reused once nothing refers to
    /// this profile.
    pub index: usize,
    pub name: Box<str>,
    pub kinds: &'static KindTable,
    pub is_global: bool,
}

impl ProfileInfo {
    pub fn describe(&self, kind: usize) -> (&'static str, Role) {
        let level = if self.kinds.is_lower_level(kind) { Role::LowerLevel } else { Role::TopLevel };
        (self.kinds.label(kind), level(kind as u32))
    }

    #[cold]
    fn label(&self, kind: usize) -> &'static Label {
        let label = self.kinds.label(kind);
        Label::of(format!("{}.{label}", self.name), Subject::Kind { index: kind as u32, label })
    }
}

#[derive(Clone, Debug, Default)]
pub struct KindTimer {
    own: SlotId,
    /// Self time already folded out of the transitions, in ticks. Sums wrap, so only differences
    /// have meaning.
    self_time: Ticks,
    /// Waiting already folded out of the states.
    waiting: Ticks,
    label: LabelCache,
    pub flops: RelaxedU128,
    pub bytes: RelaxedU128,
}

impl KindTimer {
    fn is_used(&self) -> bool {
        self.own.is_some() || self.waiting > 0 || self.flops.get() | self.bytes.get() != 0
    }
}

/// One thread's share of a profile.
#[derive(Clone, Debug)]
pub struct Profile {
    pub info: Arc<ProfileInfo>,
    /// By kind, with TOTAL last.
    pub timers: Box<[KindTimer]>,
    /// The key and the effects of every transition that opens or closes one of its timers.
    effects: Vec<(Key, Effects)>,
    has_opened: bool,
    kind_set: u32,
}

impl Profile {
    fn total(&self) -> &KindTimer {
        &self.timers[self.timers.len() - 1]
    }

    fn is_total(&self, kind: usize) -> bool {
        kind + 1 == self.timers.len()
    }

    fn slots(&self) -> impl Iterator<Item = SlotId> {
        self.timers.iter().map(|timer| timer.own).filter(|slot| slot.is_some())
    }
}

/// What a thread remembers of one enum of kinds: the global timer of each top-level kind, and the
/// profile that ambient scopes charge when none is open.
#[derive(Clone, Debug)]
struct KindSet {
    pub kinds: &'static KindTable,
    globals: Vec<u32>,
    pub default_profile: Option<usize>,
}

/// The fields that every edge touches come first, so that they share cache lines.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub struct Profiles {
    state: RelaxedU32,
    /// `MAY_WAIT` while a waiting region may be open. An edge tests it together with the state.
    pub(super) wait_flag: RelaxedU32,

    latest_opening: LatestOpening,
    transitions: Transitions<Transition, CacheLine>,
    slots: Slots,
    lists: Lists,
    profiles: Vec<Option<Box<Profile>>>,
    globals: Vec<GlobalTimer>,
    kind_sets: Vec<KindSet>,
    /// Dropped profiles that a guard still keeps running. They are looked at again when there are
    /// more than `sweep_at`.
    orphans: Vec<usize>,
    sweep_at: usize,
    /// The sums of dropped profiles: in ticks for the latest few names, and as rows in `retired`
    /// for all others.
    recent: Vec<Profile>,
    retired: Tree,
    /// What `TimeProfile::reset` has taken out of single profiles, by name.
    pub erased: Tree,
    /// The timers of the latest dropped profile, emptied. Reusing them is quicker than making new
    /// ones.
    spare: OwnerOnly<Option<Box<Profile>>>,
    pub untimed_scopes: u64,
}

impl Profiles {
    #[inline(always)]
    fn state(&self) -> State {
        State::from_bits(self.state.get())
    }

    #[inline(always)]
    pub fn get(&self, profile: usize) -> Option<&Profile> {
        self.profiles.get(profile)?.as_deref()
    }

    fn get_mut(&mut self, profile: usize) -> Option<&mut Profile> {
        self.profiles.get_mut(profile)?.as_deref_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Profile> {
        self.profiles.iter().filter_map(Option::as_deref)
    }

    /// The profile's open timers in that state, latest first.
    fn timers_of(&self, state: State, profile: usize) -> impl Iterator<Item = &OpenTimer> {
        self.entries_of(state, profile).filter(|open| open.entry_type == EntryType::Timer)
    }

    fn entries_of(&self, state: State, profile: usize) -> impl Iterator<Item = &OpenTimer> {
        let may_have = self.get(profile).is_some_and(|profile| profile.has_opened);
        let all = self.lists.timers(state);
        // A profile that has never opened a timer can have only the one that it is opening, which
        // is the latest. Knowing that saves a walk of the whole list.
        all.take(if may_have { usize::MAX } else { 1 })
            .filter(move |open| open.timer_id.profile() == profile)
    }

    /// TOTAL runs while any timer of its profile does.
    pub fn is_running(&self, profile: usize, kind: usize) -> bool {
        let is_total = self.get(profile).is_some_and(|profile| profile.is_total(kind));
        self.timers_of(self.state(), profile).any(|open| is_total || open.timer_id.kind() == kind)
    }

    pub fn is_open(&self, timer_id: OpenTimerId) -> bool {
        self.timers_of(self.state(), timer_id.profile()).any(|open| open.timer_id == timer_id)
    }

    /// The latest opened of the running kinds, or else TOTAL if that runs.
    pub fn running_kind(&self, profile: usize) -> Option<usize> {
        let total = || Some(self.timers_of(self.state(), profile).next()?.timer_id.kind());
        self.latest_kind(self.state(), profile).map(usize::from).or_else(total)
    }

    /// Gives the profile its timers on this thread. Returns whether it had none.
    pub fn adopt(&mut self, info: &Arc<ProfileInfo>) -> bool {
        if self.get(info.index).is_some() {
            return false;
        }
        let kind_set = self.kind_set(info.kinds).unwrap_or_else(|| self.add_kind_set(info.kinds));
        if self.profiles.len() <= info.index {
            self.profiles.resize_with(info.index + 1, || None);
        }
        let spare = self.spare.0.take_if(|spare| spare.kind_set as usize == kind_set);
        let mut profile = spare.unwrap_or_else(|| {
            Box::new(Profile {
                info: Arc::clone(info),
                timers: (0..=info.kinds.total()).map(|_| KindTimer::default()).collect(),
                effects: Vec::new(),
                has_opened: false,
                kind_set: kind_set as u32,
            })
        });
        (profile.info, profile.has_opened) = (Arc::clone(info), false);
        self.profiles[info.index] = Some(profile);
        true
    }

    /// Makes an adopted profile the one that ambient scopes charge when none is open.
    pub fn set_default(&mut self, info: &ProfileInfo) {
        if let Some(kind_set) = self.kind_set(info.kinds) {
            self.kind_sets[kind_set].default_profile = Some(info.index);
        }
    }

    fn kind_set(&self, kinds: &KindTable) -> Option<usize> {
        self.kind_sets.iter().position(|kind_set| std::ptr::eq(kind_set.kinds, kinds))
    }

    fn add_kind_set(&mut self, kinds: &'static KindTable) -> usize {
        self.add_global(TOTAL, Role::Total);
        let labels = kinds.top_level().iter().zip(0..);
        let globals =
            labels.map(|(label, kind)| self.add_global(label, Role::TopLevel(kind))).collect();
        self.kind_sets.push(KindSet { kinds, globals, default_profile: None });
        self.kind_sets.len() - 1
    }

    fn add_global(&mut self, label: &'static str, role: Role) -> u32 {
        let is_it = |global: &GlobalTimer| {
            global.label == label && (global.role == Role::Total) == (role == Role::Total)
        };
        self.globals.iter().position(is_it).unwrap_or_else(|| {
            self.globals.push(GlobalTimer { label, role, sums: Default::default(), waiting: 0 });
            self.globals.len() - 1
        }) as u32
    }

    fn describe(&self, profile: &Profile, timer_id: OpenTimerId) -> OpenTimer {
        let (kind_set, is_global) = (profile.kind_set, profile.info.is_global);
        let global =
            self.kind_sets[kind_set as usize].globals.get(timer_id.kind()).filter(|_| is_global);
        OpenTimer {
            timer_id,
            kind_set,
            global: global.copied().unwrap_or(GLOBAL_TOTAL),
            is_in_global_total: is_global,
            is_total: profile.is_total(timer_id.kind()),
            waits: WAITING_KINDS.contains(&profile.info.kinds.label(timer_id.kind())),
            shares: false,
            entry_type: EntryType::Timer,
        }
    }

    /// The first slot of the timer's kind. The pair is made if need be.
    fn slot(&mut self, timer_id: OpenTimerId) -> SlotId {
        let Some(Some(profile)) = self.profiles.get_mut(timer_id.profile()) else {
            return SlotId::default();
        };
        let slot = &mut profile.timers[timer_id.kind()].own;
        if !slot.is_some() {
            *slot = self.slots.new_pair();
        }
        *slot
    }

    fn total_slot(&mut self, timer_id: OpenTimerId) -> SlotId {
        let total = self.get(timer_id.profile()).map_or(0, |profile| profile.timers.len() - 1);
        self.slot(OpenTimerId::of_profile(timer_id.profile()).with_kind(total))
    }

    /// Folds all transitions into the timers' sums, and forgets them and the states.
    fn begin_again(&mut self) {
        self.fold_waiting();
        for index in 0..self.profiles.len() {
            self.fold(index);
            self.get_mut(index).into_iter().for_each(|profile| profile.effects.clear());
        }
        self.transitions.clear();
        self.latest_opening.forget();
        self.state.set(self.lists.keep_only(self.state()).bits());
    }
}
