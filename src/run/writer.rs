//! Writing a run's outputs: the safest first, and none of them without a limit.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::RunError;
use super::ending::Ending;
use super::options::Content;
use super::outputs::OutputFile;
use super::session::Session;
use crate::report::Report;
use crate::sys::console::warn_once;
use crate::sys::reentry::ReentryGuard;
use crate::sys::sort;
use crate::sys::stream::{self, is_stream};
use crate::sys::{file, polled};

/// How long a stream may take nothing; and the same after a signal, or once another has run out.
const STALL_LIMIT: Duration = Duration::from_secs(7);
const SHORT_STALL_LIMIT: Duration = Duration::from_secs(1);
/// After a signal, writing stops here, in time to remove its draft.
const LIMIT_AFTER_SIGNAL: Duration = Duration::from_secs(4);
/// A snapshot is followed by a rest this many times as long. Reports and traces each keep their own
/// pace, so that together they take at most a twentieth of the time.
const REST: u32 = 39;
/// How often a run that has outlived its opener looks whether the program has any thread left.
const LOOK: Duration = Duration::from_millis(200);

/// What a run has to write at its end.
#[derive(Debug)]
pub struct FinalReports {
    pub own: Report,
    /// Whether a job's report holds `own`.
    pub is_merged: bool,
    /// That report, on the rank that writes it.
    pub job: Option<Report>,
}

impl FinalReports {
    pub fn alone(own: Report) -> Self {
        Self { own, is_merged: false, job: None }
    }
}

#[derive(Clone, Copy)]
struct PendingWrite<'a> {
    content: Content,
    path: &'a Path,
    report: &'a Report,
}

impl<'a> PendingWrite<'a> {
    fn own(output: &'a OutputFile, report: &'a Report) -> Self {
        Self { content: output.content, path: &output.own, report }
    }

    fn console(report: &'a Report) -> Self {
        Self { content: Content::Console, path: Path::new(stream::STDERR), report }
    }

    /// A file before a stream, which may block, and the report that can be read back before all.
    fn priority(&self, is_urgent: bool) -> u8 {
        match self.content {
            Content::Console => 3,
            _ if is_stream(self.path) => 4,
            // It is large, and an interrupted thread may hold one of its locks.
            content if content.is_trace() && is_urgent => 5,
            content if content.is_trace() => 2,
            #[cfg(feature = "json")]
            Content::Report(crate::output::Format::Json) => 0,
            _ => 1,
        }
    }
}

pub struct OutputWriter<'a> {
    session: &'a Session,
    /// A snapshot gives way to the final report.
    is_snapshot: bool,
    stalled_since: Cell<Option<Instant>>,
    has_timed_out: Cell<bool>,
}

