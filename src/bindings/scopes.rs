//! Scopes of kinds, which re-enter. The caller keeps the bits of what one holds, and zero is nothing.

use super::profiles::{checked, follow, follow_with_total, opening};
use super::refusal::{Fault, Status, attempt};
use super::{Place, kinds, run};
use crate::account::{Action, KindTable, OpenTimerId, Verb};
use crate::api::profile::{Handle, scope};
use crate::sys::reentry::FastPath;
use crate::threads::{current, with_owner, with_registry};

#[inline(always)]
pub fn open(profile: usize, kind: i32, at: Place) -> u64 {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(profile: usize, kind: i32, at: Place) -> u64 {
        open_slowly(opening(Verb::Scope, profile, kind), at, || {
            let (profile, kind) = checked(profile, kind)?;
            Ok(scope::open(&profile, profile.timer_id(kind), at.starter()))
        })
    }
    let opened = follow(|| opening(Verb::Scope, profile, kind), Some(at.starter()));
    opened.map_or_else(|| slowly(profile, kind, at), OpenTimerId::bits)
}

/// In the current profile of that set of kinds.
#[inline(always)]
pub fn open_current(set: usize, kind: i32, at: Place) -> u64 {
    #[inline(always)]
    fn ambient(set: usize, kind: i32) -> Option<Action> {
        let (kinds, total) = kinds::find(set)?;
        run::is_timing().then_some(Action::ambient(kinds, kinds::index(kind, total)?))
    }
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(set: usize, kind: i32, at: Place) -> u64 {
        open_slowly(ambient(set, kind), at, || {
            let kinds = kinds::get(set)?;
            Ok(scope::open_ambient(kinds, kinds::checked_index(kind, kinds)?, at.starter()))
        })
    }
    let opened = follow(|| ambient(set, kind), Some(at.starter()));
    opened.map_or_else(|| slowly(set, kind, at), OpenTimerId::bits)
}

#[inline(always)]
fn open_slowly(
    action: Option<Action>,
    at: Place,
    open: impl FnOnce() -> Result<OpenTimerId, Fault>,
) -> u64 {
    let checked = || attempt(at, || run::check_timing().and_then(|()| open())).ok();
    follow_with_total(action, Some(at.starter())).or_else(checked).map_or(0, OpenTimerId::bits)
}

#[inline(always)]
pub fn close(scope: u64) -> Status {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(scope: u64) -> Status {
        let timer_id = OpenTimerId::from_bits(scope);
        if scope == 0 || follow_with_total(Some(Action::new(Verb::Close, timer_id)), None).is_some()
        {
            return Status::Ok;
        }
        Status::of(attempt(Place::UNKNOWN, || {
            Ok(kinds_of(timer_id)?.map(|kinds| scope::close(timer_id, kinds)))
        }))
    }
    let closed = follow(|| Some(Action::new(Verb::Close, OpenTimerId::from_bits(scope))), None);
    closed.map_or_else(|| slowly(scope), |_| Status::Ok)
}

/// Gives the new scope, or the old one if it is refused.
pub fn switch(scope: u64, to: i32, at: Place) -> u64 {
    let timer_id = OpenTimerId::from_bits(scope);
    let known = || {
        let kinds = current::update(FastPath::of_this_thread(), |account| {
            Some(account.profiles.get(timer_id.profile())?.info.kinds)
        });
        run::is_timing().then_some(Action::switch(timer_id, kinds::index(to, kinds?.total())?))
    };
    let slowly = || {
        run::check_timing()?;
        let Some(kinds) = kinds_of(timer_id)? else { return Ok(timer_id) };
        Ok(scope::switch(timer_id, kinds, kinds::checked_index(to, kinds)?, at.starter()))
    };
    follow(known, Some(at.starter()))
        .or_else(|| attempt(at, slowly).ok())
        .unwrap_or(timer_id)
        .bits()
}

/// `None` for a scope of nothing, or of a profile that was freed.
fn kinds_of(timer_id: OpenTimerId) -> Result<Option<&'static KindTable>, Fault> {
    let own = with_owner(|owner| {
        owner.update(|account| {
            let kinds = account.profiles.get(timer_id.profile())?.info.kinds;
            Some(
                (account.profiles.is_open(timer_id) && timer_id.kind() <= kinds.total())
                    .then_some(kinds),
            )
        })
    });
    match own.flatten() {
        Some(Some(kinds)) => Ok(Some(kinds)),
        _ if with_registry(|registry| registry.is_open(timer_id)) == Some(true) => {
            Err(Status::WrongThread.because("this scope was opened on another thread"))
        }
        None if timer_id == OpenTimerId::NONE || timer_id.profile() != 0 => Ok(None),
        _ => Err(Status::NotStarted.because("this scope is not open")),
    }
}

/// A scope that the library keeps for its caller.
pub(super) struct HostScope(OpenTimerId, &'static KindTable);

impl HostScope {
    pub fn open(profile: &Handle, kind: usize, at: Place) -> Self {
        Self(scope::open(profile, profile.timer_id(kind), at.starter()), profile.info.kinds)
    }
}

impl Drop for HostScope {
    fn drop(&mut self) {
        scope::close(self.0, self.1);
    }
}
