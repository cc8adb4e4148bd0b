//! Profiles by handle: starts and stops, work, and questions.

use std::sync::Arc;
use std::time::Duration;

use super::handles::{Handles, Issuer};
use super::place::STAND_IN;
use super::refusal::{Fault, Status, attempt};
use super::{Place, Text, kinds, run};
use crate::account::{Action, CallSite, KindTimer, OpenTimerId, Refusal, Verb};
use crate::api::profile::{self, Handle, global_stats};
use crate::sys::reentry::FastPath;
use crate::threads::current;
use crate::{Stats, TimeProfile};

/// The word of each is what `start` would hold of its TOTAL.
static PROFILES: Handles<Handle> = Handles::new();
static ISSUER: Issuer<Handle> = Issuer::new(&PROFILES, "profile");

pub fn new(name: Text<'_>, set: usize, is_global: bool, at: Place) -> usize {
    let made = attempt(at, || {
        let (name, kinds) = (name.check("a profile's name")?, kinds::get(set)?);
        let Some(profile) = Handle::new(name, kinds, is_global) else { return Ok(0) };
        let total = profile.timer_id(kinds.total());
        ISSUER.issue(profile, total.bits())
    });
    made.unwrap_or(0)
}

pub fn free(profile: usize, at: Place) -> Status {
    Status::of(attempt(at, || ISSUER.free(profile)))
}

/// What `start` would hold, if the arguments are right.
#[inline(always)]
pub(super) fn timer_id(profile: usize, kind: i32) -> Option<OpenTimerId> {
    let total = OpenTimerId::from_bits(PROFILES.word(profile)?);
    let (index, count) = (u64::from(kind as u32), total.kind() as u64);
    if index < count {
        return Some(OpenTimerId::from_bits(total.bits() - count + index));
    }
    (kind == kinds::TOTAL && total != OpenTimerId::NONE).then_some(total)
}

/// The profile, and the index of its kind.
pub(super) fn checked(profile: usize, kind: i32) -> Result<(Arc<Handle>, usize), Fault> {
    let profile = ISSUER.get(profile)?;
    let kind = kinds::checked_index(kind, profile.info.kinds)?;
    Ok((profile, kind))
}

/// The hot path. Gives the hold that it opened, or else the one that it closed.
#[inline(always)]
pub(super) fn follow(
    action: impl FnOnce() -> Option<Action>,
    at: Option<CallSite>,
) -> Option<OpenTimerId> {
    let (fast_path, action) = (FastPath::of_this_thread(), action()?);
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.profiles.follow(action, at, edge),
    )
    .filter(|&timer_id| timer_id != OpenTimerId::NONE)
}

/// What the hot path leaves, as far as it needs no lock: a TOTAL with an interval of its own.
#[inline(always)]
pub(super) fn follow_with_total(
    action: Option<Action>,
    at: Option<CallSite>,
) -> Option<OpenTimerId> {
    Some(current::follow_with_total(FastPath::of_this_thread(), action?, at))
        .filter(|&timer_id| timer_id != OpenTimerId::NONE)
}

#[inline(always)]
pub(super) fn opening(verb: Verb, profile: usize, kind: i32) -> Option<Action> {
    run::is_timing().then(|| Some(Action::new(verb, timer_id(profile, kind)?)))?
}

fn refused(profile: &Handle, refusal: Refusal) -> Fault {
    let Refusal::AlreadyRunning(kind, starter) = refusal else {
        return profile.error(refusal, STAND_IN).into();
    };
    let fault = Fault::from(profile.error(Refusal::AlreadyRunning(kind, None), STAND_IN));
    fault.started_at(starter.and_then(Place::of_starter))
}

#[inline(always)]
pub fn start(profile: usize, kind: i32, at: Place) -> Status {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(profile: usize, kind: i32, at: Place) -> Status {
        if follow_with_total(opening(Verb::Start, profile, kind), Some(at.starter())).is_some() {
            return Status::Ok;
        }
        Status::of(attempt(at, || {
            run::check_timing()?;
            let (profile, kind) = checked(profile, kind)?;
            profile.try_start(kind, at.starter()).map_err(|refusal| refused(&profile, refusal))
        }))
    }
    let started = follow(|| opening(Verb::Start, profile, kind), Some(at.starter()));
    started.map_or_else(|| slowly(profile, kind, at), |_| Status::Ok)
}

