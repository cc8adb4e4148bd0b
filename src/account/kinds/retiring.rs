//! Emptying a thread's share of a profile at a reset, and retiring it when the profile is dropped
//! or the thread exits.
//!
//! A program may make a profile for each solve. So a dropped one is added to the sums of its name,
//! and memory grows with names and not with profiles.

use hashbrown::HashSet;

use super::open_timers::{EntryType, OpenTimerId};
use super::states::{Action, Verb};
use super::{Profile, Profiles};
use crate::account::Edge;
use crate::sys::clock::Ticks;

/// Dropped profiles of this many names add up in ticks, which is far quicker than making rows.
const RECENT_NAMES: usize = 16;

impl Profiles {
    /// The profile's last handle is gone: stops what `start` left running, and moves its figures
    /// into the sums by name as soon as no guard holds it.
    pub fn abandon(&mut self, profile: usize, edge: &mut Edge<'_>) {
        let open: Vec<_> =
            self.entries_of(self.state(), profile).map(|open| open.timer_id).collect();
        open.iter()
            .filter(|timer_id| timer_id.is_started())
            .for_each(|&timer_id| self.force_close(timer_id, edge));
        if open.iter().all(|timer_id| timer_id.is_started()) {
            self.retire(profile, edge.now);
        } else {
            // Some of its transitions may be those of a handle that is no longer valid.
            self.forget_transitions(profile);
            self.orphans.push(profile);
        }
        // Looking only when the list has doubled keeps leaked guards from making this quadratic.
        if self.orphans.len() > self.sweep_at {
            let held: HashSet<_> =
                self.lists.timers(self.state()).map(|open| open.timer_id.profile()).collect();
            let idle: Vec<_> =
                self.orphans.extract_if(.., |orphan| !held.contains(orphan)).collect();
            idle.into_iter().for_each(|orphan| self.retire(orphan, edge.now));
            self.sweep_at = 2 * self.orphans.len();
        }
    }

    pub fn close_all(&mut self, edge: &mut Edge<'_>) {
        let timers =
            self.lists.timers(self.state()).filter(|open| open.entry_type == EntryType::Timer);
        let open: Vec<_> = timers.map(|open| open.timer_id).collect();
        open.into_iter().for_each(|timer_id| self.force_close(timer_id, edge));
    }

    fn force_close(&mut self, timer_id: OpenTimerId, edge: &mut Edge<'_>) {
        self.learn_and_follow(Action::new(Verb::Abandon, timer_id), None, edge);
    }

    fn retire(&mut self, index: usize, now: Ticks) {
        let Some(mut profile) = self.take_out(index) else { return };
        let is_alike = |recent: &Profile| {
            recent.kind_set == profile.kind_set && recent.info.name == profile.info.name
        };
        let Some(sum) = self.recent.iter_mut().find(|recent| is_alike(recent)) else {
            self.recent.push(*profile);
            if self.recent.len() > RECENT_NAMES {
                let (oldest, mut retired) =
                    (self.recent.remove(0), std::mem::take(&mut self.retired));
                self.add_idle_to(&mut retired, &oldest, now);
                self.retired = retired;
                self.free(&oldest);
            }
            return;
        };
        for (sum, timer) in
            sum.timers.iter_mut().zip(&mut profile.timers).filter(|(_, timer)| timer.is_used())
        {
            sum.self_time = sum.self_time.wrapping_add(timer.self_time);
            sum.waiting += timer.waiting;
            sum.flops.add(timer.flops.get());
            sum.bytes.add(timer.bytes.get());
            sum.own = self.slots.join_pairs(sum.own, timer.own);
            *timer = Default::default();
        }
        // TOTAL may have a label without ever having had a slot.
        profile.timers.last_mut().into_iter().for_each(|total| *total = Default::default());
        self.spare.0 = Some(profile);
    }

    /// Forgets a profile that does not run. What it added to the global timers stays.
    pub fn remove(&mut self, index: usize) {
        self.take_out(index).inspect(|profile| self.free(profile));
    }

    fn take_out(&mut self, index: usize) -> Option<Box<Profile>> {
        self.fold_waiting();
        self.forget_transitions(index);
        self.profiles.get_mut(index)?.take()
    }

    fn forget_transitions(&mut self, index: usize) {
        self.fold(index);
        self.latest_opening.forget();
        if let Some(Some(profile)) = self.profiles.get_mut(index) {
            profile.effects.drain(..).for_each(|(key, _)| self.transitions.remove(key));
        }
    }

    fn free(&mut self, profile: &Profile) {
        profile.slots().for_each(|slot| self.slots.free_pair(slot));
    }

    pub fn reset_one(&mut self, profile: usize, now: Ticks) {
        let mut erased = std::mem::take(&mut self.erased);
        self.fold_waiting();
        self.add_to(&mut erased, profile, now);
        self.erased = erased;
        self.empty(profile, now);
    }

    pub fn reset(&mut self, now: Ticks) {
        self.begin_again();
        self.transitions = Default::default();
        std::mem::take(&mut self.recent).iter().for_each(|profile| self.free(profile));
        (0..self.profiles.len()).for_each(|profile| self.empty(profile, now));
        self.empty_globals(now);
        (self.retired, self.erased, self.untimed_scopes) = Default::default();
    }

    fn empty(&mut self, index: usize, now: Ticks) {
        let self_times = self.self_times(index, now);
        let Some(Some(profile)) = self.profiles.get_mut(index) else { return };
        profile.slots().for_each(|slot| self.slots.reset_pair(slot, now));
        for (timer, self_time) in profile.timers.iter_mut().zip(self_times) {
            timer.self_time = timer.self_time.wrapping_sub(self_time);
            (timer.waiting, timer.flops, timer.bytes) = Default::default();
        }
        let running = self.get(index).into_iter().flat_map(|profile| self.running_slots(profile));
        running.flatten().for_each(|slot| slot.intervals.cut());
    }
}
