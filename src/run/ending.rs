//! The ways in which a run can end, and the state that coordinates its ending.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use super::heartbeat::Heartbeat;
use super::signals::SignalWatch;
use crate::report::{Report, collected};

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Finalize,
    Drop,
    Panic,
    /// `exit` was called, with this status if the platform tells it.
    Exit(Option<u8>),
    Signal(c_int),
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
            Self::Signal(libc::SIGINT) => "SIGINT",
            Self::Signal(_) => "SIGTERM",
            other => other.into(),
        };
        report.collected.insert(collected::ENDED.to_owned(), name.into());
    }

    /// An ending is stored as one integer, so that a signal handler can set it. Zero is none.
    fn from_code(code: i32) -> Option<Self> {
        Some(match code {
            1 => Self::Finalize,
            2 => Self::Drop,
            3 => Self::Panic,
            4 => Self::Cancelled,
            5 => Self::Exit(None),
            0x100..0x200 => Self::Exit(Some(code as u8)),
            0x200.. => Self::Signal(code - 0x200),
            _ => return None,
        })
    }
}

/// What the threads that end a run share with the thread that writes its outputs. A signal handler
/// may use all of it: nothing here locks or allocates.
#[derive(Debug)]
pub struct EndState {
    /// The code of the first ending that was requested.
    requested: AtomicI32,
    pub heartbeat: Heartbeat,
    pub signal_watch: SignalWatch,
}

impl EndState {
    pub fn new(signal_watch: SignalWatch) -> Self {
        Self { requested: 0.into(), heartbeat: Heartbeat::default(), signal_watch }
    }

    /// Returns whether this was the first request, which is the only one that counts.
    pub fn request(&self, ending: Ending) -> bool {
        let code = (1..0x300).find(|&code| Ending::from_code(code) == Some(ending));
        code.is_some_and(|code| self.requested.compare_exchange(0, code, SeqCst, SeqCst).is_ok())
    }

    pub fn requested(&self) -> Option<Ending> {
        Ending::from_code(self.requested.load(SeqCst))
    }
}
