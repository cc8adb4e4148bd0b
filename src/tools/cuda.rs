//! CUDA's profiler control, for `nsys -c cudaProfilerApi` and `ncu --profile-from-start off`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::tools::device::driver;

pub(super) fn capture(on: bool) {
    static IS_ON: AtomicBool = AtomicBool::new(false);
    // A first stop only keeps the other tools from recording, and may come before any context.
    if IS_ON.swap(on, Relaxed) != on {
        driver::set_profiling(on);
    }
}
