//! What users call to time their code.

pub mod error;
pub mod future;
pub mod kinds;
mod positions;
pub mod profile;
pub mod profile_kind;
pub mod region;
pub mod timer;
#[cfg(feature = "tracing")]
pub mod tracing;
pub mod workers;
