//! The id that tells this process's run from all others, so that a merge counts no work twice.

use super::launcher::{self, Placement};
use crate::report::RunId;
use crate::sys::lock::Lock;
use crate::sys::process;

/// The id of the open run, or else of the next, with the process that it belongs to.
static ID: Lock<Option<(u32, RunId)>> = Lock::new(None);

/// The id of this process's run. A report that the program captures has it too, since it holds the
/// same work.
pub fn current() -> RunId {
    let (mut id, process) = (ID.lock(), std::process::id());
    let ours = id.filter(|&(owner, _)| owner == process).unwrap_or_else(|| {
        let run = process::unique_number();
        if let Some((_, parent)) = *id {
            return (process, RunId { is_forked: true, run, ..parent });
        }
        let is_alone = !Placement::from_environment().has_company();
        let launch = if is_alone { Some(run) } else { launcher::launch() };
        (process, RunId { is_forked: false, run, launch })
    });
    id.insert(ours).1
}

#[cfg(any(feature = "mpi", feature = "bindings"))]
pub fn set(id: RunId) {
    *ID.lock() = Some((std::process::id(), id));
}

/// Has the next run get a new id.
pub fn end(id: RunId) {
    // A forked worker's next run is a worker's too. No process has the id 0, so it counts as inherited.
    *ID.lock() = id.is_forked.then_some((0, id));
}
