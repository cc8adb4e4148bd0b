//! Time on a device that runs beside the host.

#[cfg(feature = "cuda")]
pub(crate) mod driver;
#[cfg(feature = "cuda")]
pub(crate) mod events;
mod sync;

#[cfg(feature = "cuda")]
pub(crate) use events::settle;
pub use sync::set_device_sync;
pub(crate) use sync::{is_syncing, set_syncing, sync};

/// Without CUDA, no device time is ever outstanding.
#[cfg(not(feature = "cuda"))]
pub(crate) fn settle() {}
