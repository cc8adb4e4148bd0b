//! Makes `fork` safe for the library's locks.
//!
//! A forked child has only the thread that called `fork`. A lock that another thread held at that
//! moment would stay locked in the child for ever. So every lock holds a [`NoFork`], and a
//! `pthread_atfork` handler makes `fork` wait until none is left. It works like a reader-writer
//! lock: the holders of locks are the readers, and the forking thread is the writer.
//!
//! If the wait is impossible or runs out, the fork goes ahead, and the library is shut in the child:
//! all its calls do nothing there.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

use super::reentry::{self, FastPath, ReentryGuard};

/// The bit of [`HOLDERS`] that is set while a thread forks, or waits to.
const FORKING: usize = 1 << (usize::BITS - 1);
const PAUSE: Duration = Duration::from_micros(50);
/// How long `fork` waits. Only a thread that is stuck, as in a signal handler, holds a lock longer.
const PATIENCE: Duration = Duration::from_secs(5);

/// The number of threads that hold a [`NoFork`], plus the bit [`FORKING`].
static HOLDERS: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(1);
#[allow(clippy::disallowed_types, reason = "it is set under a `NoFork`")]
static IN_CHILD: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();

/// What the handler before a fork passes to the handlers after it.
struct Fork {
    reentry_guard: ReentryGuard,
    are_locks_free: bool,
}

thread_local! {
    /// How many [`NoFork`]s this thread holds. It counts as one holder, however many they are.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// Threads that race to install the handlers each install them, so one fork may call them
    /// several times. This counts the nested calls, of which only the outermost acts.
    static CALLS: Cell<usize> = const { Cell::new(0) };
    /// This has no destructor, so that it can still be reached while the thread exits.
    static FORK: ManuallyDrop<Cell<Option<Fork>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// While this guard lives, other threads wait in `fork`. So its holder must not wait for a file, a
/// stream or the user's code.
#[derive(Debug)]
pub struct NoFork(PhantomData<*const ()>);

impl Default for NoFork {
    #[inline]
    fn default() -> Self {
        if DEPTH.get() == 0 {
            install_handlers();
            add_unless_forking(1);
        }
        DEPTH.set(DEPTH.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for NoFork {
    #[inline]
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            HOLDERS.fetch_sub(1, Release);
        }
    }
}

/// Has `act` run in every forked child, before `fork` returns there and with the re-entry guard
/// held. Only the first function that is given counts.
pub fn in_each_child(act: fn()) {
    let _no_fork = NoFork::default();
    IN_CHILD.get_or_init(|| act);
}

/// A number above zero that grows in each forked child, once a [`NoFork`] has been made. It tells a
/// child from its parent without the system call that reading the process id takes.
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Adds to [`HOLDERS`], after waiting for any fork that is under way.
#[inline]
fn add_unless_forking(amount: usize) {
    let add = |holders| (holders & FORKING == 0).then(|| holders + amount);
    while HOLDERS.fetch_update(Acquire, Relaxed, add).is_err() {
        std::thread::sleep(PAUSE);
    }
}

#[inline]
fn install_handlers() {
    static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
    if !IS_INSTALLED.load(Acquire) {
        // SAFETY: the handlers take no arguments and do not unwind.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        IS_INSTALLED.store(true, Release);
    }
}

extern "C" fn before_fork() {
    // A fork from code that has interrupted the library cannot wait for the other threads: they may
    // be waiting for a lock that this thread holds.
    if CALLS.replace(CALLS.get() + 1) > 0 || DEPTH.get() > 0 {
        return;
    }
    let Some(reentry_guard) = ReentryGuard::enter() else { return };
    add_unless_forking(FORKING);
    let (begun, are_locks_free) = (Instant::now(), || HOLDERS.load(Acquire) == FORKING);
    while !are_locks_free() && begun.elapsed() < PATIENCE {
        std::thread::sleep(PAUSE);
    }
    FORK.with(|fork| fork.set(Some(Fork { reentry_guard, are_locks_free: are_locks_free() })));
}

/// Lets threads take locks again. Returns `None` in all but the outermost call, and `Some(None)` if
/// [`before_fork`] could not wait.
fn after_fork() -> Option<Option<Fork>> {
    (CALLS.replace(CALLS.get() - 1) == 1).then(|| {
        let fork = FORK.with(|fork| fork.take());
        fork.inspect(|_| _ = HOLDERS.fetch_and(!FORKING, Release))
    })
}

extern "C" fn in_parent() {
    after_fork();
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Relaxed);
    let Some(mut fork) = after_fork() else { return };
    match &mut fork {
        Some(Fork { are_locks_free: true, .. }) => _ = IN_CHILD.get().inspect(|act| act()),
        Some(Fork { reentry_guard, .. }) => {
            reentry_guard.fast_path_afterwards = FastPath::none();
            reentry::shut();
        }
        None => reentry::shut(),
    }
}
