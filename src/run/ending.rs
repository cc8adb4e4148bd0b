//! The ways in which a run can end.

use std::ffi::c_int;

use crate::report::{Report, collected};

use crate::sys::signal;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Finalize,
    Drop,
    Panic,
    /// `exit` was called, with this status if the platform tells it.
    Exit(Option<u8>),
    Signal(c_int),
    /// The program is about to call `MPI_Abort`.
    #[cfg(feature = "bindings")]
    Abort,
    /// Marks a snapshot: the run has not ended, but may be killed before it does. It is never
    /// requested.
    Snapshot,
    /// The run could not be opened after all, and writes nothing.
    Cancelled,
}

impl Ending {
    pub fn of_drop() -> Self {
        if std::thread::panicking() { Self::Panic } else { Self::Drop }
    }

    /// Records in the report how the run ended, and whether that makes the report partial.
    pub fn stamp(self, report: &mut Report) {
        report.is_partial =
            !matches!(self, Self::Finalize | Self::Drop | Self::Exit(None | Some(0)));
        let name = match self {
            Self::Exit(Some(status)) => &format!("exit status {status}"),
            Self::Signal(number) => signal::name(number),
            other => other.into(),
        };
        report.collected.insert(collected::ENDED.to_owned(), name.into());
    }
}
