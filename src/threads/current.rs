//! The hot path from a call to this thread's account: no lock, no allocation and no shared write.
//!
//! Each function here gives nothing if anything is out of the ordinary. Its caller then goes
//! through [`super::owner`], which runs the same code of the account once it has seen to that.

use super::record::Record;
use crate::account::{Account, Action, Caller, Edge, Hold, KindTable, Ticket};
use crate::sys::clock;
use crate::sys::reentry::Door;

/// Runs `operation` on this thread's account, with a ticket greater than any before.
#[inline(always)]
pub fn update<R>(door: &Door, operation: impl FnOnce(&Account, Ticket) -> Option<R>) -> Option<R> {
    door.by_shortcut(
        #[inline(always)]
        |record| {
            // SAFETY: the shortcut is to this thread's record, and goes before its owner does.
            let account = &unsafe { &*record.cast::<Record>() }.account;
            // SAFETY: this is the record's thread, and the door lets it in only once.
            (!account.needs_attention()).then(
                #[inline(always)]
                || unsafe { account.update(operation) },
            )?
        },
    )
}

/// The same, at a reading of the clock.
#[inline(always)]
pub fn edge<R>(
    door: &Door,
    operation: impl FnOnce(&Account, &mut Edge<'_>) -> Option<R>,
) -> Option<R> {
    update(
        door,
        #[inline(always)]
        |account, ticket| {
            let now = account.time.advance(clock::read_counter())?;
            operation(account, &mut Edge { now, ticket, listener: None })
        },
    )
}

#[inline(always)]
fn follow(door: &Door, action: Action, at: Option<Caller>) -> Option<Hold> {
    edge(
        door,
        #[inline(always)]
        |account, edge| account.profiles.follow(action, at, edge),
    )
}

// One copy for each verb, compiled here, so that a start in a solver's loop is one small call.

#[inline(never)]
pub fn start(door: &Door, hold: Hold, at: Caller) -> bool {
    follow(door, Action::Start(hold), Some(at)).is_some()
}

#[inline(never)]
pub fn close(door: &Door, hold: Hold) -> bool {
    follow(door, Action::Close(hold), None).is_some()
}

#[inline(never)]
pub fn scope(door: &Door, hold: Hold, at: Caller) -> Hold {
    follow(door, Action::Scope(hold), Some(at)).unwrap_or(Hold::NONE)
}

#[inline(never)]
pub fn ambient(door: &Door, kinds: &'static KindTable, kind: usize, at: Caller) -> Hold {
    follow(door, Action::Ambient(kinds, kind), Some(at)).unwrap_or(Hold::NONE)
}

#[inline(never)]
pub fn switch(door: &Door, hold: Hold, to: usize, at: Caller) -> Hold {
    follow(door, Action::Switch(hold, to), Some(at)).unwrap_or(Hold::NONE)
}
