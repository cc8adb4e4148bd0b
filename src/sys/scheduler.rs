//! What the operating system's scheduler did with a thread. Only Linux tells.
//!
//! Wall time less CPU time cannot tell a thread that slept from one that was ready but had no CPU.
//! Its time in the run queue can.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// All is 0 where it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scheduling {
    /// Nanoseconds in the run queue and on a CPU, since it was watched.
    pub run_queue: u64,
    pub on_cpu: u64,
    /// It is the thread that the process started with.
    pub is_main: bool,
    /// How many CPUs the thread may use, and a hash of those and of the host.
    pub cpus: u64,
    pub cpu_set: u64,
}

/// Lets any thread ask about the one that made it.
#[derive(Debug, Default)]
pub struct ThreadWatch {
    id: AtomicU64,
    /// The thread's time on a CPU and in the run queue before it was watched.
    before: [AtomicU64; 2],
}

impl ThreadWatch {
    /// Watches the calling thread from now on.
    pub fn begin(&self) {
        self.id.store(platform::thread_id(), Relaxed);
        self.restart();
    }

    pub fn restart(&self) {
        let times = platform::times(self.id.load(Relaxed)).unwrap_or_default();
        self.before.iter().zip(times).for_each(|(before, time)| before.store(time, Relaxed));
    }

    pub fn read(&self) -> Scheduling {
        let id = self.id.load(Relaxed);
        let Some((times, (cpus, cpu_set))) = platform::times(id).zip(platform::cpus(id)) else {
            return Scheduling::default();
        };
        let [on_cpu, run_queue] =
            [0, 1].map(|at| times[at].saturating_sub(self.before[at].load(Relaxed)));
        Scheduling {
            run_queue,
            on_cpu,
            is_main: id == u64::from(std::process::id()),
            cpus,
            cpu_set,
        }
    }
}

pub use platform::cpu_time_and_peak_memory;

#[cfg(all(target_os = "linux", not(test)))]
mod platform {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    pub fn thread_id() -> u64 {
        // SAFETY: no preconditions.
        unsafe { libc::syscall(libc::SYS_gettid) as u64 }
    }

    /// A thread's nanoseconds on a CPU, and in the run queue.
    ///
    /// It makes the system calls itself. Those of the C library act on a pending `pthread_cancel`,
    /// which would abort the process here, while a thread exits.
    pub fn times(thread: u64) -> Option<[u64; 2]> {
        let (path, mut text) = (format!("/proc/self/task/{thread}/schedstat\0"), [0u8; 80]);
        // SAFETY: the path ends in a zero, and no more is read than fits. A failed open fails the rest.
        let length = unsafe {
            let flags = libc::O_RDONLY | libc::O_CLOEXEC;
            let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags);
            let length = libc::syscall(libc::SYS_read, file, text.as_mut_ptr(), text.len());
            libc::syscall(libc::SYS_close, file);
            length
        };
        let mut fields = str::from_utf8(text.get(..length as usize)?).ok()?.split(' ');
        Some([fields.next()?.parse().ok()?, fields.next()?.parse().ok()?])
    }

    pub fn cpus(thread: u64) -> Option<(u64, u64)> {
        let mut mask = [0u64; 64];
        // SAFETY: the call writes no more than the size that it is given.
        let status = unsafe {
            libc::sched_getaffinity(thread as _, size_of_val(&mask), mask.as_mut_ptr().cast())
        };
        let count = mask.iter().map(|word| u64::from(word.count_ones())).sum();
        let place = (crate::sys::usage::host(), mask);
        (status == 0)
            .then(|| (count, BuildHasherDefault::<DefaultHasher>::default().hash_one(place)))
    }

    /// The calling thread's nanoseconds on a CPU, and the process's peak resident memory in bytes.
    pub fn cpu_time_and_peak_memory() -> [u64; 2] {
        // SAFETY: zeros are valid for both structures, and the pointers are to them.
        let (time, usage) = unsafe {
            let (mut time, mut usage): (libc::timespec, libc::rusage) = std::mem::zeroed();
            libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
            // The peak is the process's in any case, and this way no other thread is looked at.
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            (time, usage)
        };
        [time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64, (usage.ru_maxrss as u64) << 10]
    }
}

/// The unit tests script their clock, and real readings would not match it.
#[cfg(not(all(target_os = "linux", not(test))))]
mod platform {
    pub fn thread_id() -> u64 {
        0
    }

    pub fn times(_: u64) -> Option<[u64; 2]> {
        None
    }

    pub fn cpus(_: u64) -> Option<(u64, u64)> {
        None
    }

    pub fn cpu_time_and_peak_memory() -> [u64; 2] {
        [0; 2]
    }
}
