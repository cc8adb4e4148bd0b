//! What `crates/capi` exports to C, C++ and Fortran. Not part of the API.
//!
//! These callers have no types that rule out a wrong argument, and ignore what a call returns. So
//! each call checks its arguments, and each refusal is also listed in the report.
//!
//! A timing call is inlined into its export, so that its fast path makes no further call.

#![allow(missing_docs, reason = "crates/capi/include/timeprofile.h describes each call")]

pub mod default_run;
#[cfg(feature = "cuda")]
mod device;
#[cfg(not(feature = "cuda"))]
#[path = "no_device.rs"]
mod device;
pub mod guards;
mod handles;
mod interned;
pub mod kinds;
pub mod profiles;
mod refusal;
pub mod regions;
pub mod run;
pub mod scopes;
mod source_line;
pub mod teams;
mod text;

pub use refusal::{Status, last_error, last_status};
pub use source_line::SourceLine;
pub use text::Text;

pub use crate::sys::reentry::FastPath;