impl<'a> OutputWriter<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self {
            session,
            is_snapshot: false,
            stalled_since: None.into(),
            has_timed_out: false.into(),
        }
    }

    pub fn write_snapshots_until_asked(mut self) -> Ending {
        self.is_snapshot = true;
        let Session { outputs, request, .. } = self.session;
        // A stream cannot be rewritten, so it gets only the final report.
        let files = outputs.files.iter().filter(|output| !is_stream(&output.own));
        let (traces, reports): (Vec<_>, _) = files.partition(|output| output.content.is_trace());
        let every = outputs.options.every;
        let mut rounds: Vec<_> = [reports, traces]
            .into_iter()
            .filter(|files| !files.is_empty())
            .filter_map(|files| Some((Instant::now() + every?, every?, files)))
            .collect();
        let has_failed = false.into();
        loop {
            let mut longest_wait = Duration::MAX;
            if self.session.has_outlived_opener.load(SeqCst) {
                self.session.end_if_alone();
                longest_wait = LOOK;
            }
            if let Some(ending) = request.get() {
                return ending;
            }
            let begun = Instant::now();
            match rounds.iter_mut().min_by_key(|(due, ..)| *due) {
                None => std::thread::park_timeout(longest_wait),
                Some((due, ..)) if *due > begun => {
                    std::thread::park_timeout(longest_wait.min(*due - begun))
                }
                Some((due, period, files)) => {
                    let report = outputs.capture_snapshot();
                    let files = files.iter().filter(|_| !is_empty(&report));
                    let written =
                        self.write_all(files.map(|file| PendingWrite::own(file, &report)));
                    if let (Err(error), None) = (written, request.get()) {
                        warn_once(&has_failed, error);
                    }
                    *due = Instant::now() + (begun.elapsed() * REST).max(*period);
                }
            }
        }
    }

    pub fn write_final(
        &self,
        FinalReports { own, is_merged, job }: &FinalReports,
    ) -> Result<(), RunError> {
        let outputs = &self.session.outputs;
        let is_wanted = |output: &&OutputFile| {
            let is_file = !is_stream(&output.own);
            let is_worse = own.is_partial && is_empty(own) && is_file && output.own.exists();
            // A snapshot must not stay behind as if its rank had been killed.
            let has_snapshots = outputs.options.every.is_some() && is_file;
            !is_worse && (!is_merged || output.job.is_none() || has_snapshots)
        };
        let of_rank =
            outputs.files.iter().filter(is_wanted).map(|output| PendingWrite::own(output, own));
        let of_job = outputs.files.iter().filter_map(|output| {
            Some(PendingWrite {
                content: output.content,
                path: output.job.as_ref()?,
                report: job.as_ref()?,
            })
        });
        let prints = outputs.options.prints_table
            && (outputs.membership.group.rank == 0
                || (!is_merged && outputs.is_lost_unless_merged()));
        let table = PendingWrite::console(job.as_ref().unwrap_or(own));
        let written = self.write_all(of_job.chain(of_rank).chain(prints.then_some(table)));
        if written.is_err() && !prints {
            // It may be all that is left of the result.
            let _ = self.write_all([table].into_iter());
        }
        written
    }

    /// Tries every one, and returns the first error.
    fn write_all<'t>(&self, tasks: impl Iterator<Item = PendingWrite<'t>>) -> Result<(), RunError> {
        // What a timed allocator does for us is not the program's time.
        let _reentry_guard = ReentryGuard::enter();
        let is_urgent =
            matches!(self.session.request.get(), Some(Ending::Signal(_) | Ending::Exit(_)));
        let mut tasks: Vec<_> = tasks.map(|task| (task.priority(is_urgent), task)).collect();
        sort::by_key(&mut tasks, |&(priority, _)| priority);
        let write = |(_, task): (u8, PendingWrite<'_>)| match self.write(task) {
            // A closed standard error is the user's way not to see the tables.
            Err(cause)
                if task.content != Content::Console || cause.kind() == io::ErrorKind::TimedOut =>
            {
                Err(RunError::Write { path: task.path.to_owned(), cause })
            }
            _ => Ok(()),
        };
        tasks.into_iter().map(write).fold(Ok(()), Result::and)
    }

    fn write(&self, PendingWrite { content, path, report }: PendingWrite<'_>) -> io::Result<()> {
        let Session { outputs, heartbeat, .. } = self.session;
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

    fn check_may_continue(&self) -> io::Result<()> {
        if self.is_snapshot && self.session.request.get().is_some() {
            return Err(io::Error::other("the run has ended"));
        }
        if self.session.signal_watch.time_since_signal() > Some(LIMIT_AFTER_SIGNAL) {
            return Err(timed_out(format!(
                "it was not done {LIMIT_AFTER_SIGNAL:?} after the signal"
            )));
        }
        Ok(())
    }

    fn check_stall(&self) -> io::Result<()> {
        let since = self.stalled_since.get().unwrap_or_else(Instant::now);
        self.stalled_since.set(Some(since));
        let is_late =
            self.has_timed_out.get() || self.session.signal_watch.time_since_signal().is_some();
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

/// Shows each write to those who wait, and stops when the writer must.
struct MonitoredOutput<'a> {
    out: &'a mut dyn Write,
    writer: &'a OutputWriter<'a>,
}

impl Write for MonitoredOutput<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.check_may_continue()?;
        let written = self.writer.session.heartbeat.system_call(|| self.out.write(bytes))?;
        self.writer.stalled_since.set(None);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
