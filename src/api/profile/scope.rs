//! Timing a kind until a guard is dropped.

use std::marker::PhantomData;
use std::panic::Location;

use super::handle::{Handle, sync_at_edge};
use crate::account::{Action, CallSite, KindTable, OpenTimerId, Refusal, Verb};
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::sys::enable::{Live, NotSend};
use crate::sys::reentry::FastPath;
use crate::threads::{Owner, current, with_owner};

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
    let kind = kind.index();
    Scope::new(
        |fast_path| current::ambient(fast_path, K::table(), kind, at),
        || open_ambient(K::table(), kind, at.into()),
    )
}

impl<K: Kinds> Scope<K> {
    #[inline(always)]
    pub(super) fn new(
        hot: impl FnOnce(FastPath) -> OpenTimerId,
        slow: impl FnOnce() -> OpenTimerId,
    ) -> Self {
        Self { timer_id: Live::new(|| either(hot, slow)), kinds: PhantomData, thread: PhantomData }
    }

    /// Stops the kind that this guard times and starts `to`, on one reading of the clock.
    #[inline]
    #[track_caller]
    pub fn switch(&mut self, to: K) {
        if let Some(timer_id) = self.timer_id.get_mut() {
            let (from, to, at) = (*timer_id, to.index(), Location::caller());
            *timer_id = either(
                |fast_path| current::switch(fast_path, from, to, at),
                || switch(from, K::table(), to, at.into()),
            );
        }
    }
}

impl<K: Kinds> Drop for Scope<K> {
    #[inline]
    fn drop(&mut self) {
        if let Some(&timer_id) = self.timer_id.get()
            && current::close(FastPath::of_this_thread(), timer_id) == OpenTimerId::NONE
        {
            close(timer_id, K::table());
        }
    }
}

#[inline(always)]
fn either(
    hot: impl FnOnce(FastPath) -> OpenTimerId,
    slow: impl FnOnce() -> OpenTimerId,
) -> OpenTimerId {
    match hot(FastPath::of_this_thread()) {
        OpenTimerId::NONE => slow(),
        opened => opened,
    }
}

#[inline(never)]
pub fn open(profile: &Handle, started: OpenTimerId, at: CallSite) -> OpenTimerId {
    sync_at_edge(|| profile.info.kinds, started.kind(), started.kind());
    let open = |owner: &mut Owner| {
        let opened = owner.follow(Action::new(Verb::Scope, started), Some(at), Some(&profile.info));
        opened.unwrap_or_else(|_| leave_untimed(owner))
    };
    with_owner(open).unwrap_or(OpenTimerId::NONE)
}

#[inline(never)]
pub fn open_ambient(kinds: &'static KindTable, kind: usize, at: CallSite) -> OpenTimerId {
    sync_at_edge(|| kinds, kind, kind);
    let open = |owner: &mut Owner| loop {
        match owner.follow(Action::ambient(kinds, kind), Some(at), None) {
            Ok(opened) => return opened,
            Err(refusal) if matches!(*refusal, Refusal::NoProfile(_)) => owner.adopt_default(kinds),
            Err(_) => return leave_untimed(owner),
        }
    };
    with_owner(open).unwrap_or(OpenTimerId::NONE)
}

fn leave_untimed(owner: &mut Owner) -> OpenTimerId {
    owner.restructure(|account| account.profiles.untimed_scopes += 1);
    OpenTimerId::NONE
}

#[inline(never)]
pub fn close(timer_id: OpenTimerId, kinds: &KindTable) {
    if timer_id != OpenTimerId::NONE {
        sync_at_edge(|| kinds, timer_id.kind(), timer_id.kind());
        with_owner(|owner| owner.follow(Action::new(Verb::Close, timer_id), None, None));
    }
}

#[inline(never)]
pub fn switch(timer_id: OpenTimerId, kinds: &KindTable, to: usize, at: CallSite) -> OpenTimerId {
    if timer_id == OpenTimerId::NONE {
        return timer_id;
    }
    sync_at_edge(|| kinds, timer_id.kind(), to);
    let switched = with_owner(|owner| owner.follow(Action::switch(timer_id, to), Some(at), None));
    switched.and_then(Result::ok).unwrap_or(timer_id)
}
