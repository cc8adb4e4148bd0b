//! Facts about this process: when it began to use the library, and which threads it has left.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

use super::lock::Lazy;
use super::usage;

/// When the process, or the one that it was forked from, first used this library.
pub static FIRST_USE: Lazy<Moment> = Lazy::new(Moment::now);

/// A random number, which differs between calls, processes and hosts.
pub fn unique_number() -> u64 {
    // A forked child has its parent's random keys, so the process id and the time go in too.
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}

/// Whether the main thread has exited, and the calling one is the only other. Always false outside
/// Linux.
pub fn is_last_thread() -> bool {
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    // Linux still counts a main thread that has exited, as a zombie.
    ["\nState:\tZ", "\nThreads:\t2\n"]
        .iter()
        .all(|line| String::from_utf8_lossy(&status).contains(line))
}

/// A point in the life of a process, from which wall time and CPU time are measured.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub date: SystemTime,
    pub instant: Instant,
    process: u32,
    cpu_times: (Duration, Duration),
}

impl Moment {
    pub fn now() -> Self {
        Self {
            date: SystemTime::now(),
            instant: Instant::now(),
            process: std::process::id(),
            cpu_times: usage::cpu_times().unwrap_or_default(),
        }
    }

    /// False in a child that was forked after this moment.
    pub fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    /// The user and system time since this moment. The system's totals would include the time of a
    /// program that `exec`ed ours, as Cargo does, and so would not match the wall time.
    pub fn cpu_times_since(&self) -> Option<(Duration, Duration)> {
        // The CPU times of a forked child start again from zero.
        let before = if self.is_of_this_process() { self.cpu_times } else { Default::default() };
        let (user, system) = usage::cpu_times()?;
        Some((user.saturating_sub(before.0), system.saturating_sub(before.1)))
    }
}
