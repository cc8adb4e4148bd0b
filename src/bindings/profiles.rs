//! Profiles by handle: starts and stops, work, and questions.

use std::sync::Arc;
use std::time::Duration;

use super::handles::{Handles, Issuer};
use super::refusal::{Fault, Returned, Status, attempt, attempt_quickly, record};
use super::source_line::STAND_IN;
use super::{SourceLine, Text, kinds, run};
use crate::account::{Action, KindTimer, OpenTimerId, Refusal, Verb};
use crate::api::profile::{self, Handle, global_stats};
use crate::sys::reentry::FastPath;
use crate::threads::operations::KindChange;
use crate::threads::{Operation, update};
use crate::{Stats, TimeProfile};

/// The word stored with each handle is the id of the profile's TOTAL. It tells both the profile's
/// index and its number of kinds.
static PROFILES: Handles<Handle> = Handles::new();
static ISSUER: Issuer<Handle> = Issuer::new(&PROFILES, "profile");

pub fn new(name: Text<'_>, set: usize, is_global: bool, at: SourceLine) -> usize {
    let made = attempt(at, || {
        let (name, kinds) = (name.check("a profile's name")?, kinds::get(set)?);
        let Some(profile) = Handle::new(name, kinds, is_global) else { return Ok(0) };
        let total = profile.timer_id(kinds.total());
        ISSUER.issue(profile, total.bits())
    });
    made.unwrap_or(0)
}

pub fn free(profile: usize, at: SourceLine) -> Status {
    Status::of(attempt(at, || ISSUER.free(profile)))
}

/// The id that `start` gives this kind, if the arguments are right.
#[inline(always)]
fn timer_id(profile: usize, kind: i32) -> Option<OpenTimerId> {
    let total = OpenTimerId::from_bits(PROFILES.word(profile).filter(|&word| word != 0)?);
    Some(OpenTimerId::of_profile(total.profile()).with_kind(kinds::index(kind, total.kind())?))
}

/// The profile, and the index of its kind.
pub(super) fn checked(profile: usize, kind: i32) -> Result<(Arc<Handle>, usize), Fault> {
    let profile = ISSUER.get(profile)?;
    let kind = kinds::checked_index(kind, profile.info.kinds)?;
    Ok((profile, kind))
}

/// A start, a stop or the opening of a scope.
#[inline(always)]
pub(super) fn change<const VERB: usize, T: Returned<OpenTimerId>>(
    profile: usize,
    kind: i32,
    at: SourceLine,
    thread: FastPath,
) -> T {
    let action = |timer_id| Action::new(const { Verb::from_repr(VERB).unwrap() }, timer_id);
    let unchecked =
        move |at: SourceLine| Some(at.change(action(OpenTimerId::NONE).known_as(profile, kind)));
    record(thread, at, unchecked, move |at| {
        if VERB != Verb::Close as usize {
            run::check_timing()?;
        }
        change_checked(
            profile,
            at.change(action(checked_id(profile, kind)?).known_as(profile, kind)),
        )
    })
}

fn checked_id(profile: usize, kind: i32) -> Result<OpenTimerId, Fault> {
    timer_id(profile, kind)
        .map_or_else(|| checked(profile, kind).map(|(it, kind)| it.timer_id(kind)), Ok)
}

fn change_checked(profile: usize, change: KindChange) -> Result<OpenTimerId, Fault> {
    match change.record_slowly() {
        // The report counts the scopes that went untimed.
        OpenTimerId::NONE if change.0.verb() != Verb::Scope => refuse(profile, change.0),
        changed => Ok(changed),
    }
}

/// Words a refusal for a foreign caller.
#[cold]
fn refuse(profile: usize, action: Action) -> Result<OpenTimerId, Fault> {
    let profile = ISSUER.get(profile)?;
    match Handle::refusal(action) {
        None => Ok(OpenTimerId::NONE),
        Some(Refusal::AlreadyRunning(kind, earlier)) => {
            let fault = Fault::from(profile.error(Refusal::AlreadyRunning(kind, None), STAND_IN));
            Err(fault.started_at(earlier.and_then(SourceLine::of_call_site)))
        }
        Some(refusal) => run::check_timing().and(Err(profile.error(refusal, STAND_IN).into())),
    }
}

#[inline(always)]
pub fn start(profile: usize, kind: i32, at: SourceLine, thread: FastPath) -> Status {
    change::<{ Verb::Start as usize }, _>(profile, kind, at, thread)
}

#[inline(always)]
pub fn stop(profile: usize, kind: i32, at: SourceLine, thread: FastPath) -> Status {
    change::<{ Verb::Close as usize }, _>(profile, kind, at, thread)
}

#[inline(always)]
pub fn switch(profile: usize, from: i32, to: i32, at: SourceLine) -> Status {
    let unchecked = move |at: SourceLine| {
        Some(at.change(Action::switch(timer_id(profile, from)?, timer_id(profile, to)?.kind())))
    };
    record(FastPath::of_this_thread(), at, unchecked, move |at| {
        run::check_timing()?;
        let (from, to) = (checked_id(profile, from)?, checked_id(profile, to)?);
        change_checked(profile, at.change(Action::switch(from, to.kind())))
    })
}

pub fn add_flops(profile: usize, kind: i32, flops: u64, at: SourceLine) -> Status {
    count(profile, kind, at, |timer| timer.flops.add(flops.into()))
}

pub fn add_bytes(profile: usize, kind: i32, bytes: u64, at: SourceLine) -> Status {
    count(profile, kind, at, |timer| timer.bytes.add(bytes.into()))
}

#[inline(always)]
fn count(profile: usize, kind: i32, at: SourceLine, add: impl Fn(&KindTimer)) -> Status {
    let is_fast = FastPath::of_this_thread().open().is_some();
    let added = timer_id(profile, kind).filter(|_| is_fast).and_then(|id| {
        update(
            |account| account.profiles.get(id.profile())?.timers.get(id.kind()).map(&add),
            |_| None,
        )
    });
    let slowly = || {
        run::check_timing()?;
        checked(profile, kind).map(|(profile, kind)| profile.count(kind, &add))
    };
    added.map_or_else(|| Status::of(attempt(at, slowly)), |()| Status::Ok)
}

pub fn stats(profile: usize, kind: i32, at: SourceLine) -> Result<Stats, Status> {
    attempt(at, || checked(profile, kind).map(|(profile, kind)| profile.stats(kind)))
}

pub fn last(profile: usize, kind: i32, at: SourceLine) -> Duration {
    attempt_quickly(at, || checked_id(profile, kind).map(Handle::last)).unwrap_or_default()
}

pub fn is_running(profile: usize, kind: i32, at: SourceLine) -> bool {
    attempt_quickly(at, || checked_id(profile, kind).map(Handle::is_running)).unwrap_or(false)
}

pub fn global(set: usize, kind: i32, at: SourceLine) -> Result<Stats, Status> {
    attempt(at, || {
        let kinds = kinds::get(set)?;
        Ok(global_stats(kinds.label(kinds::checked_index(kind, kinds)?)))
    })
}

pub fn reset(profile: usize, at: SourceLine) -> Status {
    Status::of(attempt(at, || Ok(ISSUER.get(profile)?.reset(STAND_IN)?)))
}

pub fn print(profile: usize, at: SourceLine) -> Status {
    Status::of(attempt(at, || ISSUER.get(profile).map(|profile| profile::print(&profile))))
}

pub fn print_global() -> Status {
    run::simply(TimeProfile::print_global)
}
