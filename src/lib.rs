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
//! | time any code, in a call tree | [`function!`], [`region!`], [`iterations`], [`begin`] and [`end`], [`Region`] |
//! | tell waiting from work | [`wait!`], or the kind `Comms` |
//! | time a whole `impl` or module, or the spans of `tracing` | `#[timed]` with the feature `macros`; `tracing::layer` with the feature `tracing` |
//! | put workers' and async code's regions below their caller's | [`here`] and [`future`] |
//! | time one thing, outside all reports | [`Timer`] |
//! | print or save everything at the end | [`init`] and [`set_metadata`]; `mpi::init` for a whole job |
//! | read, merge, compare or export figures | [`Report`], [`Stats`], [`Merger`], [`Diff`], [`Scaling`] and [`Format`] |
//! | see ranges in a vendor's profiler | the features `nvtx`, `roctx` and `craypat`, and [`tools`] |
//! | time a GPU | `TimeProfile::scope_on` with the feature `cuda`, or [`set_device_sync`] |
//!
//! Without the default feature `enable`, the same API compiles to nothing. A library should depend
//! on this crate with `default-features = false`, so that the application decides. The README lists
//! all features, and the folder `docs` holds the manual.

mod account;
mod api;
#[cfg(feature = "bindings")]
#[doc(hidden)]
pub mod bindings;
#[cfg(all(doctest, feature = "enable"))]
#[path = "tests/manual.rs"]
mod manual;
mod output;
mod report;
mod run;
mod sys;
#[cfg(all(test, feature = "enable"))]
mod tests;
mod threads;
pub mod tools;

pub use api::error::Error;
pub use api::future::{Timed, future};
pub use api::kinds::Kinds;
#[cfg(feature = "cuda")]
pub use api::profile::DeviceScope;
pub use api::profile::{Scope, TimeProfile, reset, scope};
pub use api::profile_kind::ProfileKind;
pub use api::region::{Iterations, Region, begin, begin_with_id, end, iterations};
pub use api::timer::Timer;
#[cfg(feature = "tracing")]
pub use api::tracing;
pub use api::workers::{Entered, Here, here};
pub use output::Format;
#[cfg(feature = "json")]
pub use output::ReadError;
pub use output::findings::{Finding, FindingKind};
pub use output::table::Tables;
pub use report::{
    Bin, Efficiency, RankSpread, Report, ReportRow, Section, Stats, Steps, ThreadSpread, Value,
};
pub use report::{Bottleneck, Limit, Scaling, ScalingError, ScalingPoint, ScalingRow, Study};
pub use report::{Diff, DiffRow, MergeError, Merger, Verdict};
#[cfg(feature = "mpi")]
pub use run::mpi;
pub use run::{Run, RunError, init, set_metadata};
pub use sys::enable::ENABLED;
pub use tools::device::set_device_sync;

/// Times a function, or each function of an `impl`, a trait or an inline module, under the name
/// that [`function!`] gives.
///
/// ```
/// struct Multigrid(usize);
///
/// #[timeprofile::timed]
/// impl Multigrid {
///     fn cycle(&mut self) {}
///
///     #[timed(name = "checkpoint")]
///     async fn save(&self) {}
///
///     #[timed(skip)]
///     fn levels(&self) -> usize { self.0 }
/// }
/// ```
///
/// An `async fn` is timed as by [`future`], below the regions that are open at its first poll. A
/// `const fn` is passed over. Put this above `#[async_trait]` and others that rewrite an `async fn`.
#[cfg(feature = "macros")]
#[doc(inline)]
pub use sys::enable::timed;

/// A shorter name for [`ProfileKind`].
pub use api::profile_kind::ProfileKind as Kind;

/// For the macros. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::account::{KindTable, Labels, Site};
    pub use crate::sys::enable::ENABLED;
}
