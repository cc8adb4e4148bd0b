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
use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

use crate::run::launcher::Placement;
use crate::run::outputs::{Outputs, Position};
use crate::run::session::Session;
use crate::sys::console::warn;
use crate::sys::enable::Live;
use crate::tools::trace::Origin;
use crate::{Format, Report, RunError};

/// Opens a run on all ranks of `communicator`. Collective.
///
/// The options are those of [`crate::init`], and `mpi_wait=SECONDS`: see [`Run::finalize`]. If any
/// rank cannot open its run, every rank gets an error.
#[inline]
pub fn init(communicator: &impl Communicator, options: &str) -> Result<Run, RunError> {
    Live::try_new(|| Job::open(communicator.duplicate(), options)).map(Run)
}

/// An open run on a communicator, from [`init`].
///
/// Dropping it never communicates: each rank then writes its own files, which `timeprofile merge`
/// turns into the same report.
#[derive(Debug)]
#[must_use = "call `finalize` on all ranks, before MPI is finalized"]
pub struct Run(Live<Job>);

impl Run {
    /// The job's report so far, on rank 0; `None` on the other ranks. Collective.
    #[inline]
    pub fn report(&self) -> Option<Report> {
        let job = self.0.get().filter(|job| job.can_communicate())?;
        reduce(&job.ranks, job.session.outputs.capture())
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

struct Job {
    session: std::sync::Arc<Session>,
    /// Freeing a communicator is collective, so a drop must not.
    ranks: ManuallyDrop<SimpleCommunicator>,
}

impl Job {
    fn open(ranks: SimpleCommunicator, options: &str) -> Result<Self, RunError> {
        let position =
            Position { group: placement(&ranks), world: placement(&SimpleCommunicator::world()) };
        let check = |outputs: Outputs| {
            if ranks.rank() == 0 {
                outputs.check_job_files().map(|()| outputs)
            } else {
                Ok(outputs)
            }
        };
        let mut outputs = agree(&ranks, crate::run::prepare(options, position).and_then(check))?;

        // All leave a barrier at much the same moment, which lines up their traces.
        ranks.barrier();
        outputs.origin = Origin::now();
        ranks.process_at_rank(0).broadcast_into(&mut outputs.origin.nanos);
        let mut id =
            [outputs.share.id.run, outputs.share.id.launch.unwrap_or(outputs.share.id.run)];
        ranks.process_at_rank(0).broadcast_into(&mut id[..]);
        outputs.share.rename(crate::report::RunId { run: id[0], launch: Some(id[1]) });

        let opened = Session::open(outputs);
        let undo = opened.as_ref().ok().cloned();
        let session = agree(&ranks, opened)
            .inspect_err(|_| _ = undo.map(|session| session.end_with(|_| Ok(()))))?;
        Ok(Self { session, ranks: ManuallyDrop::new(ranks) })
    }

    fn can_communicate(&self) -> bool {
        self.session.is_ours() && !mpi::environment::is_finalized()
    }

    fn finalize(mut self) -> Result<(), RunError> {
        if !self.can_communicate() {
            return self.session.end();
        }
        // Before the wait, which is not the program's time.
        let own = self.session.outputs.capture_final();
        let patience = self.session.outputs.options.mpi_wait;
        if !all_arrive(&self.ranks, patience) {
            warn(format_args!(
                "rank {} writes its own files: not all ranks reached `finalize` within {patience:?}",
                self.ranks.rank()
            ));
            return self.session.end_with(|outputs| outputs.write_own(&own));
        }
        let job = reduce(&self.ranks, own.clone());
        // SAFETY: `self` is consumed, and its drop does not touch the communicator.
        unsafe { ManuallyDrop::drop(&mut self.ranks) };
        self.session.end_with(|outputs| outputs.write_merged(&own, job.as_ref()))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.session.end_and_tell();
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.session.fmt(f)
    }
}

fn placement(ranks: &SimpleCommunicator) -> Placement {
    Placement { rank: ranks.rank() as u32, ranks: Some(ranks.size() as u32) }
}

/// An error on any rank becomes one on all, so that none goes on to wait for it.
fn agree<T>(ranks: &SimpleCommunicator, result: Result<T, RunError>) -> Result<T, RunError> {
    let (ours, mut first_failed) = (if result.is_err() { ranks.rank() } else { i32::MAX }, 0);
    ranks.all_reduce_into(&ours, &mut first_failed, SystemOperation::min());
    result.and_then(|value| {
        if first_failed == i32::MAX {
            Ok(value)
        } else {
            Err(RunError::OtherRank(first_failed as u32))
        }
    })
}

/// Two barriers: a rank may get through the first just as another gives up on it, and then finds
/// out at the second.
fn all_arrive(ranks: &SimpleCommunicator, patience: Duration) -> bool {
    (0..2).all(|_| {
        let (begun, mut barrier) = (Instant::now(), ranks.immediate_barrier());
        loop {
            match barrier.test() {
                Ok(_) => return true,
                Err(pending) if begun.elapsed() < patience => barrier = pending,
                Err(pending) => {
                    // A barrier cannot be cancelled, and dropping its request would panic.
                    std::mem::forget(pending);
                    return false;
                }
            }
            std::thread::sleep((begun.elapsed() / 8).min(Duration::from_millis(2)));
        }
    })
}

/// A binomial tree: log₂ P steps, in each of which a rank holds one report beside its sum.
fn reduce(ranks: &SimpleCommunicator, mut sum: Report) -> Option<Report> {
    let (rank, size) = (ranks.rank(), ranks.size());
    for distance in (0..31).map(|step| 1 << step).take_while(|&distance| distance < size) {
        if rank & distance != 0 {
            let mut message = Vec::new();
            // Writing to memory cannot fail.
            let _ = sum.write_to(Format::Json, &mut message);
            // One that MPI cannot count is past the reader's limit too.
            message.truncate(i32::MAX as usize);
            ranks.process_at_rank(rank - distance).send(&message[..]);
            return None;
        }
        if distance < size - rank {
            let (message, _) = ranks.process_at_rank(rank + distance).receive_vec::<u8>();
            match Report::read_from(&message[..]) {
                Ok(report) => sum.merge(&report),
                Err(error) => {
                    warn(format_args!(
                        "the report of rank {} is left out: {error}",
                        rank + distance
                    ));
                    sum.is_partial = true;
                }
            }
        }
    }
    Some(sum)
}
