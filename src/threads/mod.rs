//! Gives each thread a ledger of its own, and lets any thread read them all.

#[cfg(unix)]
mod fork;
mod queries;
mod registry;
mod seqlock;
mod shared;
pub mod thread;

pub use queries::capture;
pub use registry::with_registry;
pub use shared::{Record, Settings};
