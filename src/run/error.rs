//! What can go wrong in opening and closing a run.

use std::io;
use std::path::PathBuf;

/// A run could not be opened, or its outputs could not be written.
#[derive(Debug, thiserror::Error)]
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
        cause: io::Error,
    },
    /// The thread for the option `every` could not be started.
    #[error("cannot start the thread that writes snapshots: {0}")]
    Snapshots(io::Error),
    /// Under MPI, this rank could not open its run, and has the reason. So no rank did.
    #[error("rank {0} could not open its timeprofile run")]
    OtherRank(u32),
}
