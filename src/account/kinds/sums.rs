//! Working out self times and global timers from the sums in the transitions.
//!
//! A time is the sum of the moments at which it ended, less the sum of those at which it began. A
//! transition always ends and begins the same few times, which its [`Effects`] list, so its one sum
//! of moments serves them all. [`super::states`] has a worked example. Sums wrap, so only
//! differences have meaning, and those are exact.

use std::cmp::Reverse;

use super::open_timers::GLOBAL_TOTAL;
use super::slots::Slot;
use super::states::Transition;
use super::waiting::Earner;
use super::{KindTimer, Profile, Profiles};
use crate::account::accumulator::Intervals;

use crate::report::{Detail, GLOBAL, Role, Stats, Tree};
use crate::sys::clock::{self, Ticks};

/// The times that a transition ends and begins. The fast path never reads these.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// The kind that earns the profile's self time before the transition, and the one that does
    /// after it. `latest_global` is the same for the global timers.
    pub latest: [Option<u16>; 2],
    pub latest_global: [u32; 2],
    pub stops_global: [Option<u32>; 2],
    pub starts_global: [Option<u32>; 2],
    /// It only opens, so what it counts are the times that it was undone.
    pub is_opening: bool,
}

#[derive(Clone, Debug)]
pub struct GlobalTimer {
    pub label: &'static str,
    pub role: Role,
    /// What has already been folded out of the transitions.
    pub sums: GlobalSums,
    /// Waiting already folded out of the states.
    pub waiting: Ticks,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct GlobalSums {
    count: u64,
    total: Ticks,
    self_time: Ticks,
    started: Ticks,
    is_running: bool,
    /// A reset has cut its open interval; and the length of such an interval that has ended.
    is_cut: bool,
    cut: Ticks,
}

fn add(sum: &mut Ticks, moments: Ticks) {
    *sum = sum.wrapping_add(moments);
}

impl Effects {
    fn add_own(&self, step: &Transition, mut add: impl FnMut(usize, Ticks)) {
        let moments = step.moments.get();
        for (kind, moments) in self.latest.into_iter().zip([moments, moments.wrapping_neg()]) {
            kind.into_iter().for_each(|kind| add(kind.into(), moments));
        }
    }

    fn add_global(&self, step: &Transition, globals: &mut [GlobalTimer]) {
        let moments = step.moments.get();
        add(&mut globals[self.latest_global[0] as usize].sums.self_time, moments);
        add(&mut globals[self.latest_global[1] as usize].sums.self_time, moments.wrapping_neg());
        for global in self.stops_global.into_iter().flatten() {
            let sums = &mut globals[global as usize].sums;
            add(&mut sums.count, step.count.get());
            add(&mut sums.total, moments);
        }
        for global in self.starts_global.into_iter().flatten() {
            let sums = &mut globals[global as usize].sums;
            add(&mut sums.count, if self.is_opening { step.count.get() } else { 0 });
            sums.started = sums.started.max(step.latest.get());
            add(&mut sums.total, moments.wrapping_neg());
        }
    }
}

impl Profiles {
    fn steps_of<'a>(
        &'a self,
        profile: &'a Profile,
    ) -> impl Iterator<Item = (&'a Effects, &'a Transition)> {
        profile
            .effects
            .iter()
            .filter_map(|(key, effects)| Some((effects, self.transitions.get(*key)?)))
    }

    /// Adds the sums of a profile's transitions to its timers. The caller must then remove those
    /// transitions, or they would count twice.
    pub(super) fn fold(&mut self, index: usize) {
        let Self { transitions, globals, profiles, .. } = self;
        let Some(Some(profile)) = profiles.get_mut(index) else { return };
        for (key, effects) in &profile.effects {
            if let Some(step) = transitions.get(*key) {
                effects.add_own(step, |kind, moments| {
                    add(&mut profile.timers[kind].self_time, moments)
                });
                effects.add_global(step, globals);
            }
        }
    }

    /// The self time of each of a profile's kinds. The entry for TOTAL is zero.
    pub(super) fn self_times(&self, index: usize, now: Ticks) -> Vec<Ticks> {
        let Some(profile) = self.get(index) else { return Vec::new() };
        let mut times: Vec<_> = profile.timers.iter().map(|timer| timer.self_time).collect();
        for (effects, step) in self.steps_of(profile) {
            effects.add_own(step, |kind, moments| add(&mut times[kind], moments));
        }
        if let Some(latest) = self.latest_kind(self.state(), index) {
            add(&mut times[usize::from(latest)], now);
        }
        times
    }

    fn globals_at(&self, now: Ticks) -> Vec<GlobalTimer> {
        let mut globals = self.globals.clone();
        for (effects, step) in self.iter().flat_map(|profile| self.steps_of(profile)) {
            effects.add_global(step, &mut globals);
        }
        for open in self.lists.timers(self.state()).filter(|open| open.is_in_global_total) {
            for global in [open.global, GLOBAL_TOTAL] {
                let sums = &mut globals[global as usize].sums;
                if !std::mem::replace(&mut sums.is_running, true) {
                    add(&mut sums.total, now);
                }
            }
        }
        if let Some(latest) = globals.get_mut(self.latest_global(self.state()) as usize) {
            add(&mut latest.sums.self_time, now);
        }
        globals
    }

