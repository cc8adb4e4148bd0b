//! Scopes that also time a CUDA stream.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::{Handle, Scope, TimeProfile};
use crate::account::ProfileInfo;
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::report::Stats;
use crate::sys::enable::Live;
use crate::threads::Registry;
use crate::tools::device::driver::StreamHandle;
use crate::tools::device::events::{DeviceInterval, DeviceTimeSink};

/// Times a kind on the host and on a CUDA stream until it is dropped. From
/// [`TimeProfile::scope_on`].
#[derive(Debug)]
#[must_use = "the timer stops when this is dropped: bind it with `let _scope = …`"]
pub struct DeviceScope<K: Kinds = ProfileKind> {
    _device: Live<OnStream>,
    _host: Scope<K>,
}

#[derive(Debug)]
pub struct OnStream {
    interval: Option<DeviceInterval>,
    _keeps_alive: Option<Arc<CudaStream>>,
}

impl<K: Kinds> TimeProfile<K> {
    /// As [`scope`](Self::scope), and also measures how long the stream takes for the work that is
    /// queued on it meanwhile: see [`Stats::device_time`]. Feature `cuda`.
    ///
    /// Neither opening nor closing it waits for the device. [`stats`](Self::stats), resets and
    /// reports do, for the scopes that have closed.
    ///
    /// ```no_run
    /// use timeprofile::{Kind, TimeProfile};
    ///
    /// let stream = cudarc::driver::CudaContext::new(0)?.default_stream();
    /// let tp = TimeProfile::new("solver");
    /// let on_device = {
    ///     let _copy = tp.scope_on(Kind::H2D, &stream);
    ///     stream.clone_htod(&[1.0f32; 1024])?
    /// };
    /// println!("{:?}", tp.stats(Kind::H2D).device_time());
    /// # Ok::<(), cudarc::driver::DriverError>(())
    /// ```
    ///
    /// - Waiting for closed scopes gives up after 10 s in which none finishes.
    /// - Each context has at most 4,096 pairs of events. A scope has no device time while the GPU
    ///   is that far behind, or while its stream is being captured into a graph.
    /// - A stream of a green context has no device time before CUDA 13.
    /// - A missing driver or a failed call is reported once on standard error, and the host's
    ///   timers go on.
    /// - A child that is forked after its parent's first device scope does not call CUDA.
    /// - Your program may give cudarc any `cuda-NNNNN` feature. Without one, cudarc takes the
    ///   version from `CUDARC_CUDA_VERSION`, or from `nvcc`, whose version it must know, or else
    ///   its latest.
    #[inline]
    #[track_caller]
    pub fn scope_on(&self, kind: K, stream: &Arc<CudaStream>) -> DeviceScope<K> {
        // SAFETY: the guard keeps the stream alive, and the pool keeps its context.
        unsafe { self.open_on(kind, stream.cu_stream().cast(), Some(stream)) }
    }

    /// As [`scope_on`](Self::scope_on), for a `CUstream` or `cudaStream_t` from any binding. Null is
    /// the default stream of the thread's current context.
    ///
    /// # Safety
    /// The stream must outlive the guard. Its context must not be destroyed or reset while the
    /// process still uses this library: the events in it are kept for reuse.
    #[inline]
    #[track_caller]
    pub unsafe fn scope_on_raw(&self, kind: K, stream: *mut c_void) -> DeviceScope<K> {
        // SAFETY: the caller has promised what is needed.
        unsafe { self.open_on(kind, stream, None) }
    }

    #[inline]
    #[track_caller]
    unsafe fn open_on(
        &self,
        kind: K,
        raw: *mut c_void,
        owned: Option<&Arc<CudaStream>>,
    ) -> DeviceScope<K> {
        let outermost = self.handle().filter(|_| !self.is_running(kind));
        let _host = self.scope(kind);
        // SAFETY: our callers vouch for the stream and its context.
        let _device = Live::new(|| unsafe { OnStream::begin(outermost, kind.index(), raw, owned) });
        DeviceScope { _device, _host }
    }
}

impl OnStream {
    /// Follows the opening of the host's scope. As there, only the `outermost` interval counts.
    ///
    /// # Safety
    /// As for [`TimeProfile::scope_on_raw`].
    pub unsafe fn begin(
        outermost: Option<&Handle>,
        kind: usize,
        raw: *mut c_void,
        owned: Option<&Arc<CudaStream>>,
    ) -> Self {
        let context = owned.map(|stream| stream.context());
        // SAFETY: the caller vouches for the stream and its context.
        let interval = outermost
            .filter(|handle| Handle::is_running(handle.timer_id(kind)))
            .and_then(|handle| unsafe {
                DeviceInterval::begin(
                    StreamHandle(raw as usize),
                    context,
                    handle.info.clone(),
                    kind,
                )
            });
        Self { interval, _keeps_alive: owned.cloned() }
    }
}

impl DeviceTimeSink for ProfileInfo {
    fn add_device_time(&self, kind: usize, nanos: u64) {
        let stats = Stats { device_time: nanos.into(), device_count: 1, ..Stats::default() };
        Registry::lock().add_to_kind(self, kind, &stats);
    }
}

impl Drop for OnStream {
    #[inline]
    fn drop(&mut self) {
        if let Some(interval) = self.interval.take() {
            interval.end();
        }
    }
}
