//! Starting and stopping kinds: the hot path.
//!
//! An operation that returns `None` needs a sheet or a vacant hold, and one that returns `false`
//! was misuse. Either way it has changed nothing.

use std::mem::replace;

use super::open_timers::{Hold, Key, KindPair, UNLINKED};
use super::profile_sums::NO_KIND;
use super::profiles::{ProfileSheet, Profiles};
use super::{Edge, Ticket};
use crate::api::error::Caller;
use crate::api::kinds::KindTable;
use crate::sys::clock::Ticks;

impl Profiles {
    #[inline(always)]
    pub fn start(
        &self,
        index: usize,
        kind: usize,
        at: Caller,
        edge: &mut Edge<'_>,
    ) -> Option<bool> {
        let (profile, slot) = (self.get(index)?, self.holds.vacant()?);
        if !self.may_start(profile, index, kind) {
            return Some(false);
        }
        slot.fill(Key::started(index, kind), edge.ticket, Some(at));
        self.open(profile, slot, kind, edge);
        Some(true)
    }

    #[inline(always)]
    pub fn stop(&self, index: usize, kind: usize, edge: &mut Edge<'_>) -> bool {
        let Some(profile) = self.get(index).filter(|profile| profile.may_stop(kind)) else {
            return false;
        };
        let Some(hold) = self.holds.on_top(move |hold| hold.key() == Key::started(index, kind))
        else {
            return false;
        };
        self.close(profile, hold, kind, edge);
        true
    }

    #[inline(always)]
    pub fn switch(
        &self,
        index: usize,
        from: usize,
        to: usize,
        at: Caller,
        edge: &mut Edge<'_>,
    ) -> bool {
        let Some(profile) = self.get(index).filter(|profile| profile.may_stop(from)) else {
            return false;
        };
        if from != to && !self.may_start(profile, index, to) {
            return false;
        }
        let Some(hold) = self.holds.on_top(move |hold| hold.key() == Key::started(index, from))
        else {
            return false;
        };
        self.hand_over(profile, hold, from, to, edge);
        hold.fill(Key::started(index, to), edge.ticket, Some(at));
        true
    }

    #[inline(always)]
    pub fn open_scope(
        &self,
        index: usize,
        kind: usize,
        at: Caller,
        edge: &mut Edge<'_>,
    ) -> Option<Ticket> {
        let (profile, slot) = (self.get(index)?, self.holds.vacant()?);
        slot.fill(Key::scoped(index, kind), edge.ticket, Some(at));
        self.open(profile, slot, kind, edge);
        Some(edge.ticket)
    }

    #[inline(always)]
    pub fn close_scope(&self, ticket: Ticket, edge: &mut Edge<'_>) {
        self.close_latest(move |hold| hold.ticket.get() == ticket, edge);
    }

    #[inline(always)]
    pub fn switch_scope(
        &self,
        ticket: Ticket,
        to: usize,
        at: Caller,
        edge: &mut Edge<'_>,
    ) -> Ticket {
        if let Some(hold) = self.holds.on_top(move |hold| hold.ticket.get() == ticket)
            && let key = hold.key()
            && let Some(profile) = self.get(key.profile())
        {
            self.hand_over(profile, hold, key.kind(), to, edge);
            hold.fill(Key::scoped(key.profile(), to), edge.ticket, Some(at));
        }
        edge.ticket
    }

    /// Closes the latest hold that `is_it`, if there is one.
    #[inline(always)]
    pub(super) fn close_latest(
        &self,
        is_it: impl Fn(&Hold) -> bool,
        edge: &mut Edge<'_>,
    ) -> Option<()> {
        let hold = self.holds.on_top(is_it)?;
        let key = hold.key();
        self.close(self.get(key.profile())?, hold, key.kind(), edge);
        Some(())
    }

    /// The profile of the latest open timer of this enum, or else the enum's default profile.
    #[inline(always)]
    pub fn ambient(&self, kinds: &KindTable) -> Option<usize> {
        let mut open = self.holds.open().iter().rev().map(|hold| hold.key().profile());
        open.find(|&index| {
            self.get(index).is_some_and(|profile| std::ptr::eq(profile.kinds, kinds))
        })
        .or_else(|| self.default_profile(kinds))
    }

    #[inline(always)]
    fn open(&self, profile: &ProfileSheet, slot: &Hold, kind: usize, edge: &mut Edge<'_>) {
        self.holds.push();
        self.hold_total(profile, edge.now);
        let latest = self.charge(profile, edge.now);
        self.hold_kind(profile, slot, kind, latest, edge);
    }

