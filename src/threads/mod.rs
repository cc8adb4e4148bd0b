//! Gives each thread an account of its own, and lets any thread read them all.

mod dispatch;
mod forks;
pub mod operations;
mod owner;
mod places;
mod queries;
mod record;
mod registry;
mod seqlock;
mod sync;

pub use dispatch::{Operation, record, update};
#[cfg(feature = "bindings")]
pub use dispatch::{record_heard, record_quickly};
pub use forks::inherited;
pub use owner::{attend, leave, with_owner};
pub use queries::capture;
pub use record::Settings;
pub use registry::{Registry, last_reset, with_registry};
