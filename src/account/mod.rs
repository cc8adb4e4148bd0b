//! One thread's **account**: all that it has timed, in ticks. It is given readings of the clock,
//! and knows nothing of other threads.
//!
//! Its methods are of two sorts. What runs at every start and stop takes `&self` and writes only
//! [`cells`], so that another thread may copy the account meanwhile. If such a method lacks
//! anything it gives `None`, having changed nothing. Its twin, whose name begins with `learn`,
//! takes `&mut self`, may allocate, and runs with readers locked out.

mod accumulator;
mod buckets;
mod cells;
mod kinds;
pub mod label;
mod regions;
mod site;
mod time;
mod transitions;

use std::cell::Cell;

pub use accumulator::{Accumulator, Intervals};
use cells::{OwnerOnly, RelaxedU64};
pub use kinds::{
    Action, Context, KindTable, KindTimer, Labels, OpenTimerId, ProfileInfo, Profiles, Refusal,
    Verb,
};
pub use regions::{BEGUN, CallTree, Name, NewRegion, Path, Position, Snapshot};
pub use site::{CallSite, Caller, Site, Skipped, Source};
use time::Time;

use crate::account::label::Label;
use crate::report::{Count, Measurements};
use crate::sys::clock::Ticks;

/// Tells an open **range**, which is a region or a kind, from all others on its thread. A region
/// that opens later has a greater id. Its low bits are flags.
pub type RangeId = u64;

/// The id in a guard that has nothing to close.
pub const NO_RANGE: RangeId = 0;

/// Stands for the number of the turn while no loop runs.
pub const NO_TURN: u64 = u64::MAX;

type LabelCache = OwnerOnly<Cell<Option<&'static Label>>>;

/// Hears of every range as it opens and closes, in any order.
pub trait Listener {
    fn opened(&mut self, range_id: RangeId, label: &'static Label, turn: Option<u64>, now: Ticks);
    fn closed(&mut self, range_id: RangeId, now: Ticks);
}

/// An **edge** is one start, stop or switch. This is its reading of the clock, and what else it
/// needs.
pub struct Edge<'a> {
    pub now: Ticks,
    /// The turn of the outermost loop.
    turn: &'a RelaxedU64,
    listener: Option<&'a mut (dyn Listener + 'static)>,
    /// False on the fast path, where it is a constant, so that the code for rare cases folds away.
    pub is_slow: bool,
}

impl Edge<'_> {
    pub fn unheard(now: Ticks) -> Self {
        static OUTSIDE_LOOPS: RelaxedU64 = RelaxedU64::new(NO_TURN);
        Self { now, turn: &OUTSIDE_LOOPS, listener: None, is_slow: true }
    }

    #[inline(always)]
    fn opened(
        &mut self,
        range_id: RangeId,
        turn: Option<u64>,
        cache: &LabelCache,
        make: impl FnOnce() -> &'static Label,
    ) {
        if let Some(listener) = &mut self.listener {
            let label = cache.0.get().unwrap_or_else(make);
            cache.0.set(Some(label));
            listener.opened(range_id, label, turn, self.now);
        }
    }

    #[inline(always)]
    fn closed(&mut self, range_id: RangeId) {
        if let Some(listener) = &mut self.listener {
            listener.closed(range_id, self.now);
        }
    }
}

/// A change that another thread asked for, and that this one makes at its next call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Reset,
    ResetProfile(usize),
    DropProfile(usize),
}

/// The fields that every edge touches come first, so that they share cache lines.
#[derive(Debug)]
#[repr(C)]
pub struct Account {
    pub time: Time,
    pub profiles: Profiles,
    pub regions: CallTree,
    was_interrupted: bool,
}

impl Account {
    pub fn new(reading: Ticks) -> Self {
        let (profiles, regions) = Default::default();
        Self { time: Time::new(reading), profiles, regions, was_interrupted: false }
    }

    #[inline(always)]
    pub fn fast_edge(&self, now: Ticks) -> Edge<'_> {
        Edge { now, turn: &self.regions.turn, listener: None, is_slow: false }
    }

    #[inline(always)]
    pub fn slow_edge<'a>(
        &'a self,
        now: Ticks,
        listener: Option<&'a mut (dyn Listener + 'static)>,
    ) -> Edge<'a> {
        Edge { now, turn: &self.regions.turn, listener, is_slow: true }
    }

    /// Runs an edge that needs the account mutably.
    pub fn with_edge<R>(
        &mut self,
        now: Ticks,
        listener: Option<&mut (dyn Listener + 'static)>,
        act: impl FnOnce(&mut Self, &mut Edge<'_>) -> R,
    ) -> R {
        let turn = &self.regions.turn.clone();
        act(self, &mut Edge { now, turn, listener, is_slow: true })
    }

    /// Makes a change as of the `reading` at which it was asked for.
    pub fn apply(
        &mut self,
        change: Change,
        reading: Ticks,
        listener: Option<&mut (dyn Listener + 'static)>,
    ) {
        let now = self.time.advance_to_past(reading);
        match change {
            Change::Reset => {
                self.profiles.reset(now);
                self.regions = self.regions.after_reset(now);
                self.time.jumps.set(0);
            }
            Change::ResetProfile(profile) => self.profiles.reset_one(profile, now),
            Change::DropProfile(profile) => {
                self.with_edge(now, listener, |account, edge| {
                    account.profiles.abandon(profile, edge)
                });
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.regions.is_idle() && self.profiles.is_idle()
    }

    pub fn stop_everything(&mut self, now: Ticks) {
        self.with_edge(now, None, |account, edge| {
            account.regions.close_all(edge);
            account.profiles.close_all(edge);
        });
    }

    /// Repairs a copy that was taken in the middle of an edge. That one call may still be off.
    pub fn mend(&mut self) {
        self.profiles.mend(&self.time);
        self.was_interrupted = true;
    }

    /// A copy that is cheap however many regions there are.
    pub fn without_regions(&self) -> Self {
        let (time, profiles) = (self.time.clone(), self.profiles.clone());
        Self { time, profiles, regions: CallTree::default(), was_interrupted: false }
    }

    pub fn measurements(&self, now: Ticks) -> Measurements {
        let mut measurements = Measurements {
            profiles: self.profiles.tree(now),
            global: self.profiles.global_tree(now),
            regions: self.regions.tree(now),
            erased: self.profiles.erased.clone(),
            ..Measurements::default()
        };
        if self.was_interrupted {
            measurements.trees_mut().into_iter().for_each(|tree| _ = tree.balance());
        }
        measurements.counts[Count::UntimedScopes] = self.profiles.untimed_scopes;
        measurements.counts[Count::UntimedRegions] = self.regions.untimed_calls;
        measurements.counts[Count::RegionsClosedEarly] = self.regions.closed_early;
        measurements.counts[Count::ClockJumps] = self.time.jumps.get();
        measurements.counts[Count::InterruptedThreads] = self.was_interrupted.into();
        measurements
    }
}

/// Marks a branch as rare. `hint::cold_path` is newer than the oldest Rust that is supported.
#[cold]
#[inline(always)]
fn unlikely() {}
