//! Timing a kind until a guard is dropped.

use std::marker::PhantomData;
use std::panic::Location;

use super::changes;
use crate::account::OpenTimerId;
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::sys::enable::{Live, NotSend};
use crate::sys::reentry::FastPath;

/// Times a kind until it is dropped, also by `?` or a panic.
///
/// It borrows nothing, so `&mut self` methods of the solver that owns the profile can be called
/// while it lives. It is not `Send`:
///
/// ```compile_fail,E0277
/// let scope = timeprofile::scope(timeprofile::Kind::Compute);
/// std::thread::spawn(move || drop(scope));
/// ```
#[derive(Debug)]
#[must_use = "the timer stops when this is dropped: bind it with `let _scope = …`"]
pub struct Scope<K: Kinds = ProfileKind> {
    timer_id: Live<OpenTimerId>,
    kinds: PhantomData<K>,
    thread: NotSend,
}

/// Times `kind` in the caller's profile, for code that has none at hand.
///
/// That is the profile of this thread's latest open timer of the same enum, or else a profile
/// named `default`.
///
/// ```
/// use timeprofile::{Kind, TimeProfile};
///
/// fn exchange_halos() {
///     let _comms = timeprofile::scope(Kind::Comms);
/// }
///
/// let tp = TimeProfile::new("cg");
/// let _compute = tp.scope(Kind::Compute);
/// exchange_halos(); // counts as Comms of "cg"
/// ```
#[inline]
#[track_caller]
pub fn scope<K: Kinds>(kind: K) -> Scope<K> {
    let at = Location::caller();
    Scope::new(|| changes::ambient_scope(FastPath::of_this_thread(), K::table(), kind.index(), at))
}

impl<K: Kinds> Scope<K> {
    #[inline(always)]
    pub(super) fn new(open: impl FnOnce() -> OpenTimerId) -> Self {
        Self { timer_id: Live::new(open), kinds: PhantomData, thread: PhantomData }
    }

    /// Stops the kind that this guard times and starts `to`, on one reading of the clock.
    #[inline]
    #[track_caller]
    pub fn switch(&mut self, to: K) {
        if let Some(timer_id) = self.timer_id.get_mut() {
            let fast_path = FastPath::of_this_thread();
            match changes::switch(fast_path, *timer_id, to.index(), Location::caller()) {
                OpenTimerId::NONE => {}
                switched => *timer_id = switched,
            }
        }
    }
}

impl<K: Kinds> Drop for Scope<K> {
    #[inline]
    fn drop(&mut self) {
        if let Some(&timer_id) = self.timer_id.get() {
            changes::close(FastPath::of_this_thread(), timer_id);
        }
    }
}
