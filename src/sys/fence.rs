//! A memory fence in two halves, for a frequent side and a rare one. Together they order accesses as
//! a full fence on each side would, but only the rare side pays.

use std::sync::atomic::{Ordering::SeqCst, compiler_fence, fence};
use std::time::Duration;

#[inline(always)]
pub fn light() {
    compiler_fence(SeqCst);
}

pub fn heavy() {
    fence(SeqCst);
    if !fence_on_all_cpus() {
        // A CPU holds a store back for far less time than this.
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Has each CPU that is running one of this process's threads make a fence.
#[cfg(target_os = "linux")]
fn fence_on_all_cpus() -> bool {
    [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED]
        .into_iter()
        // SAFETY: neither command takes a pointer.
        .all(|command| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0)
}

#[cfg(not(target_os = "linux"))]
fn fence_on_all_cpus() -> bool {
    false
}
