//! One report for a whole MPI job.
//!
//! Timing never communicates. [`init`], [`Run::report`] and [`Run::finalize`] are collective, on a
//! private duplicate of the communicator, so their messages cannot match the application's.
//!
//! ```no_run
//! let universe = mpi::initialize().expect("MPI starts");
//! let run = timeprofile::mpi::init(&universe.world(), "table,json=run.json")?;
//! // … solve …
//! run.finalize()?;
//! # Ok::<(), timeprofile::RunError>(())
//! ```

use std::mem::ManuallyDrop;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use super::RunError;
use super::job::{Group, Job};
use super::launcher::Placement;
use crate::report::Report;
use crate::sys::console::warn;
use crate::sys::enable::Live;

/// Opens a run on all ranks of `communicator`. Collective.
///
/// The options are those of [`crate::init`], and `mpi_wait=SECONDS`: see [`Run::finalize`]. If any
/// rank cannot open its run, every rank gets an error. An intercommunicator is refused.
#[inline]
pub fn init(communicator: &impl Communicator, options: &str) -> Result<Run, RunError> {
    let open = || {
        if communicator.test_inter() {
            return Err(RunError::Intercommunicator);
        }
        Job::open(Ranks(ManuallyDrop::new(communicator.duplicate())), Ok(options), &Err)
    };
    super::options::warn_if_compiled_out();
    Live::try_new(open).map(Run)
}

/// An open run on a communicator, from [`init`].
///
/// Dropping it never communicates: each rank then writes its own files, which `timeprofile merge`
/// turns into the same report. If no file is named, each prints its own tables.
///
/// - It uses a private duplicate of the communicator, so its messages never match yours. Reports
///   are merged in a binomial tree, with memory on rank 0 that does not grow with the ranks. Ranks
///   may hold different timers, in any order, or none.
/// - It has a thread of its own, which never calls MPI. Strictly, that asks for
///   `Threading::Funneled` or more in `mpi::initialize_with_threading`.
/// - Traces, snapshots and paths with `{rank}` are per rank. The traces are lined up at a barrier
///   in `init`. A job that finishes removes its snapshots once its own files are written.
/// - With a run on each of several sub-communicators, each report's path gains the world rank of
///   its group's rank 0.
/// - Once a rank has missed `report`, or has called `finalize` instead, nothing more is
///   communicated.
#[derive(Debug)]
#[must_use = "call `finalize` on all ranks, before MPI is finalized"]
pub struct Run(Live<Job<Ranks>>);

impl Run {
    /// The job's report so far, on rank 0; `None` on the other ranks. Collective.
    ///
    /// It prints the error of [`try_report`](Self::try_report), and then gives `None` on rank 0 too.
    #[inline]
    pub fn report(&self) -> Option<Report> {
        self.try_report().map_err(warn).ok().flatten()
    }

    /// As [`report`](Self::report). It is an error if a rank has not come within `mpi_wait` seconds
    /// (300), or has called `finalize` instead. The run then communicates no more, and each rank
    /// keeps its own report at the end.
    #[inline]
    pub fn try_report(&self) -> Result<Option<Report>, RunError> {
        self.0.get().map_or(Ok(None), Job::report)
    }

    /// Merges all ranks' reports. Rank 0 prints one table and writes one set of files. Collective.
    ///
    /// Each rank writes its own files instead if MPI is finalized already, or if a rank has not
    /// come within `mpi_wait` seconds (300), as when it panicked. A write error is returned on the
    /// rank that had it.
    #[inline]
    pub fn finalize(self) -> Result<(), RunError> {
        self.0.into_inner().map_or(Ok(()), Job::finalize)
    }
}

struct Ranks(ManuallyDrop<SimpleCommunicator>);

fn placement(ranks: &SimpleCommunicator) -> Placement {
    Placement { rank: ranks.rank() as u32, ranks: Some(ranks.size() as u32) }
}

impl Group for Ranks {
    fn placement(&self) -> Placement {
        placement(&self.0)
    }

    fn world(&self) -> Placement {
        placement(&SimpleCommunicator::world())
    }

    fn is_alive(&self) -> bool {
        !mpi::environment::is_finalized()
    }

    fn least(&self, value: i64) -> i64 {
        let mut least = 0;
        self.0.all_reduce_into(&value, &mut least, SystemOperation::min());
        least
    }

    fn meet(&self, keep_waiting: &dyn Fn() -> bool) -> bool {
        let mut barrier = self.0.immediate_barrier();
        loop {
            match barrier.test() {
                Ok(_) => return true,
                Err(pending) if keep_waiting() => barrier = pending,
                Err(pending) => {
                    // A barrier cannot be cancelled, and dropping its request would panic.
                    std::mem::forget(pending);
                    return false;
                }
            }
        }
    }

    fn send(&self, to: u32, message: &[u8]) {
        self.0.process_at_rank(to as i32).send(message);
    }

    fn receive(&self, from: u32) -> Vec<u8> {
        self.0.process_at_rank(from as i32).receive_vec().0
    }

    fn free(&mut self) {
        drop(std::mem::replace(&mut *self.0, SimpleCommunicator::world()));
    }
}
