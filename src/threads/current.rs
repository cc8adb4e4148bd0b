//! The hot path from a call to this thread's account: no lock, no allocation and no shared write.
//!
//! Each function here gives nothing if anything is out of the ordinary. Its caller then goes
//! through [`super::owner`], which runs the same code of the account once it has seen to that.

use super::record::Record;
use crate::account::{Account, Action, Caller, Edge, KindTable, OpenTimerId, Starter, Verb};
use crate::sys::clock;
use crate::sys::reentry::Shortcut;

/// Runs `operation` on this thread's account.
#[inline(always)]
pub fn update<R>(shortcut: Shortcut, operation: impl FnOnce(&Account) -> Option<R>) -> Option<R> {
    // SAFETY: an open shortcut is to this thread's record, which the thread is not using.
    unsafe { (*shortcut.open()?.cast::<Record>()).account.update(operation) }
}

/// The same, at a reading of the clock.
#[inline(always)]
pub fn edge<R>(
    shortcut: Shortcut,
    operation: impl FnOnce(&Account, &mut Edge<'_>) -> Option<R>,
) -> Option<R> {
    update(
        shortcut,
        #[inline(always)]
        |account| {
            operation(
                account,
                &mut account.edge(account.time.advance(clock::read_counter())?, None),
            )
        },
    )
}

/// Gives [`OpenTimerId::NONE`] if it did nothing.
#[inline(always)]
fn follow(shortcut: Shortcut, action: Action, at: Option<Starter>) -> OpenTimerId {
    let followed = edge(
        shortcut,
        #[inline(always)]
        |account, edge| account.profiles.follow(action, at, edge),
    );
    // As the last call, it costs the usual case no registers.
    followed.unwrap_or_else(|| follow_with_total(shortcut, action, at))
}

#[cold]
#[inline(never)]
pub fn follow_with_total(shortcut: Shortcut, action: Action, at: Option<Starter>) -> OpenTimerId {
    edge(shortcut, |account, edge| account.profiles.follow_with_total(action, at, edge))
        .unwrap_or(OpenTimerId::NONE)
}

// One copy for each verb, compiled here, so that a start in a solver's loop is one small call.

#[inline(never)]
pub fn start(shortcut: Shortcut, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    follow(shortcut, Action::new(Verb::Start, timer_id), Some(at.into()))
}

#[inline(never)]
pub fn close(shortcut: Shortcut, timer_id: OpenTimerId) -> OpenTimerId {
    follow(shortcut, Action::new(Verb::Close, timer_id), None)
}

#[inline(never)]
pub fn scope(shortcut: Shortcut, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    follow(shortcut, Action::new(Verb::Scope, timer_id), Some(at.into()))
}

#[inline(never)]
pub fn ambient(
    shortcut: Shortcut,
    kinds: &'static KindTable,
    kind: usize,
    at: Caller,
) -> OpenTimerId {
    follow(shortcut, Action::ambient(kinds, kind), Some(at.into()))
}

#[inline(never)]
pub fn switch(shortcut: Shortcut, timer_id: OpenTimerId, to: usize, at: Caller) -> OpenTimerId {
    follow(shortcut, Action::switch(timer_id, to), Some(at.into()))
}
