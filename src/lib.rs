//! Timers for CPU, GPU and MPI solvers, cheap enough to leave on.
//!
//! ```
//! use timeprofile::{Kind, TimeProfile};
//!
//! let tp = TimeProfile::new("cg");
//! tp.start(Kind::Init)?;
//! // … set up …
//! tp.switch(Kind::Init, Kind::Compute)?;
//! // … iterate …
//! tp.stop(Kind::Compute)?;
//! tp.print();
//! # Ok::<(), timeprofile::Error>(())
//! ```
//!
//! A start and stop costs little more than reading the clock twice. Timers may nest and overlap, on
//! any thread, and their self times always add up to the total. Misuse is an [`Error`], never a
//! panic. A timer stops on the thread that started it.
//!
//! | To | Use |
//! |---|---|
//! | time a solver's kinds of work | [`TimeProfile`], with [`Kind`] or your own [`kinds!`]; [`scope`] in its callees |
//! | time any code, in a call tree | [`function!`], [`region!`], [`iterations`], [`begin`] and [`end`] |
//! | time one thing, outside all reports | [`Timer`] |
//! | print or save everything at the end | [`init`] and [`set_metadata`]; `mpi::init` for a whole job |
//! | read, merge, compare or export figures | [`Report`], [`Stats`], [`Diff`] and [`Format`] |
//! | see ranges in a vendor's profiler | the features `nvtx`, `roctx` and `craypat`, and [`tools`] |
//! | time a GPU | `TimeProfile::scope_on` with the feature `cuda`, or [`set_device_sync`] |
//!
//! Without the default feature `enable`, the same API compiles to nothing. A library should depend
//! on this crate with `default-features = false`, so that the application decides. The README lists
//! all features, and the folder `docs` holds the manual.

mod clock;
mod console;
mod device;
mod diff;
mod enable;
mod error;
mod figures;
mod file;
mod format;
mod kinds;
mod label;
mod launcher;
mod ledger;
mod lock;
#[cfg(all(doctest, feature = "enable"))]
mod manual;
#[cfg(feature = "mpi")]
pub mod mpi;
mod profile;
mod profile_kind;
mod record;
mod region;
mod report;
mod run;
mod system;
mod table;
#[cfg(all(test, feature = "enable"))]
mod tests;
mod timer;
pub mod tools;

pub use device::set_device_sync;
pub use diff::Diff;
pub use error::Error;
pub use figures::{RankSpread, Stats};
pub use format::Format;
#[cfg(feature = "json")]
pub use format::ReadError;
pub use kinds::Kinds;
#[cfg(feature = "cuda")]
pub use profile::DeviceScope;
pub use profile::{Scope, TimeProfile, reset, scope};
pub use profile_kind::ProfileKind;
pub use region::{Iterations, begin, begin_with_id, end, iterations};
pub use report::{Report, Value, set_metadata};
pub use run::{Run, RunError, init};
pub use table::Tables;
pub use timer::Timer;

/// A shorter name for [`ProfileKind`].
pub use profile_kind::ProfileKind as Kind;

/// For the macros. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::enable::ENABLED;
    pub use crate::kinds::{KindTable, Labels};
    pub use crate::ledger::Site;
    pub use crate::region::Region;
}