    /// Sets the global timers to zero. The transitions have been removed already.
    pub(super) fn empty_globals(&mut self, now: Ticks) {
        for (at, GlobalTimer { sums: present, .. }) in self.globals_at(now).into_iter().enumerate()
        {
            let sums = &mut self.globals[at].sums;
            add(&mut sums.total, present.total.wrapping_neg());
            add(&mut sums.self_time, present.self_time.wrapping_neg());
            (sums.count, sums.started, sums.is_cut, sums.cut) = (0, now, present.is_running, 0);
            self.globals[at].waiting = 0;
        }
    }

    /// Takes back the call that a new transition is about to count, if a reset has cut it. A reset
    /// forgets all transitions, so the one that ends such an interval is always new.
    pub(super) fn discount_cut_globals(&mut self, effects: &Effects, now: Ticks) {
        for global in effects.stops_global.into_iter().flatten() {
            let sums = &mut self.globals[global as usize].sums;
            if std::mem::take(&mut sums.is_cut) {
                (sums.count, sums.cut) = (u64::MAX, now.saturating_sub(sums.started));
            }
        }
    }

    /// Repairs a copy that was taken while its thread was stuck in an edge. Half an edge leaves
    /// some times off by a whole reading of the clock, which is more than any true time can be.
    pub fn mend(&mut self, born: Ticks, moment: Ticks) {
        let correction = |ticks: Ticks| match ticks {
            _ if ticks <= moment - born => 0,
            _ if ticks.cast_signed() < 0 => moment,
            _ => moment.wrapping_neg(),
        };
        for index in 0..self.profiles.len() {
            let times = self.self_times(index, moment);
            let timers = self.get_mut(index).into_iter().flat_map(|profile| &mut profile.timers);
            timers
                .zip(times)
                .for_each(|(timer, ticks)| add(&mut timer.self_time, correction(ticks)));
        }
        for (at, GlobalTimer { sums: present, .. }) in
            self.globals_at(moment).into_iter().enumerate()
        {
            add(&mut self.globals[at].sums.total, correction(present.total));
            add(&mut self.globals[at].sums.self_time, correction(present.self_time));
        }
    }

    /// The slots that hold a kind's intervals.
    fn slots_of<'a>(&'a self, profile: &'a Profile, kind: usize) -> impl Iterator<Item = &'a Slot> {
        let (total, timer) = (profile.timers.len() - 1, &profile.timers[kind]);
        let sharing =
            if kind == total { &profile.timers[..total] } else { std::slice::from_ref(timer) };
        let slots = sharing.iter().map(|timer| timer.own.shared()).chain([timer.own]);
        slots.filter(|slot| slot.is_some()).map(|slot| &self.slots[slot])
    }

    /// The length of the kind's last finished interval.
    pub fn last(&self, index: usize, kind: usize) -> Option<Ticks> {
        let stopped =
            self.slots_of(self.get(index)?, kind).filter(|slot| slot.intervals.count() > 0);
        // If two stopped at the same tick, the later one had no length, so the shorter is the last.
        Some(
            stopped
                .max_by_key(|slot| (slot.stopped_at.get(), Reverse(slot.intervals.last())))?
                .intervals
                .last(),
        )
    }

    /// For each kind, the slot of its open interval, if it has one.
    pub(super) fn running_slots(&self, profile: &Profile) -> Vec<Option<&Slot>> {
        let (mut running, total) = (vec![None; profile.timers.len()], profile.timers.len() - 1);
        for open in self.timers_of(self.state(), profile.info.index) {
            let timer = &profile.timers[open.timer_id.kind()];
            let slot = Some(&self.slots[timer.own.shared_if(open.shares)]);
            if !open.is_total {
                running[open.timer_id.kind()] = slot;
            }
            let own_total = Some(&self.slots[profile.total().own]);
            running[total] = if open.shares { slot } else { running[total].or(own_total) };
        }
        running
    }

    /// Adds this thread's share of a profile to the rows of its name.
    pub fn add_to(&self, tree: &mut Tree, index: usize, now: Ticks) {
        self.add_kinds_to(tree, index, None, now, 0);
    }

    /// As [`add_to`](Self::add_to), but quicker if `only` one kind's row has to be right.
    /// `unbooked` is the waiting since the last edge.
    pub fn add_kinds_to(
        &self,
        tree: &mut Tree,
        index: usize,
        only: Option<usize>,
        now: Ticks,
        unbooked: Ticks,
    ) {
        let Some(profile) = self.get(index) else { return };
        let self_times = self.self_times(index, now).into_iter().zip(&profile.timers);
        let mut times: Vec<_> = self_times.map(|(own, timer)| [own, timer.waiting]).collect();
        self.share_out_waiting(unbooked, &mut |earner, waiting| match earner {
            Earner::Kind { profile, kind } if profile == index => times[kind][1] += waiting,
            _ => {}
        });
        self.add_rows_of(tree, profile, &times, &self.running_slots(profile), only, now);
    }

