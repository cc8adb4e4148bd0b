//! What becomes of a call that is refused: a code, this thread's message, and a line in the report.

use std::cell::Cell;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::source_line::{STAND_IN, SourceLine};
use crate::sys::console::{warn, warn_first_time};
use crate::sys::host::Undisturbed;
use crate::sys::reentry::{FastPath, is_in_library};
use crate::threads::{Operation, record_heard, record_quickly, with_registry};
use crate::{Error, RunError};

const MESSAGE_BYTES: usize = 1024;

thread_local! {
    // Without destructors, so that those of a C++ program can still reach them.
    static MESSAGE: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
    static STATUS: Cell<Status> = const { Cell::new(Status::Ok) };
}

/// Compiled programs hold these numbers, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantNames)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[repr(i32)]
pub enum Status {
    Ok,
    AlreadyRunning,
    NotStarted,
    WrongThread,
    StillRunning,
    WrongRegion,
    BadHandle,
    BadKind,
    BadText,
    PastLimit,
    Finalized,
    RunFailed,
    NotBuiltIn,
    Interrupting,
    InternalError,
}

#[derive(Debug)]
pub(super) struct Fault {
    status: Status,
    pub message: String,
}

impl Status {
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    pub(super) fn because(self, message: impl Into<String>) -> Fault {
        Fault { status: self, message: message.into() }
    }

    pub fn of<T>(result: Result<T, Self>) -> Self {
        result.err().unwrap_or(Self::Ok)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::AlreadyRunning { .. } | Error::TimerRunning { .. } => Status::AlreadyRunning,
            Error::NotStarted { .. } | Error::TimerNotRunning { .. } => Status::NotStarted,
            Error::WrongThread { .. } => Status::WrongThread,
            Error::TotalInUse { .. } | Error::ResetWhileRunning { .. } => Status::StillRunning,
            Error::TooManyOpen { .. } => Status::PastLimit,
            Error::WrongRegion { .. }
            | Error::InnerRegionOpen { .. }
            | Error::RegionNotBegun { .. }
            | Error::NoOpenRegion { .. } => Status::WrongRegion,
        };
        // Each message begins with the stand-in's place, which is of no use to the caller.
        let text = error.to_string();
        status.because(text.split_once(": ").map_or(&*text, |(_, message)| message))
    }
}

impl From<RunError> for Fault {
    fn from(error: RunError) -> Self {
        Status::RunFailed.because(error.to_string())
    }
}

impl Fault {
    /// Names the place of the earlier start, where the message has the stand-in's.
    pub fn started_at(mut self, place: Option<String>) -> Self {
        let place = place.map_or("earlier".to_owned(), |place| format!("at {place}"));
        self.message = self.message.replace(&format!("at {STAND_IN}"), &place);
        self
    }

    #[cold]
    fn tell(self, at: SourceLine) -> Status {
        if at == SourceLine::QUIET {
            return self.status;
        }
        let _undisturbed = Undisturbed::new();
        let place = at.describe();
        let whole = format!("{place}: {}", self.message);
        remember(self.status, &whole);
        // No report may follow these two, so they are printed at once.
        match self.status {
            Status::RunFailed => warn(&self.message),
            Status::Finalized => warn_first_time!("{whole}"),
            _ => _ = with_registry(|registry| registry.add_misuse(&place, &self.message)),
        }
        self.status
    }
}

/// What a timing call returns to C, given its operation's output or the code of a refusal.
pub(super) trait Returned<Output> {
    fn new(result: Result<Output, Status>) -> Self;
}

impl<Output> Returned<Output> for Status {
    #[inline(always)]
    fn new(result: Result<Output, Status>) -> Self {
        Self::of(result)
    }
}

/// A call that opens something returns its id, or zero.
impl Returned<u64> for u64 {
    #[inline(always)]
    fn new(result: Result<u64, Status>) -> Self {
        result.unwrap_or(0)
    }
}

