//! A death by a signal such as SIGTERM: the run ends first, and then the process dies of the signal,
//! as it would have without us.
//!
//! The handler is in `session.rs`. It calls [`SignalWatch::record`], and asks the writer thread to
//! end the run. When the outputs are written, that thread calls [`SignalWatch::end`], which raises
//! the signal again with its default action. A later signal kills the process at once, and in case
//! the writer is stuck, an alarm sends one.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::sys::lock::FirstValue;
use crate::sys::signal;

/// The process dies this many seconds after the signal, whatever the writer is doing.
const DEADLINE: u32 = 4;
/// The signals that end a job arrive within this time of each other. `timeout` and launchers send
/// duplicates, and the ranks of a job do not all get theirs at once.
const SPREAD: Duration = Duration::from_millis(900);

const WATCHING: i32 = 0;
const OVER: i32 = -1;

/// Which signal a run has caught, and when.
#[derive(Debug)]
pub struct SignalWatch {
    /// [`WATCHING`], [`OVER`], or the signal that was caught.
    state: AtomicI32,
    caught_at: FirstValue<Instant>,
}

impl SignalWatch {
    pub fn new() -> Self {
        Self { state: WATCHING.into(), caught_at: FirstValue::new() }
    }

    /// Whether [`end`](Self::end) has let the process live on.
    pub fn is_over(&self) -> bool {
        self.state.load(SeqCst) == OVER
    }
    /// Notes the first signal. Kills the process if the watch is over, or if this is a later signal
    /// and no mere duplicate.
    pub fn record(&self, number: c_int) {
        self.caught_at.set(Instant::now());
        match self.state.compare_exchange(WATCHING, number, SeqCst, SeqCst) {
            Ok(_) => signal::set_alarm(DEADLINE),
            Err(OVER) => signal::die_of(number),
            Err(_) if self.caught_at.get().is_none_or(|time| time.elapsed() < SPREAD) => {}
            Err(first) => signal::die_of(first),
        }
    }

    /// Gives the signals back to the program or, if one was caught, kills the process with it.
    pub fn end(&self, has_other_ranks: bool) {
        match self.state.compare_exchange(WATCHING, OVER, SeqCst, SeqCst) {
            Ok(_) => signal::release(),
            Err(OVER) => {}
            Err(caught) => {
                // Once one rank has died, launchers kill the others, which may still be writing.
                if has_other_ranks {
                    std::thread::sleep(SPREAD);
                }
                signal::die_of(caught)
            }
        }
    }
}
