//! SIGTERM and SIGINT end the run, and then the process, as they would have without us.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::ending::Ending;
use super::session::Session;
use crate::sys::lock::Once;
use crate::sys::reentry::is_in_library;
use crate::sys::signal;

/// The process dies this long after the signal, whatever the writer is doing.
const DEADLINE: Duration = Duration::from_millis(4500);
/// A second signal within this time is the first one again. `timeout` sends one to the process and
/// one to its group, and a wrapper may pass on a Ctrl-C that its child has had too.
const DUPLICATE_WITHIN: Duration = Duration::from_millis(50);
/// One of several ranks lives at least this long after the signal, and twice as long as it took to
/// write: once one has died, launchers kill the others. They may also pass the signal on that late.
const LINGER: Duration = Duration::from_millis(900);
/// How long the interrupted thread is held while the writer stands still.
const HANDLER_PATIENCE: Duration = Duration::from_secs(1);

const OFF: i32 = 0;
const ON: i32 = -1;

/// A run's watch for the signals.
#[derive(Debug)]
pub struct SignalWatch {
    /// [`OFF`], [`ON`], or the signal that was caught.
    state: AtomicI32,
    begun: Instant,
    /// In nanoseconds after `begun`.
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

    /// `watchdog` is the thread that runs [`keep_deadline`](Self::keep_deadline).
    pub fn begin(&self, watchdog: &Thread) {
        self.watchdog.get_or_init(|| watchdog.clone());
        signal::catch(on_signal);
    }

    /// Does not return if a signal was caught.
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

    /// It takes no lock and no memory, which the interrupted thread may hold.
    pub fn keep_deadline(&self) {
        while self.is_on() {
            std::thread::park();
        }
        if let Some(passed) = self.time_since_signal().filter(|_| self.state.load(SeqCst) != OFF) {
            std::thread::sleep(DEADLINE.saturating_sub(passed));
            self.end();
        }
    }

    /// Does not return if the process is to die at once.
    fn catch(&self, number: c_int) {
        self.caught_at.fetch_min(self.begun.elapsed().as_nanos() as u64, SeqCst);
        let echo = if self.has_other_ranks { LINGER } else { DUPLICATE_WITHIN };
        match self.state.compare_exchange(ON, number, SeqCst, SeqCst) {
            Ok(_) => _ = self.watchdog.get().inspect(|watchdog| watchdog.unpark()),
            Err(first) if first != OFF && self.time_since_signal() < Some(echo) => {}
            Err(_) => signal::die_of(number),
        }
    }
}

extern "C" fn on_signal(number: c_int) {
    if !signal::is_meant_for_us(number) {
        return;
    }
    let Some(session) = Session::current().filter(|session| session.is_ours()) else {
        signal::die_of(number)
    };
    session.signal_watch.catch(number);
    session.request_end(Ending::Signal(number));
    // If it went on, this thread would see `EINTR`, or the line after its own `raise`. It must go on
    // if it is in the library or, as a writer that stands still suggests, in the allocator. That is
    // as if the signal had come a little later, and `finalize` and `exit` wait for the death.
    if !is_in_library() {
        session.heartbeat.wait(HANDLER_PATIENCE, || false);
    }
}