#[inline(always)]
pub fn stop(profile: usize, kind: i32, at: Place) -> Status {
    #[inline(always)]
    fn closing(profile: usize, kind: i32) -> Option<Action> {
        Some(Action::new(Verb::Close, timer_id(profile, kind)?))
    }
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(profile: usize, kind: i32, at: Place) -> Status {
        if follow_with_total(closing(profile, kind), None).is_some() {
            return Status::Ok;
        }
        Status::of(attempt(at, || {
            let (profile, kind) = checked(profile, kind)?;
            let stopped = profile.try_stop(kind);
            stopped.or_else(|refusal| run::check_timing().and(Err(refused(&profile, refusal))))
        }))
    }
    let stopped = follow(|| closing(profile, kind), None);
    stopped.map_or_else(|| slowly(profile, kind, at), |_| Status::Ok)
}

#[inline(always)]
pub fn switch(profile: usize, from: i32, to: i32, at: Place) -> Status {
    #[inline(always)]
    fn switching(profile: usize, from: i32, to: i32) -> Option<Action> {
        run::is_timing()
            .then_some(Action::switch(timer_id(profile, from)?, timer_id(profile, to)?.kind()))
    }
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(profile: usize, from: i32, to: i32, at: Place) -> Status {
        if follow_with_total(switching(profile, from, to), Some(at.starter())).is_some() {
            return Status::Ok;
        }
        Status::of(attempt(at, || {
            run::check_timing()?;
            let (profile, from) = checked(profile, from)?;
            let to = kinds::checked_index(to, profile.info.kinds)?;
            profile.try_switch(from, to, at.starter()).map_err(|refusal| refused(&profile, refusal))
        }))
    }
    let switched = follow(|| switching(profile, from, to), Some(at.starter()));
    switched.map_or_else(|| slowly(profile, from, to, at), |_| Status::Ok)
}

pub fn add_flops(profile: usize, kind: i32, flops: u64, at: Place) -> Status {
    count(profile, kind, at, |timer| timer.flops.add(flops.into()))
}

pub fn add_bytes(profile: usize, kind: i32, bytes: u64, at: Place) -> Status {
    count(profile, kind, at, |timer| timer.bytes.add(bytes.into()))
}

#[inline(always)]
fn count(profile: usize, kind: i32, at: Place, add: impl Fn(&KindTimer)) -> Status {
    let added = timer_id(profile, kind).filter(|_| run::is_timing()).and_then(|timer_id| {
        current::update(FastPath::of_this_thread(), |account| {
            account.profiles.get(timer_id.profile())?.timers.get(timer_id.kind()).map(&add)
        })
    });
    let slowly = || {
        run::check_timing()?;
        checked(profile, kind).map(|(profile, kind)| profile.count(kind, &add))
    };
    added.map_or_else(|| Status::of(attempt(at, slowly)), |()| Status::Ok)
}

fn ask<T>(
    profile: usize,
    kind: i32,
    at: Place,
    question: fn(&Handle, usize) -> T,
) -> Result<T, Status> {
    attempt(at, || checked(profile, kind).map(|(profile, kind)| question(&profile, kind)))
}

pub fn stats(profile: usize, kind: i32, at: Place) -> Result<Stats, Status> {
    ask(profile, kind, at, Handle::stats)
}

pub fn last(profile: usize, kind: i32, at: Place) -> Duration {
    ask(profile, kind, at, Handle::last).unwrap_or_default()
}

pub fn is_running(profile: usize, kind: i32, at: Place) -> bool {
    ask(profile, kind, at, Handle::is_running).unwrap_or(false)
}

pub fn global(set: usize, kind: i32, at: Place) -> Result<Stats, Status> {
    attempt(at, || {
        let kinds = kinds::get(set)?;
        Ok(global_stats(kinds.label(kinds::checked_index(kind, kinds)?)))
    })
}

pub fn reset(profile: usize, at: Place) -> Status {
    Status::of(attempt(at, || Ok(ISSUER.get(profile)?.reset(STAND_IN)?)))
}

pub fn print(profile: usize, at: Place) -> Status {
    Status::of(attempt(at, || ISSUER.get(profile).map(|profile| profile::print(&profile))))
}

pub fn print_global() -> Status {
    run::simply(TimeProfile::print_global)
}
