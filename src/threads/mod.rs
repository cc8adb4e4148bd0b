//! Gives each thread a ledger of its own, and lets any thread read them all.

mod queries;
mod registry;
mod seqlock;
mod shared;
mod sync;
pub mod thread;

pub use queries::capture;
#[cfg(feature = "cuda")]
pub use registry::Registry;
pub use registry::with_registry;
pub use shared::Settings;
