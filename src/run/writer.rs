//! Writing a run's outputs, for a snapshot or for the last time.
//!
//! The process may be killed at any moment, and any stream may be blocked. So the outputs are
//! written in the order of [`PendingWrite::priority`], a failure of one does not stop the others,
//! and every wait has a limit. All bytes pass through a [`MonitoredOutput`], which beats the
//! heartbeat for the threads that wait, and stops a snapshot when the run ends.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::RunError;
use super::ending::Ending;
use super::options::{Content, Every};
use super::session::Session;
use crate::report::Report;
use crate::sys::reentry::ReentryGuard;
use crate::sys::sort;
use crate::sys::stream::{self, is_stream};
use crate::sys::{file, polled};

/// How long a stream may accept nothing before we give up on it.
const STALL_LIMIT: Duration = Duration::from_secs(7);
/// The same limit once another stream has timed out.
const SHORT_STALL_LIMIT: Duration = Duration::from_secs(1);

/// What a run has to write at its end.
#[derive(Debug)]
pub struct FinalReports {
    /// The report of this process.
    pub own: Report,
    /// Whether `own` has been merged into the report of an MPI job.
    pub is_merged: bool,
    /// The job's report, on the rank that writes it.
    pub job: Option<Report>,
}

/// One output that is about to be written.
#[derive(Clone, Copy)]
struct PendingWrite<'a> {
    content: Content,
    path: &'a Path,
    report: &'a Report,
}

impl PendingWrite<'_> {
    /// Lower numbers are written first. The JSON report leads, since all other formats can be made from
    /// it. Files come before streams, which may block.
    fn priority(&self) -> u8 {
        match self.content {
            // A trace is large, and an interrupted thread may hold one of its locks.
            content if content.is_trace() => 4,
            Content::Console => 2,
            _ if is_stream(self.path) => 3,
            #[cfg(feature = "json")]
            Content::Report(crate::output::Format::Json) => 0,
            _ => 1,
        }
    }

    /// A stream may accept nothing for as long as `patience`.
    fn perform(self, session: &Session, is_snapshot: bool, patience: Duration) -> io::Result<()> {
        let Session { outputs, heartbeat, .. } = session;
        let render = |out: &mut dyn Write| outputs.render(self.content, self.report, out);
        let fill = |out: &mut dyn Write| {
            file::buffered(&mut MonitoredOutput { out, session, is_snapshot }, render)
        };
        if is_stream(self.path) {
            return fill(&mut heartbeat.system_call(|| polled::open(self.path, patience))?);
        }
        let mut temp_file = heartbeat.system_call(|| file::temp_file(self.path))?;
        fill(&mut temp_file.file)?;
        heartbeat.system_call(|| temp_file.publish())
    }
}

/// Captures a report, and rewrites either the traces or the other files.
pub fn write_snapshot(session: &Session, of_traces: bool) -> Result<(), RunError> {
    let outputs = &session.outputs;
    // Nobody has asked for a default snapshot, so it must not call the GPU's driver or wait for it.
    if outputs.options.every != Every::Growing {
        crate::tools::device::settle();
    }
    let mut report = outputs.capture();
    Ending::Snapshot.stamp(&mut report);
    let mut writes = Vec::new();
    for file in outputs.snapshot_files(of_traces).filter(|_| !is_empty(&report)) {
        file.has_snapshot.store(true, Relaxed);
        writes.push(PendingWrite { content: file.content, path: &file.own, report: &report });
    }
    write_all(session, writes, true)
}

pub fn write_final(session: &Session, reports: &FinalReports) -> Result<(), RunError> {
    let (FinalReports { own, is_merged, job }, outputs) = (reports, &session.outputs);
    let mut writes = Vec::new();
    for file in &outputs.files {
        if let (Some(path), Some(report)) = (&file.job, job) {
            writes.push(PendingWrite { content: file.content, path, report });
        }
        // A run that failed before it timed anything must not replace an earlier report.
        let is_worse =
            own.is_partial && is_empty(own) && !is_stream(&file.own) && file.own.exists();
        if !is_worse && (!is_merged || file.job.is_none()) {
            writes.push(PendingWrite { content: file.content, path: &file.own, report: own });
        }
    }
    // A rank that was to be merged and was not prints its own tables, unless a file has its figures.
    let has_no_file = outputs.files.iter().all(|file| file.content.is_trace());
    let is_lost = outputs.membership.merges && !is_merged && has_no_file;
    let prints = outputs.options.prints_table && (outputs.membership.group.rank == 0 || is_lost);
    let report = job.as_ref().unwrap_or(own);
    let table = PendingWrite { content: Content::Console, path: stream::STDERR.as_ref(), report };
    writes.extend(prints.then_some(table));
    let written = write_all(session, writes, false);
    if written.is_err() && !prints {
        // The tables may be all that the user gets of the result.
        let _ = write_all(session, vec![table], false);
    }
    written
}

/// Tries every write, and returns the first error.
fn write_all(
    session: &Session,
    mut writes: Vec<PendingWrite<'_>>,
    is_snapshot: bool,
) -> Result<(), RunError> {
    // If the program's allocator is timed, its work for us must not count as the program's.
    let _reentry_guard = ReentryGuard::enter();
    sort::by_key(&mut writes, PendingWrite::priority);
    let (mut result, mut patience) = (Ok(()), STALL_LIMIT);
    for write in writes {
        let Err(mut cause) = write.perform(session, is_snapshot, patience) else { continue };
        if cause.kind() == io::ErrorKind::TimedOut && is_stream(write.path) {
            let message = format!("nobody has read from it for {} s", patience.as_secs());
            cause = io::Error::new(cause.kind(), message);
            patience = SHORT_STALL_LIMIT;
        } else if write.content == Content::Console {
            // Closing standard error is a user's way not to see the tables, and no error.
            continue;
        }
        result = result.and(Err(RunError::Write { path: write.path.to_owned(), cause }));
    }
    result
}

fn is_empty(report: &Report) -> bool {
    report.measurements.trees().iter().all(|tree| tree.rows().is_empty())
}

/// Passes writes on to `out`, and beats the heartbeat for each.
struct MonitoredOutput<'a> {
    out: &'a mut dyn Write,
    session: &'a Session,
    /// A snapshot fails as soon as the run is asked to end, to make way for the final report.
    is_snapshot: bool,
}

impl Write for MonitoredOutput<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_snapshot && self.session.ending.get().is_some() {
            return Err(io::Error::other("the run has ended"));
        }
        self.session.heartbeat.system_call(|| self.out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
