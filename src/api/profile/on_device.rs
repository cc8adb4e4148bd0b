//! Scopes that also time a CUDA stream.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};

use super::{Scope, TimeProfile};
use crate::account::Identity;
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::report::Stats;
use crate::sys::enable::Live;
use crate::threads::Registry;
use crate::tools::device::driver::Stream;
use crate::tools::device::events::{Interval, Recipient};

/// Times a kind on the host and on a CUDA stream until it is dropped. From
/// [`TimeProfile::scope_on`].
#[derive(Debug)]
#[must_use = "the timer stops when this is dropped: bind it with `let _scope = …`"]
pub struct DeviceScope<K: Kinds = ProfileKind> {
    device: Live<OnStream>,
    _host: Scope<K>,
}

#[derive(Debug)]
struct OnStream {
    interval: Option<Interval>,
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
        // As on the host, only the outermost interval counts.
        let is_outermost = !self.is_running(kind);
        let host = self.scope(kind);
        let device = Live::new(|| {
            let context: Option<&Arc<CudaContext>> = owned.map(|stream| stream.context());
            let handle = self.handle().filter(|_| is_outermost && self.is_running(kind));
            // SAFETY: our callers vouch for the stream and its context.
            let interval = handle.and_then(|handle| unsafe {
                Interval::begin(Stream::from(raw), context, handle.identity.clone(), kind.index())
            });
            OnStream { interval, _keeps_alive: owned.cloned() }
        });
        DeviceScope { device, _host: host }
    }
}

impl Recipient for Identity {
    fn add_device_time(&self, kind: usize, nanos: u64) {
        let stats = Stats { device_time: nanos.into(), device_count: 1, ..Stats::default() };
        Registry::lock().add_to_kind(self, kind, &stats);
    }
}

impl<K: Kinds> Drop for DeviceScope<K> {
    #[inline]
    fn drop(&mut self) {
        if let Some(interval) = self.device.get_mut().and_then(|device| device.interval.take()) {
            interval.end();
        }
    }
}
