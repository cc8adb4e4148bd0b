//! Timing the work of a GPU, which runs beside the host. `events.rs` measures it with CUDA events,
//! without waiting. `sync.rs` waits for any kind of device, so that host times include its work.

#[cfg(feature = "cuda")]
pub(crate) mod driver;
#[cfg(feature = "cuda")]
pub(crate) mod events;
mod sync;

pub use sync::set_device_sync;
pub(crate) use sync::{is_syncing, set_syncing, sync};
#[cfg(feature = "cuda")]
pub(crate) use {driver::set_profiling, events::settle};

/// Without CUDA, no device time is ever outstanding.
#[cfg(not(feature = "cuda"))]
pub(crate) fn settle() {}

#[cfg(not(feature = "cuda"))]
pub(crate) fn set_profiling(_on: bool) {}
