//! Waiting for the writer thread for as long as it makes progress, and no longer.
//!
//! A fixed timeout would be too short for a large trace on a slow disk, or too long for a deadlock.
//! So the writer counts its system calls, and a waiting thread gives up only when the count stops.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long one call to the file system may take. Syncing a large trace is one.
pub const SYSTEM_CALL_LIMIT: Duration = Duration::from_secs(60);

/// Counts the writer's entries into system calls and its returns from them, so it is odd during
/// one.
#[derive(Debug, Default)]
pub struct Heartbeat(AtomicU64);

impl Heartbeat {
    /// The writer thread wraps each call to the file system in this.
    pub fn system_call<R>(&self, call: impl FnOnce() -> R) -> R {
        self.0.fetch_add(1, Relaxed);
        let result = call();
        self.0.fetch_add(1, Relaxed);
        result
    }

    /// Waits until `is_done`, and returns true. Returns false if the writer spends all of
    /// `patience` between two system calls, since it may need a lock that the waiting thread holds,
    /// or if one call exceeds [`SYSTEM_CALL_LIMIT`]. A signal handler may call this.
    pub fn wait(&self, patience: Duration, is_done: impl Fn() -> bool) -> bool {
        let begun = Instant::now();
        let (mut steps, mut since) = (self.0.load(Relaxed), begun);
        while !is_done() {
            let now = self.0.load(Relaxed);
            if now != steps {
                (steps, since) = (now, Instant::now());
            } else if since.elapsed() > if steps % 2 == 1 { SYSTEM_CALL_LIMIT } else { patience } {
                return false;
            }
            pause(begun);
        }
        true
    }
}

/// Sleeps between two polls. The pauses start short and grow, so a short wait ends promptly.
pub fn pause(begun: Instant) {
    std::thread::sleep((begun.elapsed() / 8).min(Duration::from_millis(2)));
}
