//! Vendors' profilers: NVTX, ROCTx and CrayPat.
//!
//! Each start of a kind and each region is a range in every tool that is built in and present.
//! Nothing here needs to be called for that.

#[cfg(feature = "json")]
pub(crate) mod chrome_trace;
#[cfg(all(feature = "craypat", unix))]
mod craypat;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod device;
#[cfg(feature = "nvtx")]
mod nvtx;
mod range_stack;
#[cfg(all(feature = "roctx", unix))]
mod roctx;
#[cfg(all(any(feature = "craypat", feature = "roctx"), unix))]
mod symbols;
#[cfg_attr(not(feature = "json"), allow(dead_code, reason = "only `json` can write a trace"))]
pub(crate) mod trace;
mod vendor_library;

pub(crate) use range_stack::RangeStack;

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use crate::account::label::Label;
use crate::sys::console::warn_once;
use crate::sys::enable::ENABLED;
use crate::sys::lock::Once;
use crate::sys::reentry::ReentryGuard;
use crate::tools::vendor_library::User;

/// A profiler that takes well-nested ranges. Its errors are its own: we go on regardless. It may
/// take its time, so it is called with no lock held.
trait Tool: Send + Sync {
    /// Called before a label's first range, by one thread or by several at once. One of the
    /// answers is passed to `push` and `pop`.
    fn register(&self, _label: &'static Label) -> usize {
        0
    }

    /// Returns whether the tool took the range. Only then is it popped.
    fn push(&self, label: &'static Label, handle: usize, turn: Option<u64>) -> bool;

    fn pop(&self, handle: usize);

    /// Starts or stops recording.
    fn capture(&self, on: bool);
}

/// A tool's environment variable, and the function that looks for it.
type Candidate = (&'static str, fn() -> Option<Box<dyn Tool>>);

const NVTX: &str = "TIMEPROFILE_NVTX";
const ROCTX: &str = "TIMEPROFILE_ROCTX";
const CRAYPAT: &str = "TIMEPROFILE_CRAYPAT";

const CANDIDATES: &[Candidate] = &[
    #[cfg(feature = "nvtx")]
    (NVTX, nvtx::find),
    #[cfg(all(feature = "roctx", unix))]
    (ROCTX, roctx::find),
    #[cfg(all(feature = "craypat", unix))]
    (CRAYPAT, craypat::find),
];

/// Tools that take no ranges.
const CAPTURE_ONLY: &[fn(bool)] = &[
    #[cfg(feature = "cuda")]
    cuda::capture,
];

/// A tool that is listening, and its environment variable.
type Present = (&'static str, Box<dyn Tool>);

struct Tools {
    is_nvtx_allowed: bool,
    /// With none, timers never leave the fast path.
    present: Vec<Present>,
}

static TOOLS: Once<Tools> = Once::new();
static USER: User = User::new();

/// For a caller that is inside the library. `None` in a forked child, if its parent had looked.
fn tools() -> Option<&'static Tools> {
    USER.claim().then(|| TOOLS.get_or_race(find_tools))
}

fn find_tools() -> Tools {
    static UNHEARD: AtomicBool = AtomicBool::new(false);
    let is_nvtx_allowed = is_allowed(NVTX);
    if !cfg!(feature = "nvtx") && is_nvtx_allowed && is_under_nsight() {
        warn_once(
            &UNHEARD,
            "this program runs under Nsight, but was built without NVTX: add the cargo feature `nvtx` of timeprofile",
        );
    }
    let allowed = CANDIDATES.iter().filter(|(switch, _)| is_allowed(switch));
    Tools {
        is_nvtx_allowed,
        present: allowed.filter_map(|(switch, find)| Some((*switch, find()?))).collect(),
    }
}

/// For a caller that is inside the library.
fn present() -> &'static [Present] {
    tools().map_or(&[], |tools| &tools.present)
}

fn ask(question: impl FnOnce(&Tools) -> bool) -> bool {
    ReentryGuard::enter().is_some_and(|_reentry_guard| tools().is_some_and(question))
}

fn is_allowed(switch: &str) -> bool {
    let value = std::env::var(switch).unwrap_or_default();
    !["0", "false", "no", "off"].iter().any(|off| value.trim().eq_ignore_ascii_case(off))
}

fn is_under_nsight() -> bool {
    std::env::var_os("NVTX_INJECTION64_PATH").is_some()
}

fn is_present(switch: &str) -> bool {
    ask(|tools| tools.present.iter().any(|(present, _)| *present == switch))
}

/// Whether Nsight, if attached, gets ranges: the `nvtx` feature is on, and `TIMEPROFILE_NVTX` does
/// not switch it off.
#[inline]
pub fn nvtx_enabled() -> bool {
    ENABLED && cfg!(feature = "nvtx") && ask(|tools| tools.is_nvtx_allowed)
}

/// Whether ranges go to ROCTx: the `roctx` feature is on, `TIMEPROFILE_ROCTX` does not switch it
/// off, and the library was found.
#[inline]
pub fn roctx_enabled() -> bool {
    ENABLED && is_present(ROCTX)
}

/// Whether ranges go to CrayPat: the `craypat` feature is on, `TIMEPROFILE_CRAYPAT` does not
/// switch it off, and its functions are in the process.
#[inline]
pub fn craypat_enabled() -> bool {
    ENABLED && is_present(CRAYPAT)
}

/// Tells the tools to record from here on. It has no effect on the timers, nor if called twice.
///
/// It opens the NVTX range `capture`, and reaches CUDA's profiler control, ROCTx's resume and
/// `PAT_record`, as far as their features are on.
#[inline]
pub fn start_capture() {
    if ENABLED {
        capture(true);
    }
}

/// Tells the tools to stop recording. Call it first, to keep ROCTx and CrayPat, which record from
/// the program's start, off until [`start_capture`].
#[inline]
pub fn stop_capture() {
    if ENABLED {
        capture(false);
    }
}

fn capture(on: bool) {
    /// Neither on nor off before the first call.
    static CAPTURING: AtomicU8 = AtomicU8::new(u8::MAX);
    let Some(_reentry_guard) = ReentryGuard::enter() else { return };
    if CAPTURING.swap(on.into(), Relaxed) != u8::from(on) {
        present().iter().for_each(|(_, tool)| tool.capture(on));
        CAPTURE_ONLY.iter().for_each(|capture| capture(on));
    }
}
