//! Vendors' profilers: NVTX, ROCTx and CrayPat.
//!
//! Each start of a kind and each region is a range in every tool that is built in and present.
//! Nothing here needs to be called for that.
//!
//! The automatic TOTAL is not a range. Tools get one well-nested stream for each thread: when a
//! timer stops out of order, the ranges above it are popped and pushed again, so every label stays
//! true. A child that is forked after its parent's first timer calls none of the tools, since a
//! vendor's library may hang there. Tools keep pointers to names, so those are never freed.
//!
//! # NVTX
//!
//! Ranges are in the domain `timeprofile`. A build without `nvtx` that finds itself under Nsight
//! says so once.
//!
//! | | Kinds | Regions |
//! |---|---|---|
//! | Message | `cg.compute` | The name. A loop's turn has its number as payload |
//! | Category | The kind's index + 1, named with its label | None |
//! | Colour | One of QUDA's 7, by index | One of 24 (ColorBrewer's Paired and Set3, as in Neko), by id or by a stable hash of the name |
//!
//! # ROCTx
//!
//! The library is looked for in the process, then as `librocprofiler-sdk-roctx.so`, then as the
//! older `libroctx64.so`. A profiler may see only its own generation, so
//! `TIMEPROFILE_ROCTX_LIBRARY` names the one to load.
//!
//! # CrayPat
//!
//! Its functions are looked for in the process, where `pat_run` preloads them. Each name has an id
//! of its own. A region keeps yours unless another name has it, and the rest are counted down from
//! `PAT_RT_REGION_MAX` (100 by default). When the ids run out, one warning says so and further
//! names are left out.

#[cfg(feature = "json")]
pub(crate) mod chrome_trace;
#[cfg(all(feature = "craypat", unix))]
mod craypat;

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

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};

use crate::account::label::Label;
use crate::sys::console::warn_first_time;
use crate::sys::enable::ENABLED;

use crate::sys::reentry::ReentryGuard;
use crate::tools::vendor_library::VendorLibrary;

/// A profiler that takes well-nested ranges. We ignore its errors. Its calls may block, so they are
/// made with no lock held.
trait Tool: Send + Sync {
    /// Called before a label's first range, possibly by several threads at once. One of the handles
    /// that they get is then passed to every `push` and `pop` of that label.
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

/// A tool that is listening, and its environment variable.
type Present = (&'static str, Box<dyn Tool>);

struct Tools {
    is_nvtx_allowed: bool,
    /// If this is empty, tools never keep a timer off the fast path.
    present: Vec<Present>,
}

static TOOLS: VendorLibrary<Tools> = VendorLibrary::new();

fn find_tools() -> Tools {
    let is_nvtx_allowed = is_allowed(NVTX);
    if !cfg!(feature = "nvtx") && is_nvtx_allowed && is_under_nsight() {
        warn_first_time!(
            "this program runs under Nsight, but was built without NVTX: add the cargo feature `nvtx` of timeprofile",
        );
    }
    let allowed = CANDIDATES.iter().filter(|(switch, _)| is_allowed(switch));
    Tools {
        is_nvtx_allowed,
        present: allowed.filter_map(|(switch, find)| Some((*switch, find()?))).collect(),
    }
}

/// The tools that are listening. The caller holds the re-entry guard.
fn present() -> &'static [Present] {
    TOOLS.get_or_load(find_tools).map_or(&[], |tools| &tools.present)
}

fn ask(question: impl FnOnce(&Tools) -> bool) -> bool {
    ReentryGuard::enter()
        .is_some_and(|_reentry_guard| TOOLS.get_or_load(find_tools).is_some_and(question))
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
/// If another thread is starting or stopping at that moment, it makes this call's change too, a little later.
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
///
/// ROCTx is sent no range during a pause, since rocprofv3 treats a pop without its push as fatal. A
/// range that begins during one is left out, and the calling thread's open ranges end here. Another
/// thread's range that ends during a pause is popped at that thread's first start or stop after it.
#[inline]
pub fn stop_capture() {
    if ENABLED {
        capture(false);
    }
}

fn capture(on: bool) {
    /// What the last call asked for, and what the tools were last told: at first, neither on nor off.
    static WANTED: AtomicU8 = AtomicU8::new(u8::MAX);
    static TOLD: AtomicU8 = AtomicU8::new(u8::MAX);
    static IS_TELLING: AtomicBool = AtomicBool::new(false);
    let Some(_reentry_guard) = ReentryGuard::enter() else { return };
    WANTED.store(on.into(), SeqCst);
    // One thread at a time tells the tools. That may block, so the others do not wait, but leave
    // their wish to it.
    while WANTED.load(SeqCst) != TOLD.load(SeqCst) && !IS_TELLING.swap(true, SeqCst) {
        let wanted = WANTED.load(SeqCst);
        if TOLD.swap(wanted, SeqCst) != wanted {
            present().iter().for_each(|(_, tool)| tool.capture(wanted == 1));
        }
        IS_TELLING.store(false, SeqCst);
    }
    device::set_profiling(on);
}
