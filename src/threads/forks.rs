//! What a forked child does with the measurements that it inherits.

use super::registry::with_registry;
use crate::report::Measurements;
use crate::sys::process::Moment;

/// Has every child that is forked from now on note what its parent had measured.
pub fn watch() {
    #[cfg(unix)]
    crate::sys::fork::in_each_child(|| {
        super::Registry::lock().retire_other_threads();
        let at_fork = (super::capture(), Moment::now());
        super::Registry::lock().inherited = Some(at_fork);
    });
}

/// In a forked child, what had been measured at the fork, and that moment. Only the first call gets it.
pub fn inherited() -> Option<(Measurements, Moment)> {
    watch();
    with_registry(|registry| registry.inherited.take())?
}
