//! The ways in which a run ends.

use std::ffi::c_int;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::report::{Report, collected};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Finalize,
    Drop,
    Panic,
    /// With its status, where the platform tells it.
    Exit(Option<u8>),
    Signal(c_int),
    /// It has not ended, but may be killed before it does.
    Snapshot,
    /// It could not be opened after all, and writes nothing.
    Cancelled,
}

impl Ending {
    pub fn of_drop() -> Self {
        if std::thread::panicking() { Self::Panic } else { Self::Drop }
    }

    pub fn stamp(self, report: &mut Report) {
        report.is_partial =
            !matches!(self, Self::Finalize | Self::Drop | Self::Exit(None | Some(0)));
        report.collected.insert(collected::ENDED.to_owned(), self.to_string().into());
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Finalize => "finalize",
            Self::Drop => "drop",
            Self::Panic => "panic",
            Self::Exit(None) => "exit",
            Self::Exit(Some(status)) => return write!(f, "exit status {status}"),
            Self::Signal(libc::SIGINT) => "SIGINT",
            Self::Signal(_) => "SIGTERM",
            Self::Snapshot => "snapshot",
            Self::Cancelled => "cancellation",
        })
    }
}

/// The first ending that was asked for. It is one word, so that a signal handler can set it.
#[derive(Debug, Default)]
pub struct EndRequest(AtomicU64);

impl EndRequest {
    /// Returns whether it was the first.
    pub fn make(&self, ending: Ending) -> bool {
        let (kind, detail): (u64, u32) = match ending {
            Ending::Finalize => (1, 0),
            Ending::Drop => (2, 0),
            Ending::Panic => (3, 0),
            Ending::Exit(status) => (4, status.map_or(u32::MAX, u32::from)),
            Ending::Signal(number) => (5, number as u32),
            Ending::Cancelled => (6, 0),
            Ending::Snapshot => return false,
        };
        self.0.compare_exchange(0, kind << 32 | u64::from(detail), SeqCst, SeqCst).is_ok()
    }

    pub fn get(&self) -> Option<Ending> {
        let word = self.0.load(SeqCst);
        Some(match (word >> 32, word as u32) {
            (1, _) => Ending::Finalize,
            (2, _) => Ending::Drop,
            (3, _) => Ending::Panic,
            (4, status) => Ending::Exit(status.try_into().ok()),
            (5, number) => Ending::Signal(number as c_int),
            (6, _) => Ending::Cancelled,
            _ => return None,
        })
    }
}
