//! A name as a foreign caller gives it.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::refusal::{Fault, Status};

use crate::sys::text::fit;

/// Only a foreign caller makes one. Its `start` is null, or has `length` bytes that can be read.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Text<'a> {
    start: Option<NonNull<u8>>,
    length: usize,
    _borrows: PhantomData<&'a [u8]>,
}

impl<'a> Text<'a> {
    #[inline(always)]
    fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: the header asks this of the caller.
        Some(unsafe { std::slice::from_raw_parts(self.start?.as_ptr(), self.length) })
    }

    /// `what` it is, for the error.
    pub(super) fn check(self, what: &str) -> Result<&'a str, Fault> {
        let bytes =
            self.bytes().ok_or_else(|| Status::BadText.because(format!("{what} is null")))?;
        std::str::from_utf8(bytes).map_err(|_| {
            let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
            Status::BadText.because(format!("{what} is not UTF-8: {:?}", fit(&start, 60)))
        })
    }

    /// Only to be looked up. Whatever equals a name that was checked needs no check of its own.
    #[inline(always)]
    pub(super) fn unchecked(self) -> Option<&'a str> {
        // SAFETY: a lookup only hashes and compares its bytes.
        Some(unsafe { std::str::from_utf8_unchecked(self.bytes()?) })
    }
}