/// Records a timing call. The fast path gets the operation if the arguments look right at a glance.
/// Otherwise `checked` says what is wrong with them, or takes the slow path.
#[inline(always)]
pub(super) fn record<O: Operation, T: Returned<O::Output>>(
    thread: FastPath,
    at: SourceLine,
    unchecked: impl Fn(SourceLine) -> Option<O>,
    checked: impl FnOnce(SourceLine) -> Result<O::Output, Fault>,
) -> T {
    // With C's convention, and `at` apart from the closure, the arguments stay in their registers and
    // the call is a jump. So the fast path needs no room on the stack.
    #[cold]
    #[inline(never)]
    extern "C" fn slowly<O: Operation, T: Returned<O::Output>>(
        checked: impl FnOnce(SourceLine) -> Result<O::Output, Fault>,
        at: SourceLine,
        unchecked: impl Fn(SourceLine) -> Option<O>,
    ) -> T {
        let heard = catch_unwind(AssertUnwindSafe(|| record_heard(unchecked(at)?)));
        T::new(heard.ok().flatten().map_or_else(|| attempt_slowly(at, || checked(at)), Ok))
    }
    let Some(operation) = unchecked(at) else { return slowly(checked, at, unchecked) };
    match record_quickly(thread, operation) {
        Some(output) => T::new(Ok(output)),
        None => slowly(checked, at, unchecked),
    }
}

#[cold]
#[inline(never)]
fn attempt_slowly<T>(at: SourceLine, act: impl FnOnce() -> Result<T, Fault>) -> Result<T, Status> {
    attempt(at, act)
}

/// Runs all that is not a fast path, and lets no panic out.
#[inline]
pub(super) fn attempt<T>(
    at: SourceLine,
    act: impl FnOnce() -> Result<T, Fault>,
) -> Result<T, Status> {
    let _undisturbed = Undisturbed::new();

    if is_in_library() {
        if at != SourceLine::QUIET {
            remember(
                Status::Interrupting,
                "this call has interrupted timeprofile, and does nothing",
            );
        }
        return Err(Status::Interrupting);
    }
    without_panic(at, act)
}

/// As [`attempt`], for work that makes no system call once the thread has its record. While the fast
/// path is open, it does not pay for [`Undisturbed`].
#[inline(always)]
pub(super) fn attempt_quickly<T>(
    at: SourceLine,
    act: impl FnOnce() -> Result<T, Fault>,
) -> Result<T, Status> {
    if FastPath::of_this_thread().open().is_some() {
        without_panic(at, act)
    } else {
        attempt_slowly(at, act)
    }
}

#[inline(always)]
fn without_panic<T>(at: SourceLine, act: impl FnOnce() -> Result<T, Fault>) -> Result<T, Status> {
    let act = AssertUnwindSafe(|| act().map_err(|fault| fault.tell(at)));
    let told = crate::sys::sanitizer::unobserved(|| catch_unwind(act));
    told.unwrap_or_else(|_| {
        remember(Status::InternalError, "timeprofile has a bug, which it has printed");
        Err(Status::InternalError)
    })
}

#[cold]
fn remember(status: Status, message: &str) {
    let end = (0..MESSAGE_BYTES).rev().find(|&end| message.is_char_boundary(end)).unwrap_or(0);
    let mut bytes = [0; MESSAGE_BYTES];
    bytes[..end].copy_from_slice(&message.as_bytes()[..end]);
    MESSAGE.set(bytes);
    STATUS.set(status);
}

pub fn last_error() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast())
}

pub fn last_status() -> Status {
    STATUS.get()
}

#[test]
fn a_panic_becomes_a_code_and_a_long_message_ends_between_letters() {
    assert_eq!(attempt::<()>(SourceLine::UNKNOWN, || panic!("meant")), Err(Status::InternalError));
    remember(Status::BadText, &"é".repeat(MESSAGE_BYTES));
    // SAFETY: it is this thread's message, which ends in a zero.
    let message = unsafe { std::ffi::CStr::from_ptr(last_error()) };
    assert_eq!(message.to_str(), Ok(&*"é".repeat(MESSAGE_BYTES / 2 - 1)));
}
