//! Time on a device that runs beside the host.

mod sync;

pub use sync::set_device_sync;
pub(crate) use sync::{set_syncing, sync_at_edge};

/// Collects device time that is still outstanding.
pub(crate) fn settle() {}
