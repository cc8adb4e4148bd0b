//! One function for each verb, so that each has its own fast path with the verb as a constant.
//!
//! The caller reads the thread-local, which in an executable takes a single load. In a release build
//! these are compiled in the caller's crate, since a call into another goes through a table, which is
//! one more cache line. In a debug build they are compiled here, where users can have them optimised.

use crate::account::{Action, Caller, KindTable, OpenTimerId, Verb};
use crate::sys::reentry::FastPath;
use crate::threads::operations::KindChange;
use crate::threads::record;

#[cfg_attr(debug_assertions, inline(never))]
#[cfg_attr(not(debug_assertions), inline)]
pub fn start(fast_path: FastPath, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::new(Verb::Start, timer_id), Some(at.into())))
}

#[cfg_attr(debug_assertions, inline(never))]
#[cfg_attr(not(debug_assertions), inline)]
pub fn close(fast_path: FastPath, timer_id: OpenTimerId) -> OpenTimerId {
    record(fast_path, move || KindChange::close(timer_id))
}

#[cfg_attr(debug_assertions, inline(never))]
#[cfg_attr(not(debug_assertions), inline)]
pub fn scope(fast_path: FastPath, timer_id: OpenTimerId, at: Caller) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::new(Verb::Scope, timer_id), Some(at.into())))
}

#[cfg_attr(debug_assertions, inline(never))]
#[cfg_attr(not(debug_assertions), inline)]
pub fn ambient_scope(
    fast_path: FastPath,
    kinds: &'static KindTable,
    kind: usize,
    at: Caller,
) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::ambient(kinds, kind), Some(at.into())))
}

#[cfg_attr(debug_assertions, inline(never))]
#[cfg_attr(not(debug_assertions), inline)]
pub fn switch(fast_path: FastPath, timer_id: OpenTimerId, to: usize, at: Caller) -> OpenTimerId {
    record(fast_path, move || KindChange(Action::switch(timer_id, to), Some(at.into())))
}
