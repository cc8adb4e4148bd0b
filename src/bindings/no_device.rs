//! Without the feature `cuda`, a scope on a stream times only the host, and the report says so.

use std::ffi::c_void;

use super::SourceLine;
use super::refusal::{Status, attempt};
use super::scopes::HostScope;
use crate::api::profile::Handle;

pub struct StreamScope {
    _host: HostScope,
}

impl StreamScope {
    /// # Safety
    /// It asks for nothing, but its counterpart does.
    pub unsafe fn open(profile: &Handle, kind: usize, _: *mut c_void, at: SourceLine) -> Self {
        let message = "cannot time a stream: the library was built without TIMEPROFILE_CUDA";
        _ = attempt::<()>(at, || Err(Status::NotBuiltIn.because(message)));
        Self { _host: HostScope::open(profile, kind, at) }
    }
}
