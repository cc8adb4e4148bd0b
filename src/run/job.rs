//! A run that the ranks of an MPI job open, report and finalize together.
//!
//! MPI is reached through the trait [`Group`], which `mpi.rs` implements for Rust and `crates/capi`
//! for C. At the end, the ranks meet with a time limit, and merge their reports along a tree
//! towards rank 0. If a rank is missing, each writes its own report instead, so nothing hangs or is
//! lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::ending::Ending;
use super::launcher::Placement;
use super::options::OnSlip;
use super::outputs::Membership;
use super::session::Session;
use super::writer::FinalReports;
use super::{RunError, heartbeat, run_id};

use crate::report::{Report, RunId};
use crate::sys::console::warn;
use crate::sys::reentry::ReentryGuard;
use crate::tools::trace::TimeOrigin;

/// All that a job needs of MPI, on a communicator that nobody else uses.
pub trait Group {
    /// This process's place in the communicator.
    fn placement(&self) -> Placement;

    /// This process's place among all that were launched.
    fn world(&self) -> Placement;

    /// False once MPI is finalized. No other function is called then.
    fn is_alive(&self) -> bool;

    /// The least of all ranks' values. Collective.
    fn least(&self, value: i64) -> i64;

    /// Enters a barrier, and returns whether it was passed before `keep_waiting` said no.
    fn meet(&self, keep_waiting: &dyn Fn() -> bool) -> bool;

    /// The message has at most `i32::MAX` bytes.
    fn send(&self, to: u32, message: &[u8]);

    /// Waits for that rank's message.
    fn receive(&self, from: u32) -> Vec<u8>;

    /// Frees the communicator, and is the last call. Collective, which is why a drop must not.
    fn free(&mut self);
}

#[derive(Clone, Copy)]
enum CollectiveCall {
    Report,
    Finalize,
}

pub struct Job<G> {
    pub session: Arc<Session>,
    pub group: G,
    /// Set once the ranks have missed each other, after which no collective call would match up.
    is_broken: AtomicBool,
}

impl<G: Group> Job<G> {
    /// If the options are an error on any rank, all ranks fail.
    pub fn open(
        group: G,
        options: Result<&str, RunError>,
        on_slip: OnSlip<'_>,
    ) -> Result<Self, RunError> {
        let membership =
            Membership { group: group.placement(), world: group.world(), merges: true };
        let RunId { run, launch, .. } = run_id::current();
        let [run, launch] = [run, launch.unwrap_or(run)].map(|id| broadcast(&group, id));
        if !Session::is_open() {
            run_id::set(RunId { is_forked: false, run, launch: Some(launch) });
        }
        let prepared = options.and_then(|options| Session::prepare(options, membership, on_slip));
        let mut outputs = agree(&group, prepared)?;

        // All ranks leave that agreement at nearly the same moment, which is used to line up their
        // traces.
        outputs.origin = TimeOrigin::now();
        outputs.origin.nanos = broadcast(&group, outputs.origin.nanos);

        let opened = Session::open(outputs);
        let undo = opened.as_ref().ok().cloned();
        let session = agree(&group, opened)
            .inspect_err(|_| _ = undo.map(|session| session.end(Ending::Cancelled)))?;
        Ok(Self { session, group, is_broken: false.into() })
    }

