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
mod waiting;

use std::cell::Cell;

pub use accumulator::{Accumulator, Intervals};
use cells::{OwnerOnly, RelaxedU64};
pub use kinds::{
    Action, Context, KindTable, KindTimer, Labels, OpenTimerId, ProfileInfo, Profiles, Refusal,
    Verb,
};
pub use regions::{BEGUN, CallTree, Name, NewRegion, Path, Position, Snapshot, WAITS, WrongEnd};
pub use site::{CallSite, Caller, Site, Skipped, Source};
use time::Jumps;

use crate::account::label::Label;
use crate::report::coverage::LONG_NANOS;
use crate::report::{Count, Measurements, ThreadActivity};
use crate::sys::clock::{self, TickLength, Ticks};
use crate::sys::hint::{detour, in_one_register, unlikely};
use crate::sys::host::undisturbed;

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

/// An interval for the coverage of wall time, which all threads share.
#[derive(Clone, Copy, Debug)]
pub struct LongInterval {
    pub key: u64,
    pub start: Ticks,
    pub end: Ticks,
}

/// Those who hear of an edge on the slow path.
#[derive(Default)]
pub struct Audience<'a> {
    pub listener: Option<&'a mut (dyn Listener + 'static)>,
    pub long_intervals: Option<&'a mut Vec<LongInterval>>,
}

/// An **edge** is one start, stop or switch. This is its reading of the clock, and what else it
/// needs.
pub struct Edge<'a> {
    pub now: Ticks,
    /// A reference, so that the fast path needs no register for it.
    tick: &'a TickLength,
    /// The turn of the outermost loop.
    turn: &'a RelaxedU64,
    listener: Option<&'a mut (dyn Listener + 'static)>,
    /// Where the long intervals that it ends are listed, if anywhere.
    long_intervals: Option<&'a mut Vec<LongInterval>>,
    /// False on the fast path, where it is a constant, so that the code for rare cases folds away.
    pub is_slow: bool,
}

impl<'a> Edge<'a> {
    pub fn unheard(now: Ticks, tick: &'a TickLength) -> Self {
        static OUTSIDE_LOOPS: RelaxedU64 = RelaxedU64::new(NO_TURN);
        Self {
            now,
            tick,
            turn: &OUTSIDE_LOOPS,
            listener: None,
            long_intervals: None,
            is_slow: true,
        }
    }

    /// Whether an interval counts towards the coverage of wall time, which takes the slow path.
    #[inline(always)]
    fn is_long(&self, interval: Ticks) -> bool {
        self.tick.long_nanos(interval) >= LONG_NANOS
    }

