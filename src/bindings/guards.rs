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
use super::host::Undisturbed;
use super::refusal::{Fault, Status, attempt, attempt_quickly};
use super::{SourceLine, Text, profiles, run};
use crate::report::MAX_OPEN;
use crate::sys::reentry::{FastPath, ReentryGuard};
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
    // Each thread numbers its guards in a range of its own, so that another thread's number is
    // never found here.
    static GUARDS: ManuallyDrop<RefCell<Guards>> =
        ManuallyDrop::new(RefCell::new(Guards { open: Vec::new(), latest: THREADS.fetch_add(1, Relaxed) << 40 }));
}

static EXIT: ThreadExit = ThreadExit::new(|| {
    let open = with_guards(|guards| Ok(std::mem::take(&mut guards.open)));
    open.into_iter().flatten().rev().for_each(drop);
});

static HERES: Handles<Here> = Handles::new();
static ISSUER: Issuer<Here> = Issuer::new(&HERES, "`here`");

impl Guards {
    fn position(&self, number: u64) -> Result<usize, Fault> {
        let position = self.open.iter().rposition(|&(open, _)| open == number);
        position.ok_or_else(|| {
            Status::BadHandle.because("this loop, task or device scope is not open on this thread")
        })
    }
}

/// Does nothing if a signal has interrupted the thread in here.
fn with_guards<T: Default>(act: impl FnOnce(&mut Guards) -> Result<T, Fault>) -> Result<T, Fault> {
    let done = GUARDS.with(|guards| Some(act(&mut *guards.try_borrow_mut().ok()?)));
    done.unwrap_or_else(|| Ok(T::default()))
}

fn open(at: SourceLine, make: impl FnOnce() -> Result<OpenGuard, Fault>) -> u64 {
    let opened = attempt(at, || {
        run::check_timing()?;
        if with_guards(|guards| Ok(guards.open.len()))? >= MAX_OPEN {
            return Err(Status::PastLimit.because(format!(
                "this thread has {MAX_OPEN} loops, tasks and device scopes open, which is the limit"
            )));
        }
        let guard = make()?;
        with_guards(|guards| {
            let _reentry_guard = ReentryGuard::enter();
            if guards.open.capacity() == 0 {
                EXIT.arm();
            }
            guards.latest += 1;
            guards.open.push((guards.latest, guard));
            Ok(guards.latest)
        })
    });
    opened.unwrap_or(0)
}

pub fn close(number: u64, at: SourceLine) -> Status {
    let take = |guards: &mut Guards| Ok(Some(guards.open.remove(guards.position(number)?)));
    // The guard is dropped outside `with_guards`, because waiting for a device may call the
    // program.
    if number == 0 { Status::Ok } else { Status::of(attempt(at, || with_guards(take).map(drop))) }
}

pub fn begin_loop(name: Text<'_>, at: SourceLine) -> u64 {
    open(at, || Ok(OpenGuard::Loop(crate::iterations(name.check("a loop's name")?, 0..))))
}

pub fn turn(number: u64, at: SourceLine) -> Status {
    let turn = |guards: &mut Guards| {
        let position = guards.position(number)?;
        match &mut guards.open[position].1 {
            OpenGuard::Loop(turns) => Ok(turns.next()),
            _ => Err(Status::BadHandle.because("only a loop has turns")),
        }
    };
    let _undisturbed = FastPath::of_this_thread().open().is_none().then(Undisturbed::new);
    Status::of(attempt_quickly(at, || {
        run::check_timing()?;
        if number == 0 { Ok(None) } else { with_guards(turn) }
    }))
}

pub fn number_next_turn(guard: u64, turn: u64, at: SourceLine) -> Status {
    let set = |guards: &mut Guards| {
        let position = guards.position(guard)?;
        match &mut guards.open[position].1 {
            OpenGuard::Loop(turns) => turns.number_next(turn),
            _ => return Err(Status::BadHandle.because("only a loop has turns")),
        }
        Ok(())
    };
    Status::of(attempt(at, || if guard == 0 { Ok(()) } else { with_guards(set) }))
}

pub fn new_here(at: SourceLine) -> usize {
    attempt(at, || ISSUER.issue(Arc::new(crate::here()), 0)).unwrap_or(0)
}

pub fn free_here(here: usize, at: SourceLine) -> Status {
    Status::of(attempt(at, || ISSUER.free(here)))
}

pub fn enter(here: usize, at: SourceLine) -> u64 {
    open(at, || Ok(OpenGuard::Task { _entered: ISSUER.get(here)?.enter() }))
}

/// # Safety
/// As for `TimeProfile::scope_on_raw`.
pub unsafe fn open_on_stream(
    profile: usize,
    kind: i32,
    stream: *mut c_void,
    at: SourceLine,
) -> u64 {
    open(at, || {
        let (profile, kind) = profiles::checked(profile, kind)?;
        // SAFETY: the caller has promised what is needed.
        Ok(OpenGuard::Device { _scope: unsafe { StreamScope::open(&profile, kind, stream, at) } })
    })
}
