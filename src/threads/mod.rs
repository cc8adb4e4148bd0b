//! Gives each thread an account of its own, and lets any thread read them all.

pub mod current;
mod forks;
mod owner;
mod places;
mod queries;
mod record;
mod registry;
mod seqlock;
mod sync;

pub use forks::inherited;
pub use owner::{Owner, attend, leave, with_owner};
pub use queries::capture;
pub use record::Settings;
pub use registry::{Registry, last_reset, with_registry};
