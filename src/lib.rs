//! Timers.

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
#[cfg(feature = "mpi")]
pub mod mpi;
mod profile;
mod profile_kind;
mod record;
mod region;
mod report;
mod run;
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
