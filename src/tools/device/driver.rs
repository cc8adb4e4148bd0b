//! The few calls that we make to the CUDA driver. None waits for the device, and none panics: a
//! failure is reported once, and gives `None`.

use std::ffi::c_void;
use std::sync::atomic::AtomicBool;

use cudarc::driver::sys::{self, CUresult, CUstreamCaptureMode, CUstreamCaptureStatus};

use crate::sys::console::warn_once;
use crate::sys::lock::Once;
use crate::tools::vendor_library::User;

/// Opaque handles, which any thread may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContextHandle(pub usize);
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StreamHandle(pub usize);
#[derive(Clone, Copy, Debug)]
pub struct EventHandle(usize);

/// Looked up by name, because cudarc's wrappers panic on a missing symbol, and which of them exist
/// depends on the CUDA version that other crates ask for.
struct CudaDriver {
    get_context: unsafe extern "C" fn(*mut usize) -> u32,
    push_context: unsafe extern "C" fn(usize) -> u32,
    pop_context: unsafe extern "C" fn(*mut usize) -> u32,
    context_of: unsafe extern "C" fn(usize, *mut usize) -> u32,
    is_capturing: unsafe extern "C" fn(usize, *mut u32) -> u32,
    exchange_capture_mode: unsafe extern "C" fn(*mut u32) -> u32,
    create_event: unsafe extern "C" fn(*mut usize, u32) -> u32,
    destroy_event: unsafe extern "C" fn(usize) -> u32,
    record_event: unsafe extern "C" fn(usize, usize) -> u32,
    elapsed: unsafe extern "C" fn(*mut f32, usize, usize) -> u32,
    start_profiler: unsafe extern "C" fn() -> u32,
    stop_profiler: unsafe extern "C" fn() -> u32,
}

static USER: User = User::new();

/// `None` in a child that was forked after its parent had used the driver.
fn driver() -> Option<&'static CudaDriver> {
    static DRIVER: Once<Option<CudaDriver>> = Once::new();
    static MISSING: AtomicBool = AtomicBool::new(false);
    USER.claim().then_some(())?;
    // SAFETY: the fields have the types that `cuda.h` declares, with handles as integers.
    let driver = DRIVER.get_or_race(|| unsafe { load() }).as_ref();
    if driver.is_none() {
        let message =
            "no CUDA driver was found, so there is no device time and no CUDA profiler control";
        warn_once(&MISSING, message);
    }
    driver
}

pub fn is_in_use() -> bool {
    USER.is_this_process()
}

unsafe fn load() -> Option<CudaDriver> {
    // SAFETY: loads the driver, as any CUDA program does. `culib` panics only if it is absent.
    let library = unsafe { sys::is_culib_present().then(|| sys::culib()) }?;
    macro_rules! function {
        ($name:literal) => {
            // SAFETY: our caller vouches for the type, and cudarc never unloads the library.
            *unsafe { library.get($name.as_bytes()) }.ok()?
        };
    }
    Some(CudaDriver {
        get_context: function!("cuCtxGetCurrent"),
        push_context: function!("cuCtxPushCurrent_v2"),
        pop_context: function!("cuCtxPopCurrent_v2"),
        context_of: function!("cuStreamGetCtx"),
        is_capturing: function!("cuStreamIsCapturing"),
        exchange_capture_mode: function!("cuThreadExchangeStreamCaptureMode"),
        create_event: function!("cuEventCreate"),
        destroy_event: function!("cuEventDestroy_v2"),
        record_event: function!("cuEventRecord"),
        elapsed: function!("cuEventElapsedTime"),
        start_profiler: function!("cuProfilerStart"),
        stop_profiler: function!("cuProfilerStop"),
    })
}

fn check(call: &str, status: u32) -> Option<()> {
    static FAILED: AtomicBool = AtomicBool::new(false);
    if status != CUresult::CUDA_SUCCESS as u32 {
        warn_once(
            &FAILED,
            format_args!(
                "{call} failed with CUDA error {status}. Host times are not affected, and further failures are not reported"
            ),
        );
        return None;
    }
    Some(())
}

pub fn set_profiling(on: bool) {
    let Some(driver) = driver() else { return };
    let (name, call) = if on {
        ("cuProfilerStart", driver.start_profiler)
    } else {
        ("cuProfilerStop", driver.stop_profiler)
    };
    // SAFETY: it takes no arguments.
    check(name, unsafe { call() });
}

