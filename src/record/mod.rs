//! Gives each thread a ledger of its own, and lets any thread read them all.

mod fair_mutex;
#[cfg(unix)]
mod fork;
mod local;
mod queries;
mod registry;
mod seqlock;
mod shared;
mod sync;
pub mod thread;

pub use local::Mute;
pub use queries::capture;
pub use registry::with_registry;
pub use shared::Settings;
