//! Waiting for a run's writer for as long as it gets on, and no longer.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long one call to the file system may take. Syncing a large trace is one.
pub const SYSTEM_CALL_LIMIT: Duration = Duration::from_secs(60);

/// Counts the writer's steps into and out of the system, so that it is odd while in there.
#[derive(Debug, Default)]
pub struct Heartbeat(AtomicU64);

impl Heartbeat {
    pub fn system_call<R>(&self, call: impl FnOnce() -> R) -> R {
        self.0.fetch_add(1, Relaxed);
        let result = call();
        self.0.fetch_add(1, Relaxed);
        result
    }

    /// Returns false once the writer has been outside the system for all of `patience`: it may need
    /// what the waiting thread holds. A signal handler may call this.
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

/// For polling: what comes soon is seen soon.
pub fn pause(begun: Instant) {
    std::thread::sleep((begun.elapsed() / 8).min(Duration::from_millis(2)));
}
