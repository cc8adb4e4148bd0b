//! Writing a run's outputs, for a snapshot or for the last time.
//!
//! The process may be killed at any moment, and any stream may be blocked. So the outputs are
//! written in the order of [`PendingWrite::priority`], a failure of one does not stop the others,
//! and every wait has a limit. All bytes pass through a [`MonitoredOutput`], which beats the
//! heartbeat for the threads that wait, and stops the writing when time is up.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;

use std::time::{Duration, Instant};

use super::RunError;
use super::ending::{EndState, Ending};
use super::options::Content;
use super::outputs::Outputs;
use crate::report::Report;
use crate::sys::reentry::ReentryGuard;
use crate::sys::sort;
use crate::sys::stream::{self, is_stream};
use crate::sys::{file, polled};

/// How long a stream may accept nothing before we give up on it.
const STALL_LIMIT: Duration = Duration::from_secs(7);
/// The same limit after a signal, or once another stream has timed out.
const SHORT_STALL_LIMIT: Duration = Duration::from_secs(1);
/// Writing stops this long after a signal, in time to remove the temporary file before the
/// deadline.
const LIMIT_AFTER_SIGNAL: Duration = Duration::from_secs(4);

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
    fn priority(&self, is_urgent: bool) -> u8 {
        match self.content {
            Content::Console => 3,
            _ if is_stream(self.path) => 4,
            // A trace is large, and an interrupted thread may hold one of its locks.
            content if content.is_trace() && is_urgent => 5,
            content if content.is_trace() => 2,
            #[cfg(feature = "json")]
            Content::Report(crate::output::Format::Json) => 0,
            _ => 1,
        }
    }
}

/// Writes one snapshot, or the final outputs.
pub struct OutputWriter<'a> {
    outputs: &'a Outputs,
    state: &'a EndState,
    /// A snapshot stops as soon as the run is asked to end, to make way for the final report.
    is_snapshot: bool,
    /// Since when the current stream has accepted nothing.
    stalled_since: Cell<Option<Instant>>,
    has_timed_out: Cell<bool>,
}

impl<'a> OutputWriter<'a> {
    pub fn new(outputs: &'a Outputs, state: &'a EndState) -> Self {
        let (stalled_since, has_timed_out) = Default::default();
        Self { outputs, state, is_snapshot: false, stalled_since, has_timed_out }
    }

    /// Captures a report, and rewrites either the traces or the other files.
    pub fn write_snapshot(mut self, of_traces: bool) -> Result<(), RunError> {
        self.is_snapshot = true;
        let mut report = self.outputs.capture();
        Ending::Snapshot.stamp(&mut report);
        let files = self.outputs.snapshot_files(of_traces).filter(|_| !is_empty(&report));
        let writes = files.map(|file| PendingWrite {
            content: file.content,
            path: &file.own,
            report: &report,
        });
        self.write_all(writes.collect())
    }

    pub fn write_final(&self, reports: &FinalReports) -> Result<(), RunError> {
        let (FinalReports { own, is_merged, job }, outputs) = (reports, self.outputs);
        let mut writes = Vec::new();
        for file in &outputs.files {
            if let (Some(path), Some(report)) = (&file.job, job) {
                writes.push(PendingWrite { content: file.content, path, report });
            }
        }
        for file in &outputs.files {
            let is_file = !is_stream(&file.own);
            // A run that failed before it timed anything must not replace an earlier report.
            let is_worse = own.is_partial && is_empty(own) && is_file && file.own.exists();
            // Otherwise a snapshot would stay behind, as if its rank had been killed.
            let has_snapshots = outputs.options.every.is_some() && is_file;
            if !is_worse && (!is_merged || file.job.is_none() || has_snapshots) {
                writes.push(PendingWrite { content: file.content, path: &file.own, report: own });
            }
        }
        let prints = outputs.options.prints_table
            && (outputs.membership.group.rank == 0
                || (!is_merged && outputs.is_lost_unless_merged()));
        let report = job.as_ref().unwrap_or(own);
        let table =
            PendingWrite { content: Content::Console, path: stream::STDERR.as_ref(), report };
        writes.extend(prints.then_some(table));
        let written = self.write_all(writes);
        if written.is_err() && !prints {
            // The tables may be all that the user gets of the result.
            let _ = self.write_all(vec![table]);
        }
        written
    }

