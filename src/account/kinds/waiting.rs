//! Sharing out a thread's waiting among its kinds.
//!
//! Waiting is booked to the state in which it happened. It belongs to whichever timers earned self
//! time in that state: one in each open profile, and one global timer.

use hashbrown::HashMap;

use super::Profiles;
use super::open_timers::EntryType;
use crate::account::waiting::MAY_WAIT;
use crate::sys::clock::Ticks;

/// A timer that earns self time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Earner {
    Kind { profile: usize, kind: usize },
    Global(usize),
}

impl Profiles {
    #[inline(always)]
    pub fn state_as_owner(&self) -> u32 {
        self.state.get_as_owner()
    }

    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        self.state.get() & MAY_WAIT != 0
    }

    #[inline(always)]
    pub fn book_waiting(&self, stretch: Ticks) {
        self.lists.book_waiting(self.state(), stretch);
    }

    /// Calls `add` with the waiting that the states hold, and that which is `unbooked`.
    pub(super) fn share_out_waiting(&self, unbooked: Ticks, add: &mut dyn FnMut(Earner, Ticks)) {
        let mut latest_kinds = HashMap::new();
        let all = self.lists.waiting().chain([(self.state(), unbooked)]);
        for (state, waiting) in all.filter(|&(_, waiting)| waiting > 0) {
            let mut is_global = false;
            for open in self.lists.timers(state).filter(|it| it.entry_type == EntryType::Timer) {
                let (kind, is_total) = (open.timer_id.kind(), open.is_total);
                // TOTAL earns self time only if none of its kinds runs.
                let latest =
                    latest_kinds.entry(open.timer_id.profile()).or_insert((kind, is_total));
                *latest = if latest.1 { (kind, is_total) } else { *latest };
                is_global |= open.is_in_global_total;
            }
            for (profile, (kind, _)) in latest_kinds.drain() {
                add(Earner::Kind { profile, kind }, waiting);
            }
            if is_global {
                add(Earner::Global(self.latest_global(state) as usize), waiting);
            }
        }
    }

    /// Moves the waiting from the states to the timers, before a state or a profile is forgotten.
    pub fn fold_waiting(&mut self) {
        let mut shares = Vec::new();
        self.share_out_waiting(0, &mut |earner, waiting| shares.push((earner, waiting)));
        for (earner, waiting) in shares {
            match earner {
                Earner::Global(global) => self.globals[global].waiting += waiting,
                Earner::Kind { profile, kind } => {
                    let timers = self.get_mut(profile).map(|profile| &mut profile.timers);
                    timers.into_iter().for_each(|timers| timers[kind].waiting += waiting);
                }
            }
        }
        self.lists.clear_waiting();
    }
}
