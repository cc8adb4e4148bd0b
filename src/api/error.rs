//! Misuse of a timer.

use crate::account::Caller;

/// A call that made no sense. Except for [`Error::InnerRegionOpen`], it changed nothing.
///
/// In each variant `profile` is the profile's name, `kind` the kind's label, and `at` the place of
/// the refused call.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are described once, above")]
pub enum Error {
    /// The kind runs already, since the call at `started_at`.
    #[error(
        "{at}: cannot start {kind} of profile {profile:?}: it was started at {started_at} and still runs"
    )]
    AlreadyRunning { profile: String, kind: &'static str, at: Caller, started_at: Caller },

    /// `start` did not start the kind. It is idle, or only a scope holds it.
    #[error("{at}: cannot stop {kind} of profile {profile:?}: `start` did not start it")]
    NotStarted { profile: String, kind: &'static str, at: Caller },

    /// Another thread started the kind, and only that thread can stop it.
    #[error("{at}: cannot stop {kind} of profile {profile:?}: it was started on another thread")]
    WrongThread { profile: String, kind: &'static str, at: Caller },

    /// TOTAL cannot stop while `kind` runs.
    #[error("{at}: cannot stop total of profile {profile:?}: {kind} still runs")]
    TotalInUse { profile: String, kind: &'static str, at: Caller },

    /// A profile cannot be reset while `kind` runs on some thread.
    #[error("{at}: cannot reset profile {profile:?}: {kind} still runs")]
    ResetWhileRunning { profile: String, kind: &'static str, at: Caller },

    /// This thread has `limit` starts and scopes open.
    #[error(
        "{at}: cannot start {kind} of profile {profile:?}: this thread has {limit} timers open, which is the limit"
    )]
    TooManyOpen { profile: String, kind: &'static str, at: Caller, limit: usize },

    /// A [`Timer`](crate::Timer) cannot be started or reset: it runs since the call at `started_at`.
    #[error("{at}: the timer was started at {started_at} and still runs")]
    TimerRunning { at: Caller, started_at: Caller },

    /// A [`Timer`](crate::Timer) that does not run cannot be stopped.
    #[error("{at}: cannot stop a timer that does not run")]
    TimerNotRunning { at: Caller },

    /// [`end`](crate::end) was given `name`, but the innermost region is `open`.
    #[error("{at}: cannot end region {name:?}: the innermost open region is {open:?}")]
    WrongRegion { name: String, open: String, at: Caller },

    /// The region `name` was not opened by [`begin`](crate::begin), and closes by itself.
    #[error("{at}: cannot end region {name:?}: `begin` did not open it")]
    RegionNotBegun { name: String, at: Caller },

    /// This thread has no open region, so `name` cannot end.
    #[error("{at}: cannot end region {name:?}: no region is open on this thread")]
    NoOpenRegion { name: String, at: Caller },

    /// [`end`](crate::end) has closed `name`, and with it `open`, which should have closed first.
    #[error("{at}: region {name:?} has ended, and with it {open:?}, which was left open inside it")]
    InnerRegionOpen { name: String, open: String, at: Caller },
}

crate::sys::text::debug_as_display!(Error);
