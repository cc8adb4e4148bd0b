//! Starting and stopping kinds: the hot path.
//!
//! An operation that returns `None` needs a sheet or a vacant hold, and one that returns `false`
//! was misuse. Either way it has changed nothing.

use super::holds::{Hold, Key, UNLINKED};
use super::profiles::{ProfileSheet, Profiles};
use super::sheet::NO_KIND;
use super::{Edge, Ticket};
use crate::clock::Ticks;
use crate::error::Caller;
use crate::kinds::KindTable;
use crate::label::{Label, Subject};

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
        self.hold_total(profile, edge.now);
        self.open(profile, slot, Key::started(index, kind), at, edge);
        Some(true)
    }

    #[inline(always)]
    pub fn stop(&self, index: usize, kind: usize, edge: &mut Edge<'_>) -> bool {
        let Some((profile, hold, later)) = self.stoppable(index, kind) else { return false };
        self.close(profile, hold, later, edge);
        self.release_total(profile, edge.now);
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
        let Some((profile, hold, later)) = self.stoppable(index, from) else { return false };
        if from != to && !self.may_start(profile, index, to) {
            return false;
        }
        self.hand_over(profile, hold, later, Key::started(index, to), at, edge);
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
        self.hold_total(profile, edge.now);
        self.open(profile, slot, Key::scoped(index, kind), at, edge);
        Some(edge.ticket)
    }

    #[inline(always)]
    pub fn close_scope(&self, ticket: Ticket, edge: &mut Edge<'_>) {
        if let Some((profile, hold, later)) = self.find(|hold| hold.ticket.get() == ticket) {
            self.close(profile, hold, later, edge);
            self.release_total(profile, edge.now);
        }
    }

    #[inline(always)]
    pub fn switch_scope(
        &self,
        ticket: Ticket,
        to: usize,
        at: Caller,
        edge: &mut Edge<'_>,
    ) -> Ticket {
        if let Some((profile, hold, later)) = self.find(|hold| hold.ticket.get() == ticket) {
            self.hand_over(profile, hold, later, Key::scoped(hold.key().profile(), to), at, edge);
        }
        edge.ticket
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

    /// Stops every timer whose key `is_it`, latest first.
    pub(super) fn close_where(&self, is_it: impl Fn(Key) -> bool, edge: &mut Edge<'_>) {
        while let Some((profile, hold, later)) = self.find(|hold| is_it(hold.key())) {
            self.close(profile, hold, later, edge);
            self.release_total(profile, edge.now);
        }
    }

    #[inline(always)]
    fn find(&self, is_it: impl Fn(&Hold) -> bool) -> Option<(&ProfileSheet, &Hold, &[Hold])> {
        let (hold, later) = self.holds.find(is_it)?;
        Some((self.get(hold.key().profile())?, hold, later))
    }

    #[inline(always)]
    fn may_start(&self, profile: &ProfileSheet, index: usize, kind: usize) -> bool {
        match profile.sheet.kinds.get(kind) {
            Some(timer) => !timer.is_running(),
            None => !(profile.sheet.total.is_running() && self.is_started(index, kind)),
        }
    }

    #[inline(always)]
    fn stoppable(&self, index: usize, kind: usize) -> Option<(&ProfileSheet, &Hold, &[Hold])> {
        let profile = self.get(index)?;
        let (hold, later) = self.holds.find(|hold| hold.key() == Key::started(index, kind))?;
        let sheet = &profile.sheet;
        (kind < sheet.kinds.len() || sheet.latest.index() == NO_KIND)
            .then_some((profile, hold, later))
    }

    #[inline(always)]
    fn hold_total(&self, profile: &ProfileSheet, now: Ticks) {
        profile.sheet.total.hold(now);
        if profile.is_global {
            self.global.total.hold(now);
        }
    }

    #[inline(always)]
    fn release_total(&self, profile: &ProfileSheet, now: Ticks) {
        profile.sheet.total.release(now);
        if profile.is_global {
            self.global.total.release_global(now);
        }
    }

    #[inline(always)]
    fn open(&self, profile: &ProfileSheet, slot: &Hold, key: Key, at: Caller, edge: &mut Edge<'_>) {
        let (sheet, kind, now) = (&profile.sheet, key.kind(), edge.now);
        let (mut below, mut below_global) = (UNLINKED, UNLINKED);
        if let Some(timer) = sheet.kinds.get(kind) {
            sheet.charge(now);
            timer.hold(now);
            below = sheet.latest.replace(kind as u64);
            if let Some(global) = self.global.kinds.get(timer.global) {
                self.global.charge(now);
                global.hold(now);
                below_global = self.global.latest.replace(timer.global as u64);
            }
        }
        slot.fill(key, edge.ticket, Some(at));
        slot.below.set(below);
        slot.below_global.set(below_global);
        self.holds.push();
        edge.opened(edge.ticket, None, &sheet.timer(kind).label, || profile.label(kind));
    }

    /// Returns the slot that is left vacant.
    #[inline(always)]
    fn close<'a>(
        &self,
        profile: &ProfileSheet,
        hold: &'a Hold,
        later: &'a [Hold],
        edge: &mut Edge<'_>,
    ) -> &'a Hold {
        let (sheet, key, now) = (&profile.sheet, hold.key(), edge.now);
        edge.closed(hold.ticket.get());
        if let Some(timer) = sheet.kinds.get(key.kind()) {
            sheet.charge(now);
            timer.release(now);
            // What was below this hold is now below the next one up, or else is the latest.
            let is_next = |next: &&Hold| {
                next.key().profile() == key.profile() && next.below.get() != UNLINKED
            };
            let heir = later.iter().find(is_next).map_or(&sheet.latest, |next| &next.below);
            heir.set(hold.below.get());
            if let Some(global) = self.global.kinds.get(timer.global) {
                self.global.charge(now);
                global.release_global(now);
                let mut links = later.iter().map(|next| &next.below_global);
                let heir = links.find(|link| link.get() != UNLINKED).unwrap_or(&self.global.latest);
                heir.set(hold.below_global.get());
            }
        }
        self.holds.remove(hold, later)
    }

    /// Closes one hold and opens another. TOTAL runs through, unless it is TOTAL's own lap.
    #[inline(always)]
    fn hand_over(
        &self,
        profile: &ProfileSheet,
        hold: &Hold,
        later: &[Hold],
        to: Key,
        at: Caller,
        edge: &mut Edge<'_>,
    ) {
        let laps_total = to.kind() >= profile.sheet.kinds.len() && hold.key() == to;
        let slot = self.close(profile, hold, later, edge);
        if laps_total {
            self.release_total(profile, edge.now);
            self.hold_total(profile, edge.now);
        }
        self.open(profile, slot, to, at, edge);
    }

    #[cold]
    pub fn is_started(&self, index: usize, kind: usize) -> bool {
        self.holds.find(|hold| hold.key() == Key::started(index, kind)).is_some()
    }

    #[cold]
    pub fn can_stop(&self, index: usize, kind: usize) -> bool {
        self.stoppable(index, kind).is_some()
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
    #[cold]
    fn label(&self, kind: usize) -> &'static Label {
        let label = self.kinds.label(kind);
        Label::of(
            format!("{}.{label}", self.identity.name),
            Subject::Kind { index: kind as u32, label },
        )
    }
}