    #[inline(always)]
    fn close(&self, profile: &ProfileSheet, hold: &Hold, kind: usize, edge: &mut Edge<'_>) {
        self.holds.pop();
        let latest = self.charge(profile, edge.now);
        self.set_latest(profile, hold.uncovers(latest));
        self.release_kind(profile, hold, kind, edge);
        self.release_total(profile, edge.now);
    }

    /// Closes one kind and opens another. TOTAL runs through, unless this is its own lap.
    #[inline(always)]
    fn hand_over(
        &self,
        profile: &ProfileSheet,
        hold: &Hold,
        from: usize,
        to: usize,
        edge: &mut Edge<'_>,
    ) {
        if from == to && from >= profile.sheet.kinds.len() {
            self.lap_total(profile, edge.now);
        }
        let latest = hold.uncovers(self.charge(profile, edge.now));
        self.release_kind(profile, hold, from, edge);
        self.hold_kind(profile, hold, to, latest, edge);
    }

    /// Hands out self time, and returns the kinds that got it.
    #[inline(always)]
    fn charge(&self, profile: &ProfileSheet, now: Ticks) -> KindPair {
        KindPair { own: profile.sheet.charge(now), global: self.global.charge(now) }
    }

    #[inline(always)]
    fn set_latest(&self, profile: &ProfileSheet, latest: KindPair) {
        profile.sheet.latest.set(latest.own);
        self.global.latest.set(latest.global);
    }

    #[inline(always)]
    fn hold_total(&self, profile: &ProfileSheet, now: Ticks) {
        if profile.sheet.total.hold(now) && profile.is_global {
            self.global.total.hold(now);
        }
    }

    #[inline(always)]
    fn release_total(&self, profile: &ProfileSheet, now: Ticks) {
        if profile.sheet.total.release(now) && profile.is_global {
            self.global.total.release_global(now);
        }
    }

    #[cold]
    fn lap_total(&self, profile: &ProfileSheet, now: Ticks) {
        self.release_total(profile, now);
        self.hold_total(profile, now);
    }

    #[inline(always)]
    fn hold_kind(
        &self,
        profile: &ProfileSheet,
        slot: &Hold,
        kind: usize,
        mut latest: KindPair,
        edge: &mut Edge<'_>,
    ) {
        let mut below = KindPair { own: UNLINKED, global: UNLINKED };
        if let Some(timer) = profile.sheet.kinds.get(kind) {
            let global_index = timer.global;
            timer.hold(edge.now);
            below.own = replace(&mut latest.own, kind as u64);
            if let Some(global) = self.global.kinds.get(global_index) {
                global.hold(edge.now);
                below.global = replace(&mut latest.global, global_index as u64);
            }
        }
        slot.set_below(below);
        self.set_latest(profile, latest);
        edge.opened(None, &profile.sheet.timer(kind).label, || profile.identity.label(kind));
    }

    #[inline(always)]
    fn release_kind(&self, profile: &ProfileSheet, hold: &Hold, kind: usize, edge: &mut Edge<'_>) {
        if let Some(timer) = profile.sheet.kinds.get(kind) {
            timer.release(edge.now);
            if let Some(global) = self.global.kinds.get(timer.global) {
                global.release_global(edge.now);
            }
        }
        edge.closed(&hold.ticket);
    }

    /// TOTAL may run already, as long as `start` did not start it.
    #[inline(always)]
    fn may_start(&self, profile: &ProfileSheet, index: usize, kind: usize) -> bool {
        match profile.sheet.kinds.get(kind) {
            Some(timer) => !timer.is_running(),
            None => !(profile.sheet.total.is_running() && self.is_started(index, kind)),
        }
    }

    #[cold]
    pub fn is_started(&self, index: usize, kind: usize) -> bool {
        self.holds.open().iter().rev().any(|hold| hold.key() == Key::started(index, kind))
    }

    #[cold]
    pub fn can_stop(&self, index: usize, kind: usize) -> bool {
        self.get(index).is_some_and(|profile| profile.may_stop(kind))
            && self.is_started(index, kind)
    }

    /// Where the timer was started, if that is why it cannot be started.
    #[cold]
    pub fn obstacle_to_start(&self, index: usize, kind: usize) -> Option<Caller> {
        let profile = self.get(index).filter(|profile| !self.may_start(profile, index, kind))?;
        let is_total = kind >= profile.sheet.kinds.len();
        let holds_it = |key: Key| {
            key == Key::started(index, kind) || (!is_total && key == Key::scoped(index, kind))
        };
        self.holds.open().iter().find(|hold| holds_it(hold.key()))?.caller.0.get()
    }
}

impl ProfileSheet {
    /// TOTAL may not stop while another kind runs.
    #[inline(always)]
    fn may_stop(&self, kind: usize) -> bool {
        kind < self.sheet.kinds.len() || self.sheet.latest.index() == NO_KIND
    }
}
