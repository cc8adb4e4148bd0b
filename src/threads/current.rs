//! The hot path from a call to this thread's account: no lock, no allocation and no shared write.
//!
//! Each function here gives nothing if anything is out of the ordinary. Its caller then goes
//! through [`super::owner`], which runs the same code of the account once it has seen to that.

use super::record::Record;
use crate::account::{Account, Action, CallSite, Caller, Edge, KindTable, OpenTimerId, Verb};
use crate::sys::clock;
use crate::sys::reentry::FastPath;

/// Runs `operation` on this thread's account.
#[inline(always)]
pub fn update<R>(fast_path: FastPath, operation: impl FnOnce(&Account) -> Option<R>) -> Option<R> {
    // SAFETY: an open shortcut is to this thread's record, which the thread is not using.
    unsafe { (*fast_path.open()?.cast::<Record>()).account.update(operation) }
}

/// The same, at a reading of the clock.
#[inline(always)]
pub fn edge<R>(
    fast_path: FastPath,
    operation: impl FnOnce(&Account, &mut Edge<'_>) -> Option<R>,
) -> Option<R> {
    update(
        fast_path,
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
fn follow(fast_path: FastPath, action: Action, at: Option<CallSite>) -> OpenTimerId {
    let followed = edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.profiles.follow(action, at, edge),
    );
    // As the last call, it costs the usual case no registers.
    followed.unwrap_or_else(|| follow_with_total(fast_path, action, at))
}

#[cold]
#[inline(never)]
pub fn follow_with_total(fast_path: FastPath, action: Action, at: Option<CallSite>) -> OpenTimerId {
    edge(fast_path, |account, edge| account.profiles.follow_with_total(action, at, edge))
        .unwrap_or(OpenTimerId::NONE)
}

// One copy for each verb, compiled here, so that a start in a solver's loop is one small call.

#[inline(never)]
pub fn start(fast_path: FastPath, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    follow(fast_path, Action::new(Verb::Start, timer_id), Some(at.into()))
}

#[inline(never)]
pub fn close(fast_path: FastPath, timer_id: OpenTimerId) -> OpenTimerId {
    follow(fast_path, Action::new(Verb::Close, timer_id), None)
}

#[inline(never)]
pub fn scope(fast_path: FastPath, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    follow(fast_path, Action::new(Verb::Scope, timer_id), Some(at.into()))
}

#[inline(never)]
pub fn ambient(
    fast_path: FastPath,
    kinds: &'static KindTable,
    kind: usize,
    at: Caller,
) -> OpenTimerId {
    follow(fast_path, Action::ambient(kinds, kind), Some(at.into()))
}

#[inline(never)]
pub fn switch(fast_path: FastPath, timer_id: OpenTimerId, to: usize, at: Caller) -> OpenTimerId {
    follow(fast_path, Action::switch(timer_id, to), Some(at.into()))
}
