//! Guards that are too large to hand to a foreign caller: loops, workers' tasks and scopes on a
//! stream. Each thread keeps its own, and the caller gets a number for each. Zero is a guard of
//! nothing.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::RangeFrom;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::device::StreamScope;
use super::handles::{Handles, Issuer};
use crate::sys::host::Undisturbed;

use super::refusal::{Fault, Status, attempt, attempt_quickly};
use super::{SourceLine, Text, profiles, run};
use crate::report::MAX_OPEN;
use crate::sys::reentry::ReentryGuard;
use crate::sys::thread_exit::ThreadExit;
use crate::{Entered, Here, Iterations};

enum OpenGuard {
    Loop(Iterations<RangeFrom<u64>>),
    Task { _entered: Entered },
    Device { _scope: StreamScope },
}

struct Guards {
    open: Vec<(u64, OpenGuard)>,
    latest: u64,
}

static THREADS: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static GUARDS: ManuallyDrop<RefCell<Guards>> =
        const { ManuallyDrop::new(RefCell::new(Guards { open: Vec::new(), latest: 0 })) };
}

static EXIT: ThreadExit = ThreadExit::new(|| {
    let open = with_guards(|guards| Ok(std::mem::take(&mut guards.open)));
    open.into_iter().flatten().rev().for_each(drop);
});

static HERES: Handles<Here> = Handles::new();
static ISSUER: Issuer<Here> = Issuer::new(&HERES, "`here`");

impl Guards {
    /// Makes room for one more.
    #[cold]
    fn grow(&mut self) -> Result<(), Fault> {
        if self.open.len() >= MAX_OPEN {
            return Err(Status::PastLimit.because(format!(
                "this thread has {MAX_OPEN} loops, tasks and device scopes open, which is the limit"
            )));
        }
        let _undisturbed = (Undisturbed::new(), ReentryGuard::enter());
        if self.open.capacity() == 0 {
            // Each thread numbers its guards in a range of its own, so that another thread's number
            // is never found here.
            self.latest = THREADS.fetch_add(1, Relaxed) << 40;
            EXIT.arm();
        }
        self.open.reserve(1);
        Ok(())
    }

    #[inline(always)]
    fn position(&self, number: u64) -> Result<usize, Fault> {
        let position = self.open.iter().rposition(|&(open, _)| open == number);
        position.ok_or_else(|| {
            Status::BadHandle.because("this loop, task or device scope is not open on this thread")
        })
    }
}

/// Does nothing if a signal has interrupted the thread in here.
#[inline(always)]
fn with_guards<T: Default>(act: impl FnOnce(&mut Guards) -> Result<T, Fault>) -> Result<T, Fault> {
    let done = GUARDS.with(|guards| Some(act(&mut *guards.try_borrow_mut().ok()?)));
    done.unwrap_or_else(|| Ok(T::default()))
}

#[inline(always)]
fn open(make: impl FnOnce() -> Result<OpenGuard, Fault>) -> Result<u64, Fault> {
    run::check_timing()?;
    GUARDS.with(|guards| {
        // The list is not borrowed during `make`, because waiting for a device may call the program.
        let Ok(mut list) = guards.try_borrow_mut() else { return Ok(0) };
        if list.open.len() >= list.open.capacity().min(MAX_OPEN) {
            list.grow()?;
        }
        drop(list);
        let guard = make()?;
        let list = &mut *guards.borrow_mut();
        list.latest += 1;
        list.open.push((list.latest, guard));
        Ok(list.latest)
    })
}

pub fn close(number: u64, at: SourceLine) -> Status {
    let take = |guards: &mut Guards| {
        let position = guards.position(number)?;
        Ok(Some(guards.open.remove(position).1))
    };
    // The guard is dropped outside `with_guards`, for the same reason.
    let close = || {
        match with_guards(take)? {
            Some(OpenGuard::Task { _entered }) => drop(_entered),
            other => drop((other, Undisturbed::new())),
        }
        Ok(())
    };
    if number == 0 { Status::Ok } else { Status::of(attempt_quickly(at, close)) }
}

pub fn begin_loop(name: Text<'_>, at: SourceLine) -> u64 {
    let make = || Ok(OpenGuard::Loop(crate::iterations(name.check("a loop's name")?, 0..)));
    attempt(at, || open(make)).unwrap_or(0)
}

#[inline(always)]
fn with_loop(number: u64, act: impl FnOnce(&mut Iterations<RangeFrom<u64>>)) -> Result<(), Fault> {
    let act = |guards: &mut Guards| {
        let position = guards.position(number)?;
        let OpenGuard::Loop(turns) = &mut guards.open[position].1 else {
            return Err(Status::BadHandle.because("only a loop has turns"));
        };
        act(turns);
        Ok(())
    };
    if number == 0 { Ok(()) } else { with_guards(act) }
}

pub fn turn(number: u64, at: SourceLine) -> Status {
    let turn = || run::check_timing().and_then(|()| with_loop(number, |turns| _ = turns.next()));
    Status::of(attempt_quickly(at, turn))
}

pub fn number_next_turn(number: u64, turn: u64, at: SourceLine) -> Status {
    Status::of(attempt(at, || with_loop(number, |turns| turns.number_next(turn))))
}

pub fn new_here(at: SourceLine) -> usize {
    attempt_quickly(at, || ISSUER.issue(Arc::new(crate::here()), 0)).unwrap_or(0)
}

pub fn free_here(here: usize, at: SourceLine) -> Status {
    Status::of(attempt_quickly(at, || ISSUER.free(here)))
}

pub fn enter(here: usize, at: SourceLine) -> u64 {
    let make = || Ok(OpenGuard::Task { _entered: ISSUER.with(here, Here::enter)? });
    attempt_quickly(at, || open(make)).unwrap_or(0)
}

/// # Safety
/// As for `TimeProfile::scope_on_raw`.
pub unsafe fn open_on_stream(
    profile: usize,
    kind: i32,
    stream: *mut c_void,
    at: SourceLine,
) -> u64 {
    let make = || {
        let (profile, kind) = profiles::checked(profile, kind)?;
        // SAFETY: the caller has promised what is needed.
        Ok(OpenGuard::Device { _scope: unsafe { StreamScope::open(&profile, kind, stream, at) } })
    };
    attempt(at, || open(make)).unwrap_or(0)
}
