//! The few calls that we make to the CUDA driver. None waits for the device, and none panics: a
//! failure is reported once, and gives `None`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;

use cudarc::driver::sys::{CUresult, CUstreamCaptureMode, CUstreamCaptureStatus};

use crate::sys::console::warn_first_time;
use crate::tools::vendor_library::VendorLibrary;

/// A `CUcontext`. Like the other two handles, it is opaque, and any thread may use it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ContextHandle(pub usize);
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StreamHandle(pub usize);
#[derive(Clone, Copy, Debug)]
pub struct EventHandle(usize);

/// The name under which the driver is installed. cudarc would try `libcuda.so` first, which may be the
/// toolkit's stub. Once loaded, that also takes the driver's place for the program itself.
const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// Declares the table of the driver's functions, and the function that fills it. They are looked up
/// by name because cudarc's wrappers panic on a missing symbol, and because which wrappers exist
/// depends on the CUDA version that other crates ask for.
macro_rules! driver_functions {
    ($($name:ident($($argument:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct CudaDriver {
            $($name: unsafe extern "C" fn($($argument),*) -> u32,)*
        }

        fn load() -> Option<CudaDriver> {
            // SAFETY: this loads the driver, as any CUDA program does, and it is never unloaded. The
            // types are those that `cuda.h` declares.
            unsafe {
                let library = std::mem::ManuallyDrop::new(libloading::Library::new(LIBRARY).ok()?);
                Some(CudaDriver { $($name: *library.get(stringify!($name).as_bytes()).ok()?,)* })
            }
        }
    };
}

// Handles are given as `usize`, and enums as `u32`.
driver_functions! {
    cuCtxGetCurrent(*mut usize);
    cuCtxPushCurrent_v2(usize);
    cuCtxPopCurrent_v2(*mut usize);
    cuStreamGetCtx(usize, *mut usize);
    cuStreamIsCapturing(usize, *mut u32);
    cuThreadExchangeStreamCaptureMode(*mut u32);
    cuEventCreate(*mut usize, u32);
    cuEventDestroy_v2(usize);
    cuEventRecord(usize, usize);
    cuEventElapsedTime(*mut f32, usize, usize);
    cuProfilerStart();
    cuProfilerStop();
}

/// Calls one of those functions. Gives `None` if it fails, or if there is no driver.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        driver().and_then(|driver| check(stringify!($name), (driver.$name)($($argument),*)))
    };
}

static DRIVER: VendorLibrary<Option<CudaDriver>> = VendorLibrary::new();

/// `None` if there is no driver, and in a child that was forked after its parent had used it.
fn driver() -> Option<&'static CudaDriver> {
    let driver = DRIVER.get_or_load(load)?.as_ref();
    if driver.is_none() {
        warn_first_time!(
            "no CUDA driver was found, so there is no device time and no CUDA profiler control"
        );
    }
    driver
}

pub fn is_in_use() -> bool {
    DRIVER.is_ours()
}

fn check(function: &str, status: u32) -> Option<()> {
    let is_success = status == CUresult::CUDA_SUCCESS as u32;
    if !is_success {
        warn_first_time!(
            "{} failed with CUDA error {status}. Host times are not affected, and further failures are not reported",
            function.trim_end_matches("_v2")
        );
    }
    is_success.then_some(())
}

/// CUDA's profiler control, for `nsys -c cudaProfilerApi` and `ncu --profile-from-start off`.
pub fn set_profiling(on: bool) {
    static IS_ON: AtomicBool = AtomicBool::new(false);
    // A stop before any start is meant for the other tools, and may come before there is a context.
    if IS_ON.swap(on, Relaxed) != on {
        // SAFETY: neither takes an argument.
        let done = unsafe { if on { call!(cuProfilerStart()) } else { call!(cuProfilerStop()) } };
        // It fails on a thread that has no context yet, and the next call must try again.
        IS_ON.store(done.map_or(!on, |()| on), Relaxed);
    }
}

impl ContextHandle {
    fn current() -> Option<Self> {
        let mut current = 0;
        // SAFETY: the pointer is to a handle.
        unsafe { call!(cuCtxGetCurrent(&mut current)) }.map(|()| Self(current))
    }

    /// Runs `act` in this context, and leaves the thread's own as it was.
    pub fn enter<R>(self, act: impl FnOnce() -> Option<R>) -> Option<R> {
        if Self::current()? == self {
            return act();
        }
        // SAFETY: whoever gave us the context keeps it alive.
        unsafe { call!(cuCtxPushCurrent_v2(self.0)) }?;
        let result = act();
        // If `act` has destroyed the context, that has popped it already.
        if Self::current() == Some(self) {
            // SAFETY: the pointer is to a handle.
            unsafe { call!(cuCtxPopCurrent_v2(&mut 0)) };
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
        unsafe { call!(cuStreamGetCtx(self.0, &mut context)) }.map(|()| ContextHandle(context))
    }

    /// Returns `None` without recording while the stream is being captured: the event would become
    /// a part of the user's graph.
    ///
    /// # Safety
    /// The stream is alive, and its context is the event's and is current.
    pub unsafe fn record(self, event: EventHandle) -> Option<()> {
        let mut status = 0;
        // SAFETY: the caller vouches for the stream, and the pointer is to an enum of 32 bits.
        let asked = unsafe { (driver()?.cuStreamIsCapturing)(self.0, &mut status) };
        if asked == CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT as u32 {
            return None;
        }
        check("cuStreamIsCapturing", asked)?;
        (status == CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as u32).then_some(())?;
        // SAFETY: the caller vouches for both.
        unsafe { call!(cuEventRecord(event.0, self.0)) }
    }
}

impl EventHandle {
    /// Creates an event in the current context.
    pub fn new() -> Option<Self> {
        let (mut event, with_timing) = (0, 0);
        // SAFETY: the pointer is to a handle.
        unsafe { call!(cuEventCreate(&mut event, with_timing)) }.map(|()| Self(event))
    }

    /// # Safety
    /// Its context is alive, and it is not used again.
    pub unsafe fn destroy(self) {
        // SAFETY: the caller vouches for the event.
        unsafe { call!(cuEventDestroy_v2(self.0)) };
    }

    /// The nanoseconds from this event to `end`, once the device has reached both.
    ///
    /// # Safety
    /// The context of both events is alive.
    pub unsafe fn until(self, end: Self) -> Option<Poll<u64>> {
        let mut milliseconds = 0.0;
        // SAFETY: the caller vouches for the events, and the pointer is to a float.
        let status = unsafe { (driver()?.cuEventElapsedTime)(&mut milliseconds, self.0, end.0) };
        if status == CUresult::CUDA_ERROR_NOT_READY as u32 {
            return Some(Poll::Pending);
        }
        check("cuEventElapsedTime", status)?;
        Some(Poll::Ready((f64::from(milliseconds) * 1e6).round() as u64))
    }
}

/// Runs `act` so that its queries cannot spoil a graph that any thread is capturing.
pub fn beside_captures<R>(act: impl FnOnce() -> Option<R>) -> Option<R> {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
    // SAFETY: the pointer is to an enum of 32 bits.
    let mut exchange = || unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) };
    exchange()?;
    let result = act();
    exchange();
    result
}
