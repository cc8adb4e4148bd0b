//! Telling a daemon, which carries on in its parent's place, from any other forked child.

pub use platform::DaemonHandover;

#[cfg(unix)]
mod platform {
    use std::ptr;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::time::{Duration, Instant};

    /// `daemon` may return in the child before the parent is gone.
    const PATIENCE: Duration = Duration::from_millis(200);

    /// A task that either the process which made this does, or one daemon in its place.
    #[derive(Debug)]
    pub struct DaemonHandover {
        process: u32,
        session: libc::pid_t,
        /// In a page that forked children share.
        is_done: Option<&'static AtomicBool>,
    }

    fn session() -> libc::pid_t {
        // SAFETY: no preconditions.
        unsafe { libc::getsid(0) }
    }

    impl DaemonHandover {
        pub fn new() -> Self {
            let (access, flags) =
                (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
            // SAFETY: a new page is zeros, and stays mapped until the drop.
            let is_done = unsafe {
                let page = libc::mmap(ptr::null_mut(), 1, access, flags, -1, 0);
                (page != libc::MAP_FAILED).then(|| AtomicBool::from_ptr(page.cast()))
            };
            Self { process: std::process::id(), session: session(), is_done }
        }

        /// Whether this process has left the first one's session, and is no longer its child.
        pub fn is_daemon(&self) -> bool {
            let is_child = || std::os::unix::process::parent_id() == self.process;
            let (has_left, begun) = (session() != self.session, Instant::now());
            while has_left && is_child() && begun.elapsed() < PATIENCE {
                std::thread::sleep(Duration::from_millis(1));
            }
            has_left && !is_child()
        }

        /// True for the first caller in any of the processes.
        pub fn claim_writing(&self) -> bool {
            self.is_done.is_some_and(|is_done| !is_done.swap(true, SeqCst))
        }
    }

    impl Drop for DaemonHandover {
        fn drop(&mut self) {
            if let Some(page) = self.is_done.take().map(AtomicBool::as_ptr) {
                // SAFETY: it is the page of `new`, and nothing refers to it any more.
                unsafe { libc::munmap(page.cast(), 1) };
            }
        }
    }
}

/// Nothing forks here.
#[cfg(not(unix))]
mod platform {
    #[derive(Debug)]
    pub struct DaemonHandover;

    impl DaemonHandover {
        pub fn new() -> Self {
            Self
        }

        pub fn is_daemon(&self) -> bool {
            false
        }

        pub fn claim_writing(&self) -> bool {
            true
        }
    }
}