    /// Tries every write, and returns the first error.
    fn write_all(&self, writes: Vec<PendingWrite<'_>>) -> Result<(), RunError> {
        // If the program's allocator is timed, its work for us must not count as the program's.
        let _reentry_guard = ReentryGuard::enter();
        let is_urgent = matches!(self.state.requested(), Some(Ending::Signal(_) | Ending::Exit(_)));
        let mut writes: Vec<_> =
            writes.iter().map(|write| (write.priority(is_urgent), write)).collect();
        sort::by_key(&mut writes, |&(priority, _)| priority);
        let mut result = Ok(());
        for (_, &write) in writes {
            // Closing standard error is a user's way not to see the tables, and no error.
            if let Err(cause) = self.write(write)
                && (write.content != Content::Console || cause.kind() == io::ErrorKind::TimedOut)
            {
                result = result.and(Err(RunError::Write { path: write.path.to_owned(), cause }));
            }
        }
        result
    }

    fn write(&self, PendingWrite { content, path, report }: PendingWrite<'_>) -> io::Result<()> {
        let (outputs, heartbeat) = (self.outputs, &self.state.heartbeat);
        let fill = |out: &mut dyn Write| {
            file::buffered(&mut MonitoredOutput { out, writer: self }, |out| {
                outputs.render(content, report, out)
            })
        };
        self.check_may_continue()?;
        if is_stream(path) {
            let patience = || self.check_stall();
            return fill(&mut heartbeat.system_call(|| polled::open(path, &patience))?);
        }
        let mut temp_file = heartbeat.system_call(|| file::temp_file(path))?;
        fill(&mut temp_file.file)?;
        heartbeat.system_call(|| temp_file.publish())
    }

    /// Fails if a snapshot must make way for the final report, or if the time after a signal is up.
    fn check_may_continue(&self) -> io::Result<()> {
        if self.is_snapshot && self.state.requested().is_some() {
            return Err(io::Error::other("the run has ended"));
        }
        if self.state.signal_watch.time_since_signal() > Some(LIMIT_AFTER_SIGNAL) {
            return Err(timed_out(format!(
                "it was not done {LIMIT_AFTER_SIGNAL:?} after the signal"
            )));
        }
        Ok(())
    }

    /// Called while a stream accepts nothing. Fails when that has lasted too long.
    fn check_stall(&self) -> io::Result<()> {
        let since = self.stalled_since.get().unwrap_or_else(Instant::now);
        self.stalled_since.set(Some(since));
        let is_late =
            self.has_timed_out.get() || self.state.signal_watch.time_since_signal().is_some();
        let limit = if is_late { SHORT_STALL_LIMIT } else { STALL_LIMIT };
        if since.elapsed() > limit {
            self.has_timed_out.set(true);
            return Err(timed_out(format!(
                "nobody has read from it for {} s",
                since.elapsed().as_secs()
            )));
        }
        self.check_may_continue()
    }
}

fn is_empty(report: &Report) -> bool {
    report.measurements.trees().iter().all(|tree| tree.rows().is_empty())
}

fn timed_out(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, message)
}

/// Passes writes on to `out`, beating the heartbeat for each, and fails when the writer must stop.
struct MonitoredOutput<'a> {
    out: &'a mut dyn Write,
    writer: &'a OutputWriter<'a>,
}

impl Write for MonitoredOutput<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.check_may_continue()?;
        let written = self.writer.state.heartbeat.system_call(|| self.out.write(bytes))?;
        self.writer.stalled_since.set(None);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
