//! Timing a kind until a guard is dropped.

use std::marker::PhantomData;
use std::panic::Location;

use super::handle::{Handle, sync_at_edge};
use crate::account::{Action, Hold, KindTable, Refusal, Starter, Verb};
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::sys::enable::{Live, NotSend};
use crate::sys::reentry::Shortcut;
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
    hold: Live<Hold>,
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
        |shortcut| current::ambient(shortcut, K::table(), kind, at),
        || open_ambient(K::table(), kind, at.into()),
    )
}

impl<K: Kinds> Scope<K> {
    #[inline(always)]
    pub(super) fn new(hot: impl FnOnce(Shortcut) -> Hold, slow: impl FnOnce() -> Hold) -> Self {
        Self { hold: Live::new(|| either(hot, slow)), kinds: PhantomData, thread: PhantomData }
    }

    /// Stops the kind that this guard times and starts `to`, on one reading of the clock.
    #[inline]
    #[track_caller]
    pub fn switch(&mut self, to: K) {
        if let Some(hold) = self.hold.get_mut() {
            let (from, to, at) = (*hold, to.index(), Location::caller());
            *hold = either(
                |shortcut| current::switch(shortcut, from, to, at),
                || switch(from, K::table(), to, at.into()),
            );
        }
    }
}

impl<K: Kinds> Drop for Scope<K> {
    #[inline]
    fn drop(&mut self) {
        if let Some(&hold) = self.hold.get()
            && current::close(Shortcut::of_this_thread(), hold) == Hold::NONE
        {
            close(hold, K::table());
        }
    }
}

#[inline(always)]
fn either(hot: impl FnOnce(Shortcut) -> Hold, slow: impl FnOnce() -> Hold) -> Hold {
    match hot(Shortcut::of_this_thread()) {
        Hold::NONE => slow(),
        opened => opened,
    }
}

#[inline(never)]
pub fn open(profile: &Handle, started: Hold, at: Starter) -> Hold {
    sync_at_edge(|| profile.identity.kinds, started.kind(), started.kind());
    let open = |owner: &mut Owner| {
        let opened =
            owner.follow(Action::new(Verb::Scope, started), Some(at), Some(&profile.identity));
        opened.unwrap_or_else(|_| leave_untimed(owner))
    };
    with_owner(open).unwrap_or(Hold::NONE)
}

#[inline(never)]
pub fn open_ambient(kinds: &'static KindTable, kind: usize, at: Starter) -> Hold {
    sync_at_edge(|| kinds, kind, kind);
    let open = |owner: &mut Owner| loop {
        match owner.follow(Action::ambient(kinds, kind), Some(at), None) {
            Ok(opened) => return opened,
            Err(refusal) if matches!(*refusal, Refusal::NoProfile(_)) => owner.adopt_default(kinds),
            Err(_) => return leave_untimed(owner),
        }
    };
    with_owner(open).unwrap_or(Hold::NONE)
}

fn leave_untimed(owner: &mut Owner) -> Hold {
    owner.restructure(|account| account.profiles.untimed_scopes += 1);
    Hold::NONE
}

#[inline(never)]
pub fn close(hold: Hold, kinds: &KindTable) {
    if hold != Hold::NONE {
        sync_at_edge(|| kinds, hold.kind(), hold.kind());
        with_owner(|owner| owner.follow(Action::new(Verb::Close, hold), None, None));
    }
}

#[inline(never)]
pub fn switch(hold: Hold, kinds: &KindTable, to: usize, at: Starter) -> Hold {
    if hold == Hold::NONE {
        return hold;
    }
    sync_at_edge(|| kinds, hold.kind(), to);
    let switched = with_owner(|owner| owner.follow(Action::switch(hold, to), Some(at), None));
    switched.and_then(Result::ok).unwrap_or(hold)
}
