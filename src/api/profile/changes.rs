//! One function for each verb, so that each has its own fast path with the verb as a constant.
//!
//! They are compiled here and not inlined, so a start in a solver's loop is one small call. The
//! caller reads the thread-local, which in an executable takes a single load.

use crate::account::{Action, Caller, KindTable, OpenTimerId, Verb};
use crate::sys::reentry::FastPath;
use crate::threads::operations::KindChange;
use crate::threads::record;

#[inline(never)]
pub fn start(fast_path: FastPath, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::new(Verb::Start, timer_id), Some(at.into())))
}

#[inline(never)]
pub fn close(fast_path: FastPath, timer_id: OpenTimerId) -> OpenTimerId {
    record(fast_path, move || KindChange::close(timer_id))
}

#[inline(never)]
pub fn scope(fast_path: FastPath, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::new(Verb::Scope, timer_id), Some(at.into())))
}

#[inline(never)]
pub fn ambient_scope(
    fast_path: FastPath,
    kinds: &'static KindTable,
    kind: usize,
    at: Caller,
) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::ambient(kinds, kind), Some(at.into())))
}

#[inline(never)]
pub fn switch(fast_path: FastPath, timer_id: OpenTimerId, to: usize, at: Caller) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::switch(timer_id, to), Some(at.into())))
}