    /// As [`add_to`](Self::add_to), for a dropped profile, which has no transitions and does not run.
    pub(super) fn add_idle_to(&self, tree: &mut Tree, profile: &Profile, now: Ticks) {
        let times: Vec<_> = profile.timers.iter().map(|it| [it.self_time, it.waiting]).collect();
        self.add_rows_of(tree, profile, &times, &vec![None; times.len()], None, now);
    }

    /// `times` has each kind's self time and waiting.
    fn add_rows_of(
        &self,
        tree: &mut Tree,
        profile: &Profile,
        times: &[[Ticks; 2]],
        running: &[Option<&Slot>],
        only: Option<usize>,
        now: Ticks,
    ) {
        let stats_of = |kind: usize| {
            if only.is_some_and(|only| only != kind) {
                return Default::default();
            }
            let mut intervals = Intervals::default();
            self.slots_of(profile, kind).for_each(|slot| intervals.add(&slot.intervals));
            let KindTimer { flops, bytes, .. } = &profile.timers[kind];
            let open = running[kind].map(|slot| slot.intervals.elapsed(now));
            let (stats, detail) = intervals.into_row(open);
            let waiting = Some(clock::nanos(times[kind][1]).into());
            (Stats { flops: flops.get(), bytes: bytes.get(), waiting, ..stats }, detail)
        };
        let total = profile.timers.len() - 1;
        // TOTAL's self time needs those of all kinds.
        let is_needed = |kind: usize| only.is_none_or(|only| only == kind || only == total);
        let kinds = (0..total).filter(|&kind| is_needed(kind) && profile.timers[kind].is_used());
        let kinds = kinds.map(|kind| {
            let self_time = clock::nanos(times[kind][0]).into();
            let (stats, detail) = stats_of(kind);
            (profile.info.describe(kind), (Stats { self_time, ..stats }, detail))
        });
        add_rows(tree, &profile.info.name, kinds, stats_of(total));
    }

    /// `unbooked` is the waiting since the last edge.
    pub fn global_tree(&self, now: Ticks, unbooked: Ticks) -> Tree {
        let mut globals = self.globals_at(now);
        self.share_out_waiting(unbooked, &mut |earner, waiting| {
            if let Earner::Global(global) = earner {
                globals[global].waiting += waiting;
            }
        });
        let mut rows = globals.into_iter().map(|GlobalTimer { label, role, sums, waiting }| {
            let open = if sums.is_running { now.saturating_sub(sums.started) } else { 0 };
            let [total, self_time, finished] =
                [sums.total, sums.self_time, sums.total.saturating_sub(open + sums.cut)]
                    .map(|ticks| clock::nanos(ticks).into());
            // The count is −1 in a copy that was taken in the middle of a cut interval's stop.
            let (count, running) = (sums.count.cast_signed().max(0) as u64, sums.is_running);
            (
                (label, role),
                (
                    Stats {
                        count,
                        total,
                        self_time,
                        elapsed: total,
                        finished,
                        running,
                        waiting: Some(clock::nanos(waiting).into()),
                        ..Stats::default()
                    },
                    Detail::default(),
                ),
            )
        });
        let mut tree = Tree::default();
        if let Some((_, total)) = rows.next() {
            add_rows(&mut tree, GLOBAL, rows, total);
        }
        tree
    }

    pub fn tree(&self, now: Ticks) -> Tree {
        let mut tree = self.retired.clone();
        self.recent.iter().for_each(|profile| self.add_idle_to(&mut tree, profile, now));
        self.iter().for_each(|profile| self.add_to(&mut tree, profile.info.index, now));
        tree
    }
}

/// Adds a profile's rows. TOTAL's self time is what the kinds leave of it, so the times still add
/// up exactly after rounding to nanoseconds.
fn add_rows<'a>(
    tree: &mut Tree,
    name: &str,
    kinds: impl Iterator<Item = ((&'a str, Role), (Stats, Detail))>,
    (total, total_detail): (Stats, Detail),
) {
    let (mut root, mut accounted) = (None, 0);
    let mut root =
        |tree: &mut Tree| *root.get_or_insert_with(|| tree.root_within_bound(name, Role::Total));
    for ((label, role), (stats, detail)) in kinds.filter(|(_, (stats, _))| !stats.is_empty()) {
        let root = root(tree);
        tree.add(Some(root), label, role, &stats, &detail);
        accounted += stats.self_time;
    }
    let total = Stats { self_time: total.total.saturating_sub(accounted), ..total };
    if !total.is_empty() {
        let root = root(tree);
        tree.row_at(root).add(&total, &total_detail);
    }
}
