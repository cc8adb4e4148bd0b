//! What can go wrong in opening and closing a run.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// A run could not be opened, or its outputs could not be written.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The options are wrong.
    #[error("{origin}: {problem}")]
    Options {
        /// Whether they came from the program or from the variable `TIMEPROFILE`.
        origin: &'static str,
        /// What is wrong, and what would be right.
        problem: String,
    },
    /// Another run has not been finalized or dropped yet.
    #[error("a timeprofile run is open already")]
    AlreadyOpen,
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        #[source]
        cause: io::Error,
    },
    /// A thread for the run's snapshots and its ending could not be started.
    #[error("cannot start the thread that writes the outputs: {0}")]
    Snapshots(#[source] io::Error),
    /// The outputs were waited for in vain, as on a file system that hangs.
    #[error("not all outputs were written: the thread that writes them did not get any further")]
    Stuck,
    /// This process was forked from the one that opened the run.
    #[error(
        "this process's profile is not written: the run belongs to the process that it was forked from. Call `init` after the fork"
    )]
    Forked,
    /// `init` was called from within the library: by a signal handler that interrupted it, say.
    #[error("a run cannot be opened from code that has interrupted timeprofile")]
    Interrupting,
    /// Under MPI, this rank could not open its run, and has the reason. So no rank did.
    #[error("rank {0} could not open its timeprofile run as it was asked to")]
    OtherRank(u32),
    /// Under MPI, not all ranks came to a collective call within this time.
    #[error("not all ranks reached this call within {0:?}, the time of the option `mpi_wait`")]
    RanksMissing(Duration),
    /// Under MPI, the ranks did not make the same collective calls.
    #[error("the ranks have not made the same calls of `report` and `finalize`")]
    OutOfStep,
    /// Under MPI, the communicator joins two groups.
    #[error("a run cannot be opened on an intercommunicator: merge it, or open one on each side")]
    Intercommunicator,
}

crate::sys::text::debug_as_display!(RunError);
