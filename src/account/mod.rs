//! The accounting of one thread. It takes ticks as arguments, and knows nothing of other threads.
//!
//! What runs on every start and stop takes `&self` and writes only [`word`]s, so that another
//! thread may copy the ledger meanwhile. Whatever allocates takes `&mut self`.

mod accumulator;
mod call_tree;
mod open_timers;
mod profile_sums;
mod profiles;
mod site;
mod states;
mod word;

use std::cell::Cell;

pub use accumulator::Accumulator;
pub use call_tree::{BEGUN, CallTree};
pub use profile_sums::KindTimer;
pub use profiles::{Identity, Profiles};
pub use site::{Origin, Site};
use word::{Private, Word};

use crate::report::{Count, Figures};
use crate::sys::clock::Ticks;
use crate::tools::label::Label;

/// Tells one opening of a timer or region from all others on its thread. Later ones are greater.
pub type Ticket = u64;

/// The ticket of a guard that has nothing to close.
pub const NO_TICKET: Ticket = 0;

type LabelCache = Private<Cell<Option<&'static Label>>>;

/// Hears of every range as it opens and closes, in any order.
pub trait Listener {
    fn opened(&mut self, ticket: Ticket, label: &'static Label, turn: Option<u64>, now: Ticks);
    fn closed(&mut self, ticket: Ticket, now: Ticks);
}

/// One reading of the clock, and what goes with it.
pub struct Edge<'a> {
    pub now: Ticks,
    /// For whatever opens at this edge.
    pub ticket: Ticket,
    pub listener: Option<&'a mut (dyn Listener + 'static)>,
}

impl Edge<'_> {
    #[inline(always)]
    fn opened(
        &mut self,
        turn: Option<u64>,
        cache: &LabelCache,
        make: impl FnOnce() -> &'static Label,
    ) {
        if let Some(listener) = &mut self.listener {
            let label = cache.0.get().unwrap_or_else(make);
            cache.0.set(Some(label));
            listener.opened(self.ticket, label, turn, self.now);
        }
    }

    #[inline(always)]
    fn closed(&mut self, ticket: &Word) {
        if let Some(listener) = &mut self.listener {
            listener.closed(ticket.get(), self.now);
        }
    }

    /// A copy to lend to a cold function, so that the hot path's own edge stays in registers.
    #[inline(always)]
    fn reborrow(&mut self) -> Edge<'_> {
        Edge { now: self.now, ticket: self.ticket, listener: self.listener.as_deref_mut() }
    }
}

/// A change that another thread asked for, and that this one makes at its next call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Reset,
    ResetProfile(usize),
    DropProfile(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    latest_reading: Word,
    pub profiles: Profiles,
    pub regions: CallTree,
}

impl Ledger {
    /// This thread's time at a reading of the clock: it never goes back.
    #[inline(always)]
    pub fn time_at(&self, reading: Ticks) -> Ticks {
        reading.max(self.latest_reading.get())
    }

    #[inline(always)]
    pub fn advance(&self, reading: Ticks) -> Ticks {
        let now = self.time_at(reading);
        self.latest_reading.set(now);
        now
    }

    /// Makes a change as of the `reading` at which it was asked for.
    pub fn apply(
        &mut self,
        change: Change,
        reading: Ticks,
        listener: Option<&mut (dyn Listener + 'static)>,
    ) {
        let now = self.advance(reading);
        match change {
            Change::Reset => {
                self.profiles.reset(now);
                self.regions.reset(now);
            }
            Change::ResetProfile(profile) => self.profiles.reset_one(profile, now),
            Change::DropProfile(profile) => {
                self.profiles.abandon(profile, &mut Edge { now, ticket: NO_TICKET, listener });
            }
        }
    }

    pub fn stop_everything(&self, now: Ticks) {
        let edge = &mut Edge { now, ticket: NO_TICKET, listener: None };
        self.regions.close_all(edge);
        while self.profiles.close_latest(|_| true, edge).is_some() {}
    }

    /// A copy that is cheap however many regions there are.
    pub fn without_regions(&self) -> Self {
        let (latest_reading, profiles) = (self.latest_reading.clone(), self.profiles.clone());
        Self { latest_reading, profiles, regions: CallTree::default() }
    }

    pub fn figures(&self, now: Ticks) -> Figures {
        let mut figures = Figures {
            profiles: self.profiles.tree(now),
            global: self.profiles.global_tree(now),
            regions: self.regions.tree(now),
            erased: profiles::of_one_thread(self.profiles.erased.clone()),
            ..Figures::default()
        };
        let has_timed = figures.trees().iter().any(|tree| !tree.rows().is_empty());
        figures.counts[Count::Threads] = has_timed.into();
        figures.counts[Count::RegionThreads] = (!figures.regions.rows().is_empty()).into();
        figures.counts[Count::UntimedScopes] = self.profiles.untimed_scopes.get();
        figures.counts[Count::UntimedRegions] = self.regions.untimed_calls.get();
        figures.counts[Count::RegionsClosedEarly] = self.regions.closed_early.get();
        figures
    }
}