    fn can_communicate(&self) -> bool {
        self.session.is_ours() && self.group.is_alive()
    }

    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "the bindings have no such call"))]
    pub fn report(&self) -> Result<Option<Report>, RunError> {
        if !self.can_communicate() {
            return Ok(None);
        }
        crate::tools::device::settle();
        // Capture before waiting for the other ranks, since the wait is not the program's time.
        let own = self.session.outputs.capture();
        self.gather(CollectiveCall::Report)?;
        Ok(reduce(&self.group, own))
    }

    pub fn finalize(mut self) -> Result<(), RunError> {
        if !self.can_communicate() {
            return self.session.end(Ending::Finalize);
        }
        crate::tools::device::settle();
        let own = self.session.outputs.capture_final(Ending::Finalize);
        let Placement { rank, ranks } = self.group.placement();
        if let Err(error) = self.gather(CollectiveCall::Finalize) {
            warn(format_args!("rank {rank} keeps its own report: {error}"));
            return self.session.finalize_with(FinalReports { own, is_merged: false, job: None });
        }
        let job = reduce(&self.group, own.clone());
        let is_whole = job.as_ref().is_none_or(|job| Some(job.processes) == ranks.map(u64::from));
        let is_merged = self.group.least(is_whole.into()) == 1;
        let written = self.session.finalize_with(FinalReports { own, is_merged, job });
        // Until rank 0 has written the job's files, the snapshots are all that a kill would leave.
        if self.gather(CollectiveCall::Finalize).is_ok() {
            if broadcast(&self.group, (is_merged && written.is_ok()).into()) == 1 {
                self.session.outputs.remove_merged_snapshots();
            }
            self.group.free();
        }
        written
    }

    /// Waits for all ranks. Succeeds if they come in time, and are all making the same call.
    fn gather(&self, call: CollectiveCall) -> Result<(), RunError> {
        let _untimed = untimed();
        let (patience, call) = (self.session.outputs.options.mpi_wait, call as i64);
        if self.is_broken.swap(true, Relaxed) {
            return Err(RunError::OutOfStep);
        }
        // There are two barriers because a rank may pass the first just as another gives up on it.
        // It then finds that out at the second.
        if !(0..2).all(|_| meet_within(&self.group, patience)) {
            return Err(RunError::RanksMissing(patience));
        }
        if self.group.least(call) != -self.group.least(-call) {
            return Err(RunError::OutOfStep);
        }
        self.is_broken.store(false, Relaxed);
        Ok(())
    }
}

impl<G> Drop for Job<G> {
    fn drop(&mut self) {
        self.session.end(Ending::of_drop()).unwrap_or_else(warn);
    }
}

impl<G> std::fmt::Debug for Job<G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.session.fmt(f)
    }
}

/// While this lives, a library that times the program's MPI calls records none of ours.
fn untimed() -> Option<ReentryGuard> {
    ReentryGuard::enter()
}

/// Gives every rank the value of rank 0.
fn broadcast(group: &impl Group, value: u64) -> u64 {
    let _untimed = untimed();
    group.least(if group.placement().rank == 0 { value as i64 } else { i64::MAX }) as u64
}

/// Turns an error on any rank into an error on all, so that none goes on and waits for the failed
/// one.
pub fn agree<T>(group: &impl Group, result: Result<T, RunError>) -> Result<T, RunError> {
    let _untimed = untimed();
    let ours = if result.is_err() { group.placement().rank.into() } else { i64::MAX };
    match u32::try_from(group.least(ours)) {
        Ok(first_failed) => result.and(Err(RunError::OtherRank(first_failed))),
        Err(_) => result,
    }
}

fn meet_within(group: &impl Group, patience: Duration) -> bool {
    let begun = Instant::now();
    group.meet(&|| {
        heartbeat::pause(begun);
        begun.elapsed() < patience
    })
}

/// Merges all ranks' reports, and returns the result on rank 0. They travel up a binomial tree in
/// log₂ P steps, so a rank never holds more than one report beside its own sum.
fn reduce(group: &impl Group, mut sum: Report) -> Option<Report> {
    let _untimed = untimed();
    let Placement { rank, ranks } = group.placement();
    let size = ranks.unwrap_or(1);
    for distance in (0..32).map(|step| 1 << step).take_while(|&distance| distance < size) {
        if rank & distance != 0 {
            let mut message = Vec::new();
            if let Err(error) = sum.write_message(&mut message) {
                warn(format_args!("rank {rank} cannot send its report: {error}"));
                message.clear();
            }
            group.send(rank - distance, &message);
            return None;
        }
        if distance < size - rank {
            let other = rank + distance;
            match Report::read_from(&group.receive(other)[..]) {
                Ok(report) => sum.merge(&report),
                Err(error) => {
                    warn(format_args!("the report of rank {other} is left out: {error}"));
                    sum.is_partial = true;
                }
            }
        }
    }
    Some(sum)
}
