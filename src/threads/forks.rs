//! What a forked child does with the measurements that it inherits.

use super::registry::with_registry;
use crate::report::Measurements;
use crate::sys::process::Moment;
use crate::sys::reentry::ReentryGuard;

/// Has every child that is forked from now on note what its parent had measured.
pub fn watch() {
    #[cfg(unix)]
    crate::sys::fork::in_each_child(|| {
        super::Registry::lock().retire_other_threads();
        // Most children never open a run, so the copy is added up only when one does.
        let (add_up, moment) = (super::queries::copy(), Moment::now());
        super::Registry::lock().inherited = Some((Box::new(add_up), moment));
    });
}

/// In a forked child, what had been measured at the fork, and that moment. Only the first call gets it.
pub fn inherited() -> Option<(Measurements, Moment)> {
    watch();
    let (add_up, moment) = with_registry(|registry| registry.inherited.take())??;
    let _reentry_guard = ReentryGuard::enter();
    Some((add_up(), moment))
}
