//! Scopes of kinds, which re-enter. The caller keeps the open timer's id, tied to its thread. Zero is a
//! scope of nothing.

use super::profiles::change;
use super::refusal::{Fault, Returned, Status, record};
use super::{SourceLine, kinds, run};
use crate::account::{Action, KindTable, OpenTimerId, Verb};
use crate::api::profile::Handle;
use crate::sys::reentry::{FastPath, thread_key};
use crate::threads::operations::KindChange;
use crate::threads::{Operation, update, with_registry};

/// Threads give their timers the same ids, and a C++ coroutine may take a scope to another thread,
/// where it must close nothing. So the caller's number is the id mixed with the thread's key. On any
/// other thread it turns back into the id of a profile that does not exist.
#[repr(transparent)]
struct Tied(u64);

impl Returned<OpenTimerId> for Tied {
    #[inline(always)]
    fn new(result: Result<OpenTimerId, Status>) -> Self {
        let timer_id = result.unwrap_or_default().bits();
        let tied = untied(timer_id, thread_key()).bits();
        Self(std::hint::select_unpredictable(timer_id == 0, 0, tied))
    }
}

#[inline(always)]
fn untied(scope: u64, thread: usize) -> OpenTimerId {
    // Two threads' keys are at least a page apart, which this moves into the profile's index.
    OpenTimerId::from_bits(scope ^ (thread as u64) << 28)
}

#[inline(always)]
pub fn open(profile: usize, kind: i32, at: SourceLine, thread: FastPath) -> u64 {
    change::<{ Verb::Scope as usize }, Tied>(profile, kind, at, thread).0
}

/// Opens a scope in the current profile of that set of kinds.
#[inline(always)]
pub fn open_current(set: usize, kind: i32, at: SourceLine) -> u64 {
    let unchecked = move |at: SourceLine| {
        let (kinds, total) = kinds::find(set)?;
        Some(at.change(Action::ambient(kinds, kinds::index(kind, total)?)))
    };
    record::<_, Tied>(FastPath::of_this_thread(), at, unchecked, move |at| {
        run::check_timing()?;
        let kinds = kinds::get(set)?;
        Ok(at.change(Action::ambient(kinds, kinds::checked_index(kind, kinds)?)).record_slowly())
    })
    .0
}

#[inline(always)]
pub fn close(scope: u64, thread: FastPath) -> Status {
    let closing = move || KindChange::close(untied(scope, thread_key()));
    record(
        thread,
        SourceLine::UNKNOWN,
        move |_| Some(closing()),
        move |_| Ok(kinds_of(scope)?.map(|_| closing().record_slowly()).unwrap_or_default()),
    )
}

/// Gives the new scope, or the old one if it is refused.
pub fn switch(scope: u64, to: i32, at: SourceLine) -> u64 {
    let timer_id = untied(scope, thread_key());
    let own =
        update(|account| Some(account.profiles.get(timer_id.profile())?.info.kinds), |_| None);
    let to_index = own.and_then(|kinds| kinds::index(to, kinds.total()));
    let Tied(switched) = record(
        FastPath::of_this_thread(),
        at,
        |at| Some(at.change(Action::switch(timer_id, to_index?))),
        move |at| {
            run::check_timing()?;
            let Some(kinds) = kinds_of(scope)? else { return Ok(OpenTimerId::NONE) };
            Ok(at
                .change(Action::switch(timer_id, kinds::checked_index(to, kinds)?))
                .record_slowly())
        },
    );
    if switched == 0 { scope } else { switched }
}

/// Checks that the scope is open on this thread. It gives `None` for a scope of nothing, or of a
/// profile that was freed.
fn kinds_of(scope: u64) -> Result<Option<&'static KindTable>, Fault> {
    if scope == 0 {
        return Ok(None);
    }
    let timer_id = untied(scope, thread_key());
    let own = update(
        |account| {
            let kinds = account.profiles.get(timer_id.profile())?.info.kinds;
            let is_open = account.profiles.is_open(timer_id) && timer_id.kind() <= kinds.total();
            Some(is_open.then_some(kinds))
        },
        |_| None,
    );
    match own {
        Some(Some(kinds)) => Ok(Some(kinds)),
        _ if with_registry(|registry| registry.is_open(|thread| untied(scope, thread)))
            == Some(true) =>
        {
            Err(Status::WrongThread.because("this scope was opened on another thread"))
        }
        None if timer_id.profile() != 0 => Ok(None),
        _ => Err(Status::NotStarted.because("this scope is not open")),
    }
}

/// A scope that the library keeps for its caller.
pub(super) struct HostScope(OpenTimerId);

impl HostScope {
    pub fn open(profile: &Handle, kind: usize, at: SourceLine) -> Self {
        Self(at.change(Action::new(Verb::Scope, profile.timer_id(kind))).record_slowly())
    }
}

impl Drop for HostScope {
    fn drop(&mut self) {
        KindChange::close(self.0).record_slowly();
    }
}
