//! Timing a kind until a guard is dropped.

use std::marker::PhantomData;
use std::panic::Location;

use super::handle::Handle;
use super::handle::sync_at_edge;
use crate::account::{NO_TICKET, Ticket};
use crate::api::error::Caller;
use crate::api::kinds::{KindTable, Kinds};
use crate::api::profile_kind::ProfileKind;
use crate::sys::enable::{Live, NotSend};
use crate::threads::thread::{self, Owner};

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
    open: Live<(Ticket, K)>,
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
    Scope::new(kind, || open_ambient(K::table(), kind.index(), at))
}

impl<K: Kinds> Scope<K> {
    #[inline(always)]
    pub(super) fn new(kind: K, open: impl Fn() -> Ticket) -> Self {
        Self { open: Live::new(|| (open(), kind)), thread: PhantomData }
    }

    /// Stops the kind that this guard times and starts `to`, on one reading of the clock.
    #[inline]
    #[track_caller]
    pub fn switch(&mut self, to: K) {
        if let Some((ticket, kind)) = self.open.get_mut() {
            *ticket = switch(*ticket, K::table(), kind.index(), to.index(), Location::caller());
            *kind = to;
        }
    }
}

impl<K: Kinds> Drop for Scope<K> {
    #[inline]
    fn drop(&mut self) {
        if let Some(&(ticket, kind)) = self.open.get() {
            close(ticket, K::table(), kind.index());
        }
    }
}

#[inline(never)]
pub(super) fn open(profile: &Handle, kind: usize, at: Caller) -> Ticket {
    sync_at_edge(|| profile.identity.kinds, kind, kind);
    let opened = thread::update_or(
        #[inline(always)]
        move |ledger, call| {
            let edge = &mut call.edge(ledger);
            ledger.profiles.open_scope(profile.index, kind, at, edge)
        },
        |owner| (!owner.admit(&profile.identity)).then(|| leave_untimed(owner)),
    );
    opened.unwrap_or(NO_TICKET)
}

#[inline(never)]
fn open_ambient(kinds: &'static KindTable, kind: usize, at: Caller) -> Ticket {
    sync_at_edge(|| kinds, kind, kind);
    let opened = thread::update_or(
        #[inline(always)]
        move |ledger, call| {
            let edge = &mut call.edge(ledger);
            ledger.profiles.open_scope(ledger.profiles.ambient(kinds)?, kind, at, edge)
        },
        |owner| (!owner.admit_ambient(kinds)).then(|| leave_untimed(owner)),
    );
    opened.unwrap_or(NO_TICKET)
}

fn leave_untimed(owner: &mut Owner) -> Ticket {
    owner.update(|ledger, _| ledger.profiles.untimed_scopes.add(1));
    NO_TICKET
}

#[inline(never)]
fn close(ticket: Ticket, kinds: &KindTable, kind: usize) {
    if ticket == NO_TICKET {
        return;
    }
    sync_at_edge(|| kinds, kind, kind);
    thread::update(
        #[inline(always)]
        move |ledger, call| ledger.profiles.close_scope(ticket, &mut call.edge(ledger)),
    );
}

#[inline(never)]
fn switch(ticket: Ticket, kinds: &KindTable, from: usize, to: usize, at: Caller) -> Ticket {
    if ticket == NO_TICKET {
        return ticket;
    }
    sync_at_edge(|| kinds, from, to);
    let switched = thread::update(
        #[inline(always)]
        move |ledger, call| ledger.profiles.switch_scope(ticket, to, at, &mut call.edge(ledger)),
    );
    switched.unwrap_or(ticket)
}
