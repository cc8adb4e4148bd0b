//! Waiting for the device at the edges of top-level kinds, so that host times include its work.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::sys::console::{warn, warn_first_time};
use crate::sys::enable::ENABLED;
use crate::sys::lock::Lock;
use crate::sys::reentry::is_in_library;

type Wait = Arc<dyn Fn() + Send + Sync>;

static WAIT: Lock<Option<Wait>> = Lock::new(None);
static SYNCING: AtomicBool = AtomicBool::new(false);

/// Registers the function that waits for your device: HIP, SYCL, wgpu or any other.
///
/// It is called only during a run with the option `sync`: before each start and stop of a
/// top-level kind or of TOTAL, on the thread that makes it. Host times then include the device's
/// work, at the price of the overlap between the two.
///
/// ```
/// # fn hip_device_synchronize() {}
/// timeprofile::set_device_sync(|| hip_device_synchronize());
/// ```
#[inline]
pub fn set_device_sync(wait: impl Fn() + Send + Sync + 'static) {
    if ENABLED && !is_in_library() {
        replace(Some(Arc::new(wait)));
    }
}

/// Returns the old function, whose destructor is the user's code and must not run under the lock.
fn replace(wait: Option<Wait>) -> Option<Wait> {
    std::mem::replace(&mut WAIT.lock(), wait)
}

pub fn set_syncing(on: bool) {
    SYNCING.store(on, Relaxed);
}

#[inline(always)]
pub fn is_syncing() -> bool {
    SYNCING.load(Relaxed)
}

/// Called before each start and stop of a kind while [`is_syncing`]. TOTAL counts as top-level.
#[cold]
#[inline(never)]
pub fn sync(is_top_level: bool) {
    thread_local! {
        static WAITING: Cell<bool> = const { Cell::new(false) };
    }
    // The user's function may itself start timers, which must not call it again.
    if !is_in_library() && is_top_level && !WAITING.replace(true) {
        wait_for_device();
        WAITING.set(false);
    }
}

fn wait_for_device() {
    let Some(wait) = WAIT.lock().clone() else {
        return warn_first_time!(
            "the option `sync` does nothing until `set_device_sync` is called",
        );
    };
    // We may be in a guard's destructor during a panic, where a second one would abort.
    if catch_unwind(AssertUnwindSafe(&*wait)).is_err() {
        warn("the function given to `set_device_sync` panicked, and is not called again");
        replace(Some(Arc::new(|| ())));
    }
}
