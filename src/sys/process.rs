//! What the operating system knows about this process.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

use crate::sys::lock::Lazy;

pub use platform::{host, peak_memory};

/// When the process, or the one that it was forked from, first used this library.
pub static FIRST_USE: Lazy<Moment> = Lazy::new(Moment::now);

/// Differs from that of any other call, in any process on any host.
pub fn unique_number() -> u64 {
    // A forked child has its parent's random keys.
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}

/// Whether the main thread has exited, and just `count` others live. Only Linux tells.
pub fn has_only_threads(count: usize) -> bool {
    // The main thread stays among them, as a zombie.
    let lines = ["\nState:\tZ".to_owned(), format!("\nThreads:\t{}\n", count + 1)];
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    lines.iter().all(|line| String::from_utf8_lossy(&status).contains(line))
}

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
            cpu_times: platform::cpu_times().unwrap_or_default(),
        }
    }

    /// Whether there has been no fork since.
    pub fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    /// User and system time. The system's own sums would include those of a program that ran in
    /// this process before ours, as Cargo does, and would not match the wall time.
    pub fn cpu_times_since(&self) -> Option<(Duration, Duration)> {
        // A forked child's start again from zero.
        let before = if self.is_of_this_process() { self.cpu_times } else { Default::default() };
        let (user, system) = platform::cpu_times()?;
        Some((user.saturating_sub(before.0), system.saturating_sub(before.1)))
    }
}

#[cfg(unix)]
mod platform {
    use std::ffi::CStr;
    use std::mem::MaybeUninit;
    use std::time::Duration;

    pub fn host() -> Option<String> {
        let mut name = [0u8; 256];
        // SAFETY: the call writes no more than the length that it is given.
        let status = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
        let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0)?;
        Some(name.to_string_lossy().into_owned())
    }

    fn usage() -> Option<libc::rusage> {
        let mut usage = MaybeUninit::zeroed();
        // SAFETY: the pointer is to a whole `rusage`, for which zeros are valid.
        let (status, usage) = unsafe {
            (libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr()), usage.assume_init())
        };
        (status == 0).then_some(usage)
    }

    pub fn cpu_times() -> Option<(Duration, Duration)> {
        let duration =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        usage().map(|usage| (duration(usage.ru_utime), duration(usage.ru_stime)))
    }

    /// In bytes. Linux's `ru_maxrss` outlives `exec`, and so may be that of Cargo or a launcher.
    #[cfg(target_os = "linux")]
    pub fn peak_memory() -> Option<u64> {
        let status = std::fs::read("/proc/self/status").ok()?;
        let status = String::from_utf8_lossy(&status);
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn peak_memory() -> Option<u64> {
        let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
        Some(usage()?.ru_maxrss as u64 * unit).filter(|&bytes| bytes > 0)
    }
}

#[cfg(not(unix))]
mod platform {
    pub fn host() -> Option<String> {
        std::env::var("COMPUTERNAME").ok()
    }

    pub fn cpu_times() -> Option<(std::time::Duration, std::time::Duration)> {
        None
    }

    pub fn peak_memory() -> Option<u64> {
        None
    }
}
