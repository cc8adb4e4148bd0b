//! Without the feature `cuda`, a scope on a stream times only the host, and the report says so.

use std::ffi::c_void;

use super::Place;
use super::refusal::{Status, attempt};
use super::scopes::HostScope;
use crate::api::profile::Handle;

pub struct OnStream {
    _host: HostScope,
}

impl OnStream {
    /// # Safety
    /// It asks for nothing, but its counterpart does.
    pub unsafe fn open(profile: &Handle, kind: usize, _: *mut c_void, at: Place) -> Self {
        let message = "cannot time a stream: the library was built without TIMEPROFILE_CUDA";
        _ = attempt::<()>(at, || Err(Status::NotBuiltIn.because(message)));
        Self { _host: HostScope::open(profile, kind, at) }
    }
}
