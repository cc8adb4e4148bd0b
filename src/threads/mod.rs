//! Gives each thread a ledger of its own, and lets any thread read them all.

pub mod owner;
mod queries;
mod record;
mod registry;
mod seqlock;
mod sync;
pub use owner as thread;

pub use queries::capture;
pub use record::Settings;
#[cfg(feature = "cuda")]
pub use registry::Registry;
pub use registry::with_registry;
