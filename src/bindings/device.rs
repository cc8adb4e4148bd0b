//! A scope that also times a CUDA stream.

use std::ffi::c_void;

use super::SourceLine;
use super::scopes::HostScope;
use crate::api::profile::{Handle, on_device};

/// Fields drop in this order.
pub struct StreamScope {
    _device: on_device::OnStream,
    _host: HostScope,
}

impl StreamScope {
    /// # Safety
    /// As for `TimeProfile::scope_on_raw`.
    pub unsafe fn open(profile: &Handle, kind: usize, stream: *mut c_void, at: SourceLine) -> Self {
        let outermost = Some(profile).filter(|profile| !Handle::is_running(profile.timer_id(kind)));
        let _host = HostScope::open(profile, kind, at);
        // SAFETY: the caller has promised what is needed.
        let _device = unsafe { on_device::OnStream::begin(outermost, kind, stream, None) };
        Self { _device, _host }
    }
}
