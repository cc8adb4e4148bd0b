//! Writing a run's outputs: the safest first, and none of them without a limit.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::RunError;
use super::ending::Ending;
use super::options::Content;
use super::outputs::Output;
use super::session::Session;
use crate::report::Report;
use crate::sys::console::warn_once;
use crate::sys::reentry::ReentryGuard;
use crate::sys::sort;
use crate::sys::{file, stream};

/// How long a stream may take nothing; and the same after a signal, or once another has run out.
const STALL: Duration = Duration::from_secs(7);
const STALL_IN_A_HURRY: Duration = Duration::from_secs(1);
/// After a signal, writing stops here, in time to remove its draft.
const HURRY: Duration = Duration::from_secs(4);
/// A snapshot is followed by a rest this many times as long. Reports and traces each keep their own
/// pace, so that together they take at most a twentieth of the time.
const REST: u32 = 39;
/// How often a run that has outlived its opener looks whether the program has any thread left.
const LOOK: Duration = Duration::from_millis(200);

/// What a run has to write at its end.
#[derive(Debug)]
pub struct Final {
    pub own: Report,
    /// Whether a job's report holds `own`.
    pub is_merged: bool,
    /// That report, on the rank that writes it.
    pub job: Option<Report>,
}

impl Final {
    pub fn alone(own: Report) -> Self {
        Self { own, is_merged: false, job: None }
    }
}

#[derive(Clone, Copy)]
struct Task<'a> {
    content: Content,
    path: &'a Path,
    report: &'a Report,
}

impl<'a> Task<'a> {
    fn own(output: &'a Output, report: &'a Report) -> Self {
        Self { content: output.content, path: &output.own, report }
    }

    fn console(report: &'a Report) -> Self {
        Self { content: Content::Console, path: Path::new(file::STDERR), report }
    }

    /// A file before a stream, which may block, and the report that can be read back before all.
    fn turn(&self, is_in_a_hurry: bool) -> u8 {
        match self.content {
            Content::Console => 3,
            _ if file::is_stream(self.path) => 4,
            // It is large, and an interrupted thread may hold one of its locks.
            content if content.is_trace() && is_in_a_hurry => 5,
            content if content.is_trace() => 2,
            #[cfg(feature = "json")]
            Content::Report(crate::output::Format::Json) => 0,
            _ => 1,
        }
    }
}

pub struct Writer<'a> {
    session: &'a Session,
    /// A snapshot gives way to the final report.
    is_snapshot: bool,
    stalled_since: Cell<Option<Instant>>,
    has_timed_out: Cell<bool>,
}

impl<'a> Writer<'a> {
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
        let files = outputs.files.iter().filter(|output| !file::is_stream(&output.own));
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
                    let written = self.write_all(files.map(|file| Task::own(file, &report)));
                    if let (Err(error), None) = (written, request.get()) {
                        warn_once(&has_failed, error);
                    }
                    *due = Instant::now() + (begun.elapsed() * REST).max(*period);
                }
            }
        }
    }

    pub fn write_final(&self, Final { own, is_merged, job }: &Final) -> Result<(), RunError> {
        let outputs = &self.session.outputs;
        let is_wanted = |output: &&Output| {
            let is_file = !file::is_stream(&output.own);
            let is_worse = own.is_partial && is_empty(own) && is_file && output.own.exists();
            // A snapshot must not stay behind as if its rank had been killed.
            let has_snapshots = outputs.options.every.is_some() && is_file;
            !is_worse && (!is_merged || output.job.is_none() || has_snapshots)
        };
        let of_rank = outputs.files.iter().filter(is_wanted).map(|output| Task::own(output, own));
        let of_job = outputs.files.iter().filter_map(|output| {
            Some(Task {
                content: output.content,
                path: output.job.as_ref()?,
                report: job.as_ref()?,
            })
        });
        let prints = outputs.options.prints_table
            && (outputs.position.group.rank == 0
                || (!is_merged && outputs.is_lost_unless_merged()));
        let table = Task::console(job.as_ref().unwrap_or(own));
        let written = self.write_all(of_job.chain(of_rank).chain(prints.then_some(table)));
        if written.is_err() && !prints {
            // It may be all that is left of the result.
            let _ = self.write_all([table].into_iter());
        }
        written
    }

    /// Tries every one, and returns the first error.
    fn write_all<'t>(&self, tasks: impl Iterator<Item = Task<'t>>) -> Result<(), RunError> {
        // What a timed allocator does for us is not the program's time.
        let _reentry_guard = ReentryGuard::enter();
        let is_in_a_hurry =
            matches!(self.session.request.get(), Some(Ending::Signal(_) | Ending::Exit(_)));
        let mut tasks: Vec<_> = tasks.map(|task| (task.turn(is_in_a_hurry), task)).collect();
        sort::by_key(&mut tasks, |&(turn, _)| turn);
        let write = |(_, task): (u8, Task<'_>)| match self.write(task) {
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

    fn write(&self, Task { content, path, report }: Task<'_>) -> io::Result<()> {
        let Session { outputs, pulse, .. } = self.session;
        let fill = |out: &mut dyn Write| {
            file::buffered(Watched { out, writer: self }, |out| {
                outputs.render(content, report, out)
            })
        };
        self.go_on()?;
        if file::is_stream(path) {
            let patience = || self.wait_on();
            return fill(&mut pulse.in_system(|| stream::open(path, &patience))?);
        }
        let mut draft = pulse.in_system(|| file::draft(path))?;
        fill(&mut draft.file)?;
        pulse.in_system(|| draft.publish())
    }

    fn go_on(&self) -> io::Result<()> {
        if self.is_snapshot && self.session.request.get().is_some() {
            return Err(io::Error::other("the run has ended"));
        }
        if self.session.watch.hurry() > Some(HURRY) {
            return Err(timed_out(format!("it was not done {HURRY:?} after the signal")));
        }
        Ok(())
    }

    fn wait_on(&self) -> io::Result<()> {
        let since = self.stalled_since.get().unwrap_or_else(Instant::now);
        self.stalled_since.set(Some(since));
        let is_late = self.has_timed_out.get() || self.session.watch.hurry().is_some();
        let limit = if is_late { STALL_IN_A_HURRY } else { STALL };
        if since.elapsed() > limit {
            self.has_timed_out.set(true);
            return Err(timed_out(format!(
                "nobody has read from it for {} s",
                since.elapsed().as_secs()
            )));
        }
        self.go_on()
    }
}

fn is_empty(report: &Report) -> bool {
    report.measurements.trees().iter().all(|tree| tree.rows().is_empty())
}

fn timed_out(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, message)
}

/// Shows each write to those who wait, and stops when the writer must.
struct Watched<'a> {
    out: &'a mut dyn Write,
    writer: &'a Writer<'a>,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.go_on()?;
        let written = self.writer.session.pulse.in_system(|| self.out.write(bytes))?;
        self.writer.stalled_since.set(None);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
