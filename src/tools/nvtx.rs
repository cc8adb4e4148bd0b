//! NVTX ranges, for NVIDIA's Nsight tools. We use the raw interface and register each name once, so
//! that a range allocates nothing.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use nvtx::sys::{
    self, ColorType, EventAttributes, MessageType, MessageValue, PayloadType, PayloadValue, ffi,
};

use super::Tool;
use crate::account::label::{Label, Subject, c_string};

struct Nvtx {
    /// An opaque handle, which any thread may use.
    domain: usize,
    capture_range: AtomicU64,
}

const NO_RANGE: u64 = u64::MAX;

pub(super) fn find() -> Option<Box<dyn Tool>> {
    // SAFETY: the name is a C string.
    let domain = unsafe { ffi::nvtxDomainCreateA(c"timeprofile".as_ptr()) };
    // With no tool attached, NVTX answers null and ignores all calls.
    let is_attached = !domain.is_null() || super::is_under_nsight();
    is_attached
        .then(|| Box::new(Nvtx { domain: domain as usize, capture_range: NO_RANGE.into() }) as _)
}

impl Nvtx {
    fn domain(&self) -> ffi::nvtxDomainHandle_t {
        self.domain as _
    }

    fn register_string(&self, text: &std::ffi::CStr) -> usize {
        // SAFETY: the domain is never destroyed, and the text is a C string.
        unsafe { ffi::nvtxDomainRegisterStringA(self.domain(), text.as_ptr()) as usize }
    }
}

fn attributes(message: usize, category: u32, color: u32, payload: Option<u64>) -> EventAttributes {
    let payload_type = match payload {
        Some(_) => PayloadType::NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
        None => PayloadType::NVTX_PAYLOAD_UNKNOWN,
    };
    EventAttributes {
        version: sys::NVTX_VERSION as u16,
        size: sys::NVTX_EVENT_ATTRIBUTES_SIZE as u16,
        category,
        colorType: ColorType::NVTX_COLOR_ARGB.into(),
        color,
        payloadType: payload_type.into(),
        reserved0: 0,
        payload: PayloadValue { ullValue: payload.unwrap_or(0) },
        messageType: MessageType::NVTX_MESSAGE_TYPE_REGISTERED.into(),
        message: MessageValue { registered: message as _ },
    }
}

fn category(label: &Label) -> u32 {
    match label.subject {
        Subject::Kind { index, .. } => index + 1,
        Subject::Region { .. } => 0,
    }
}

impl Tool for Nvtx {
    fn register(&self, label: &'static Label) -> usize {
        if let Subject::Kind { label: kind, .. } = label.subject {
            let name = c_string(kind);
            // SAFETY: the domain is never destroyed, and the name is a C string.
            unsafe { ffi::nvtxDomainNameCategoryA(self.domain(), category(label), name.as_ptr()) };
        }
        self.register_string(label.c_text)
    }

    fn push(&self, label: &'static Label, message: usize, turn: Option<u64>) -> bool {
        let attributes = attributes(message, category(label), label.argb, turn);
        // SAFETY: the message was registered with this domain.
        unsafe { ffi::nvtxDomainRangePushEx(self.domain(), &attributes) };
        true
    }

    fn pop(&self, _: usize) {
        // SAFETY: the domain is never destroyed.
        unsafe { ffi::nvtxDomainRangePop(self.domain()) };
    }

    fn capture(&self, on: bool) {
        if on {
            let attributes = attributes(self.register_string(c"capture"), 0, 0xFFD9_D9D9, None);
            // SAFETY: the message was registered with this domain.
            let range = unsafe { ffi::nvtxDomainRangeStartEx(self.domain(), &attributes) };
            self.capture_range.store(range, Relaxed);
        } else if let range = self.capture_range.swap(NO_RANGE, Relaxed)
            && range != NO_RANGE
        {
            // SAFETY: the range was started in this domain, and has not ended.
            unsafe { ffi::nvtxDomainRangeEnd(self.domain(), range) };
        }
    }
}