    /// A copy for a call that is not inlined. If the edge itself were passed on, the compiler would
    /// keep it in memory, and forget that it is a fast one.
    #[inline(always)]
    fn for_long_intervals(&mut self) -> Edge<'_> {
        let long_intervals = self.long_intervals.as_deref_mut();
        Edge { listener: None, long_intervals, ..*self }
    }

    /// Notes that an interval of this length ends now, in the rows with these keys.
    fn note_long(&mut self, keys: &[u64], length: Ticks) {
        let (start, end) = (self.now.saturating_sub(length), self.now);
        let noted = keys.iter().map(|&key| LongInterval { key, start, end });
        self.long_intervals.iter_mut().for_each(|list| list.extend(noted.clone()));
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
            let label = cache.0.get().unwrap_or_else(|| {
                unlikely();
                let label = undisturbed(make);
                cache.0.set(Some(label));
                label
            });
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

/// After a program's kernel, each cache line that an edge touches is a miss. So the order of the fields
/// matters. The record's first line has eight bytes of its lock, and then all that an edge of a kind
/// reads. A region also reads the first line of `regions`.
#[derive(Debug)]
#[repr(C)]
pub struct Account {
    /// The time of the latest edge.
    latest: RelaxedU64,

    pub tick: TickLength,
    pub profiles: Profiles,
    to_next_line: [u8; (24 + size_of::<Profiles>()).wrapping_neg() % 64],
    pub regions: CallTree,
    jumps: Jumps,
    born: Ticks,
    was_interrupted: bool,
}

impl Account {
    pub fn new(reading: Ticks) -> Self {
        Self::of_profiles(Profiles::default(), reading)
    }

    fn of_profiles(profiles: Profiles, reading: Ticks) -> Self {
        Self {
            latest: RelaxedU64::new(reading),

            tick: clock::tick_length(),
            profiles,
            to_next_line: std::array::from_fn(|_| 0),
            regions: CallTree::default(),
            jumps: Jumps::default(),
            born: reading,
            was_interrupted: false,
        }
    }

    #[inline(always)]
    pub fn fast_edge<'a>(
        &'a self,
        reading: Ticks,
        listener: Option<&'a mut (dyn Listener + 'static)>,
    ) -> Option<Edge<'a>> {
        // The slow path deals with a clock that has gone back.
        (reading >= self.latest.get_as_owner()).then_some(())?;
        let (now, turn) = (self.advance_to(reading), &self.regions.turn);
        Some(Edge { now, tick: &self.tick, turn, listener, long_intervals: None, is_slow: false })
    }

    #[inline(always)]
    pub fn slow_edge<'a>(&'a self, reading: Ticks, audience: Audience<'a>) -> Edge<'a> {
        let (now, turn) = (self.advance_to(self.present(reading)), &self.regions.turn);
        Edge {
            tick: &self.tick,
            now,
            turn,
            listener: audience.listener,
            long_intervals: audience.long_intervals,
            is_slow: true,
        }
    }

    /// Runs an edge that needs the account mutably.
    pub fn with_edge<R>(
        &mut self,
        now: Ticks,
        Audience { listener, long_intervals }: Audience<'_>,
        act: impl FnOnce(&mut Self, &mut Edge<'_>) -> R,
    ) -> R {
        let (now, turn) = (self.advance_to(now), &self.regions.turn.clone());
        let tick = &{ self.tick };
        let result =
            act(self, &mut Edge { now, tick, turn, listener, long_intervals, is_slow: true });
        self.profiles.wait_flag.set(self.regions.wait_flag());
        result
    }

    /// Makes a change as of the `reading` at which it was asked for.
    pub fn apply(
        &mut self,
        change: Change,
        reading: Ticks,
        listener: Option<&mut (dyn Listener + 'static)>,
    ) {
        let now = self.advance_to(self.time_at(reading));
        match change {
            Change::Reset => {
                self.profiles.reset(now);
                self.regions = self.regions.after_reset(now);
                self.jumps.count.set(0);
            }
            Change::ResetProfile(profile) => self.profiles.reset_one(profile, now),
            Change::DropProfile(profile) => {
                self.with_edge(
                    now,
                    Audience { listener, long_intervals: None },
                    |account, edge| account.profiles.abandon(profile, edge),
                );
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.regions.is_idle() && self.profiles.is_idle()
    }

    pub fn stop_everything(&mut self, now: Ticks) {
        self.with_edge(now, Audience::default(), |account, edge| {
            account.regions.close_all(edge);
            account.profiles.close_all(edge);
        });
    }

    /// Repairs a copy that was taken in the middle of an edge. That one call may still be off.
    pub fn mend(&mut self) {
        self.profiles.mend(self.born, self.latest());
        self.was_interrupted = true;
    }

    /// A copy that is cheap however many regions there are.
    pub fn without_regions(&self) -> Self {
        let copy = Self::of_profiles(self.profiles.clone(), self.latest());
        Self { jumps: self.jumps.clone(), born: self.born, ..copy }
    }

    /// Turns a copy into rows. The waiting since its last edge is booked first.
    pub fn into_measurements(mut self, now: Ticks) -> Measurements {
        self.advance_to(now);
        self.profiles.fold_waiting();
        let waiting = clock::nanos(self.regions.waiting.get());
        let mut measurements = Measurements {
            threads: vec![ThreadActivity { waiting, ..ThreadActivity::default() }],
            profiles: self.profiles.tree(now),
            global: self.profiles.global_tree(now, 0),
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
        measurements.counts[Count::ClockJumps] = self.jumps.count.get();
        measurements.counts[Count::InterruptedThreads] = self.was_interrupted.into();
        measurements
    }
}
