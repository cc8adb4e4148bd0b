//! The timing of a death by SIGTERM or SIGINT: the run ends first, and then the process dies of the
//! signal, as it would have without us.
//!
//! The handler is in `session.rs`. It calls [`SignalWatch::record`], and asks the writer thread to
//! end the run. When the outputs are written, that thread calls [`SignalWatch::end`], which raises
//! the signal again with its default action. In case the writer is stuck, a watchdog thread does
//! the same at a deadline. A second signal kills the process at once.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::sys::lock::Once;

use crate::sys::signal;

/// The process dies this long after the signal, whatever the writer is doing.
const DEADLINE: Duration = Duration::from_millis(4500);
/// A second signal within this time is taken for a duplicate of the first. `timeout` sends one to
/// the process and one to its group, and a wrapper may pass on a Ctrl-C that its child has had too.
const DUPLICATE_WITHIN: Duration = Duration::from_millis(50);
/// A process that is one of several ranks lives at least this long after the signal, and at least
/// twice as long as it took to write. Once one rank has died, launchers kill the others, which may
/// still be writing. Launchers may also send a duplicate of the signal this late.
const LINGER: Duration = Duration::from_millis(900);

const OFF: i32 = 0;
const ON: i32 = -1;

/// Whether a run is catching signals, and which one it has caught and when.
#[derive(Debug)]
pub struct SignalWatch {
    /// [`OFF`], [`ON`], or the signal that was caught.
    state: AtomicI32,
    begun: Instant,
    /// When the first signal came, in nanoseconds after `begun`. `u64::MAX` until then.
    caught_at: AtomicU64,
    watchdog: Once<Thread>,
    has_other_ranks: bool,
}

impl SignalWatch {
    pub fn new(is_on: bool, has_other_ranks: bool) -> Self {
        let state = if is_on { ON } else { OFF }.into();
        Self {
            state,
            begun: Instant::now(),
            caught_at: u64::MAX.into(),
            watchdog: Once::new(),
            has_other_ranks,
        }
    }

    pub fn is_on(&self) -> bool {
        self.state.load(SeqCst) == ON
    }

    /// Installs `handler`. `watchdog` is the thread that runs
    /// [`keep_deadline`](Self::keep_deadline).
    pub fn begin(&self, watchdog: Thread, handler: extern "C" fn(c_int)) {
        self.watchdog.get_or_init(|| watchdog);
        signal::catch(handler);
    }

    /// Gives the signals back to the program or, if one was caught, kills the process with it.
    pub fn end(&self) {
        match self.state.compare_exchange(ON, OFF, SeqCst, SeqCst) {
            Ok(_) => {
                signal::release();
                self.watchdog.get().inspect(|watchdog| watchdog.unpark());
            }
            Err(OFF) => {}
            Err(caught) => {
                if let Some(passed) = self.time_since_signal().filter(|_| self.has_other_ranks) {
                    std::thread::sleep((2 * passed).clamp(LINGER, DEADLINE).saturating_sub(passed));
                }
                signal::die_of(caught)
            }
        }
    }

    /// The time since the signal, if there was one.
    pub fn time_since_signal(&self) -> Option<Duration> {
        let caught_at = Some(self.caught_at.load(SeqCst)).filter(|&nanos| nanos != u64::MAX)?;
        Some(self.begun.elapsed().saturating_sub(Duration::from_nanos(caught_at)))
    }

    /// The life of the watchdog thread. It neither locks nor allocates, since the interrupted
    /// thread may hold any lock, including the allocator's.
    pub fn keep_deadline(&self) {
        while self.is_on() {
            std::thread::park();
        }
        if let Some(passed) = self.time_since_signal().filter(|_| self.state.load(SeqCst) != OFF) {
            std::thread::sleep(DEADLINE.saturating_sub(passed));
            self.end();
        }
    }

    /// Notes a signal and wakes the watchdog. Kills the process at once if the watch has ended, or
    /// if this is a second signal and no mere duplicate.
    pub fn record(&self, number: c_int) {
        self.caught_at.fetch_min(self.begun.elapsed().as_nanos() as u64, SeqCst);
        let echo = if self.has_other_ranks { LINGER } else { DUPLICATE_WITHIN };
        match self.state.compare_exchange(ON, number, SeqCst, SeqCst) {
            Ok(_) => _ = self.watchdog.get().inspect(|watchdog| watchdog.unpark()),
            Err(first) if first != OFF && self.time_since_signal() < Some(echo) => {}
            Err(_) => signal::die_of(number),
        }
    }
}