impl ContextHandle {
    fn current() -> Option<Self> {
        let mut current = 0;
        // SAFETY: the pointer is to a handle.
        check("cuCtxGetCurrent", unsafe { (driver()?.get_context)(&mut current) })?;
        Some(Self(current))
    }

    /// Runs `act` in this context, and leaves the thread's own as it was.
    pub fn enter<R>(self, act: impl FnOnce() -> Option<R>) -> Option<R> {
        let driver = driver()?;
        if Self::current()? == self {
            return act();
        }
        // SAFETY: whoever gave us the context keeps it alive.
        check("cuCtxPushCurrent", unsafe { (driver.push_context)(self.0) })?;
        let result = act();
        // Destroying a context pops it.
        if Self::current() == Some(self) {
            // SAFETY: the pointer is to a handle.
            check("cuCtxPopCurrent", unsafe { (driver.pop_context)(&mut 0) });
        }
        result
    }
}

impl StreamHandle {
    /// # Safety
    /// The stream is alive.
    pub unsafe fn context(self) -> Option<ContextHandle> {
        let mut context = 0;
        // SAFETY: the caller vouches for the stream, and the pointer is to a handle.
        check("cuStreamGetCtx", unsafe { (driver()?.context_of)(self.0, &mut context) })?;
        Some(ContextHandle(context))
    }

    /// Returns `None` without recording while the stream is being captured: the event would become
    /// a part of the user's graph.
    ///
    /// # Safety
    /// The stream is alive, and its context is the event's and is current.
    pub unsafe fn record(self, event: EventHandle) -> Option<()> {
        let (driver, mut status) = (driver()?, 0);
        // SAFETY: the caller vouches for the stream, and the pointer is to an enum of 32 bits.
        let asked = unsafe { (driver.is_capturing)(self.0, &mut status) };
        if asked == CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT as u32 {
            return None;
        }
        check("cuStreamIsCapturing", asked)?;
        (status == CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as u32).then_some(())?;
        // SAFETY: the caller vouches for both.
        check("cuEventRecord", unsafe { (driver.record_event)(event.0, self.0) })
    }
}

pub enum Elapsed {
    Nanos(u64),
    NotReady,
}

impl EventHandle {
    /// In the current context.
    pub fn new() -> Option<Self> {
        let (mut event, with_timing) = (0, 0);
        // SAFETY: the pointer is to a handle.
        check("cuEventCreate", unsafe { (driver()?.create_event)(&mut event, with_timing) })?;
        Some(Self(event))
    }

    /// # Safety
    /// Its context is alive, and it is not used again.
    pub unsafe fn destroy(self) {
        if let Some(driver) = driver() {
            // SAFETY: the caller vouches for the event.
            check("cuEventDestroy", unsafe { (driver.destroy_event)(self.0) });
        }
    }

    /// # Safety
    /// The context of both events is alive.
    pub unsafe fn until(self, end: Self) -> Option<Elapsed> {
        let mut milliseconds = 0.0;
        // SAFETY: the caller vouches for the events, and the pointer is to a float.
        let status = unsafe { (driver()?.elapsed)(&mut milliseconds, self.0, end.0) };
        if status == CUresult::CUDA_ERROR_NOT_READY as u32 {
            return Some(Elapsed::NotReady);
        }
        check("cuEventElapsedTime", status)?;
        Some(Elapsed::Nanos((f64::from(milliseconds) * 1e6).round() as u64))
    }
}

/// Runs `act` so that its queries cannot spoil a graph that any thread is capturing.
pub fn beside_captures<R>(act: impl FnOnce() -> Option<R>) -> Option<R> {
    let (driver, mut mode) =
        (driver()?, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32);
    let mut exchange = || {
        // SAFETY: the pointer is to an enum of 32 bits.
        let status = unsafe { (driver.exchange_capture_mode)(&mut mode) };
        check("cuThreadExchangeStreamCaptureMode", status)
    };
    exchange()?;
    let result = act();
    exchange();
    result
}

impl From<*mut c_void> for StreamHandle {
    fn from(stream: *mut c_void) -> Self {
        Self(stream as usize)
    }
}
