//! Where in a C or C++ source a call was made.

use std::ffi::CStr;
use std::panic::Location;

use crate::account::{Action, CallSite, Caller};
use crate::threads::operations::KindChange;
use crate::threads::update;

/// An [`Error`](crate::Error) needs a place in Rust source. This one is given, and cut out of the
/// message again.
pub(super) const STAND_IN: Caller = Location::caller();

/// A file and a line in one word, as the header packs them. From the top: 48 bits for the address
/// of the file's name, 15 for the line, and a flag. Zero means unknown, for either.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct SourceLine(u64);

impl SourceLine {
    /// Whether the caller's `tp_figures` has the fields that 0.2.1 added. Programs that were
    /// compiled with an older header pass a shorter one.
    pub fn has_long_figures(self) -> bool {
        self.0 & 1 != 0
    }
    /// For calls that take none.
    pub(super) const UNKNOWN: Self = Self(0);

    /// `TP_QUIETLY`, a line without a file. A library gives it for the calls that it makes on a
    /// program's behalf, whose refusals the program could do nothing about.
    pub(super) const QUIET: Self = Self(2);

    #[inline(always)]
    pub(super) fn change(self, action: Action) -> KindChange {
        KindChange(action, Some(CallSite::foreign(self.0)))
    }

    pub(super) fn of_call_site(call_site: CallSite) -> Option<String> {
        match call_site.caller() {
            Some(caller) => Some(caller.to_string()),
            None => Self(call_site.word()).in_source(),
        }
    }

    fn in_source(self) -> Option<String> {
        let address = Some(self.0 >> 16).filter(|&address| address != 0)?;
        // SAFETY: the header takes it from `__FILE__`, and only a `SourceLine` makes a foreign `CallSite`.
        let file = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(address as usize)) };
        Some(match self.0 as u16 >> 1 {
            0 => file.to_string_lossy().into_owned(),
            line => format!("{}:{line}", file.to_string_lossy()),
        })
    }

    /// Fortran tells no file or line, and then the innermost region is the best clue.
    pub(super) fn describe(self) -> String {
        let region = || {
            update(
                |account| Some(format!("in region {:?}", account.regions.innermost()?)),
                |_| None,
            )
        };
        self.in_source().or_else(region).unwrap_or_else(|| "outside all regions".to_owned())
    }
}
