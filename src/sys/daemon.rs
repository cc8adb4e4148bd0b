//! Letting a daemon write the outputs of the run that its parent opened.
//!
//! An ordinary forked child leaves the run to its parent. But a program that daemonizes forks and
//! then lets the parent `_exit`, which writes nothing. The child is recognised by having left the
//! parent's session and by having lost its parent. A flag in shared memory makes sure that only one
//! of the processes writes.

use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// How long to wait for the parent to go: `daemon` may return in the child before it has.
const PATIENCE: Duration = Duration::from_millis(200);

/// Decides who writes a run's outputs: the process that made this value, or one daemon in its
/// place.
#[derive(Debug)]
pub struct DaemonHandover {
    process: u32,
    session: libc::pid_t,
    /// Whether some process has claimed the writing. It lives in a page that forked children share.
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

    /// Whether this process has left the session of the run's opener, and is no longer its child.
    pub fn is_daemon(&self) -> bool {
        let is_child = || std::os::unix::process::parent_id() == self.process;
        let (has_left, begun) = (session() != self.session, Instant::now());
        while has_left && is_child() && begun.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(1));
        }
        has_left && !is_child()
    }

    /// Returns true for the first caller in any of the processes. A signal handler may call it.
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
