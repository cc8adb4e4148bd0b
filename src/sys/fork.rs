//! Makes `fork` wait until no thread holds a lock of ours, so that a child finds them all free.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

const FORKING: usize = 1 << (usize::BITS - 1);
const PAUSE: Duration = Duration::from_micros(50);

/// How many threads put off a fork, and [`FORKING`].
static HOLDERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// No other thread forks while it lives. Whoever holds one must not wait for the world outside.
#[derive(Debug)]
pub struct NoFork(PhantomData<*const ()>);

impl NoFork {
    #[inline]
    pub fn new() -> Self {
        if DEPTH.get() == 0 {
            #[cfg(unix)]
            handlers::install();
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

#[inline]
fn add_unless_forking(amount: usize) {
    let add = |holders| (holders & FORKING == 0).then(|| holders + amount);
    while HOLDERS.fetch_update(Acquire, Relaxed, add).is_err() {
        std::thread::sleep(PAUSE);
    }
}

#[cfg(unix)]
pub use handlers::in_each_child;

#[cfg(unix)]
mod handlers {
    use std::cell::Cell;
    use std::mem::ManuallyDrop;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::{Acquire, Release};
    use std::time::{Duration, Instant};

    use super::{DEPTH, FORKING, HOLDERS, PAUSE, add_unless_forking};
    use crate::sys::lock::Lock;
    use crate::sys::reentry::{self, FastPath, ReentryGuard};

    /// A lock is held longer only by a thread that is stuck, as in a signal handler.
    const PATIENCE: Duration = Duration::from_secs(5);

    static IN_CHILD: Lock<fn()> = Lock::new(|| ());

    struct Fork {
        reentry_guard: ReentryGuard,
        are_locks_free: bool,
    }

    thread_local! {
        // Threads that race to install the handlers each do, so only the outermost call acts.
        static CALLS: Cell<usize> = const { Cell::new(0) };
        // Without a destructor, so that it can be reached at any time.
        static FORK: ManuallyDrop<Cell<Option<Fork>>> = const { ManuallyDrop::new(Cell::new(None)) };
    }

    /// `act` runs inside the library, before `fork` returns.
    pub fn in_each_child(act: fn()) {
        *IN_CHILD.lock() = act;
    }

    #[inline]
    pub fn install() {
        static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
        if !IS_INSTALLED.load(Acquire) {
            // SAFETY: the handlers take no arguments and do not unwind.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
            IS_INSTALLED.store(true, Release);
        }
    }

    extern "C" fn before() {
        // A fork that interrupts the library cannot wait: the others may be waiting for this thread.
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

    /// `None` in all but the outermost call.
    fn after() -> Option<Option<Fork>> {
        (CALLS.replace(CALLS.get() - 1) == 1).then(|| {
            let fork = FORK.with(|fork| fork.take());
            fork.inspect(|_| _ = HOLDERS.fetch_and(!FORKING, Release))
        })
    }

    extern "C" fn in_parent() {
        after();
    }

    extern "C" fn in_child() {
        match after() {
            None => {}
            Some(Some(Fork { reentry_guard: _reentry_guard, are_locks_free: true })) => {
                let act = *IN_CHILD.lock();
                act();
            }
            Some(mut fork) => {
                fork.iter_mut()
                    .for_each(|fork| fork.reentry_guard.fast_path_afterwards = FastPath::none());
                reentry::shut();
            }
        }
    }
}
