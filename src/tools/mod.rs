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
pub(crate) mod label;
#[cfg(feature = "nvtx")]
mod nvtx;
#[cfg(all(feature = "roctx", unix))]
mod roctx;
mod stream;
#[cfg(all(any(feature = "craypat", feature = "roctx"), unix))]
mod symbols;
#[cfg_attr(not(feature = "json"), allow(dead_code, reason = "only `json` can write a trace"))]
pub(crate) mod trace;

pub(crate) use stream::Stream;

use crate::sys::console::warn;
use crate::sys::enable::ENABLED;
use crate::sys::lock::{Lazy, Lock};
use crate::tools::label::Label;

/// A profiler that takes well-nested ranges. Its errors are its own: we go on regardless.
trait Tool: Send + Sync {
    /// Called once for each label. The answer is passed to `push` and `pop`.
    fn register(&self, _label: &'static Label) -> usize {
        0
    }

    fn push(&self, label: &'static Label, handle: usize, turn: Option<u64>);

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

struct Tools {
    is_nvtx_allowed: bool,
    /// The tools that are listening. With none, timers never leave the fast path.
    present: Vec<(&'static str, Box<dyn Tool>)>,
}

static TOOLS: Lazy<Tools> = Lazy::new(|| {
    let is_nvtx_allowed = is_allowed(NVTX);
    if !cfg!(feature = "nvtx") && is_nvtx_allowed && is_under_nsight() {
        warn(
            "this program runs under Nsight, but was built without NVTX: add the cargo feature `nvtx` of timeprofile",
        );
    }
    let allowed = CANDIDATES.iter().filter(|(switch, _)| is_allowed(switch));
    Tools {
        is_nvtx_allowed,
        present: allowed.filter_map(|(switch, find)| Some((*switch, find()?))).collect(),
    }
});

fn is_allowed(switch: &str) -> bool {
    let value = std::env::var(switch).unwrap_or_default();
    !["0", "false", "no", "off"].iter().any(|off| value.trim().eq_ignore_ascii_case(off))
}

fn is_under_nsight() -> bool {
    std::env::var_os("NVTX_INJECTION64_PATH").is_some()
}

fn is_present(switch: &str) -> bool {
    TOOLS.present.iter().any(|(present, _)| *present == switch)
}

/// Whether Nsight, if attached, gets ranges: the `nvtx` feature is on, and `TIMEPROFILE_NVTX` does
/// not switch it off.
#[inline]
pub fn nvtx_enabled() -> bool {
    ENABLED && cfg!(feature = "nvtx") && TOOLS.is_nvtx_allowed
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
    static CAPTURING: Lock<Option<bool>> = Lock::new(None);
    let Some(_inside) = crate::sys::reentry::Inside::enter() else { return };
    let mut capturing = CAPTURING.lock();
    if capturing.replace(on) != Some(on) {
        TOOLS.present.iter().for_each(|(_, tool)| tool.capture(on));
        CAPTURE_ONLY.iter().for_each(|capture| capture(on));
    }
}
