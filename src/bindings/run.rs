//! The one run of a foreign program, and what it says about itself.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::refusal::{Fault, Status, attempt};
use super::{SourceLine, Text};
use crate::run::capture::try_set_metadata;
pub use crate::run::job::Group;
use crate::run::job::{Job, agree};
pub use crate::run::launcher::Placement;
use crate::run::{Ending, Session};
use crate::sys::console::warn;
use crate::sys::lock::Lock;
use crate::{Report, RunError, Value};

struct OpenRun {
    session: Arc<Session>,
    finalize: Box<dyn FnOnce() -> Result<(), RunError> + Send>,
    /// It was opened in spite of a slip. Its caller got an error and may try again, so the next run
    /// takes its place.
    is_provisional: bool,
}

static OPEN: Lock<Option<OpenRun>> = Lock::new(None);
/// From `finalize` to the next run, nothing new is timed, as it would be in no report.
static IS_FINALIZED: AtomicBool = AtomicBool::new(false);

/// Why the ranks of a communicator cannot share a run.
#[derive(Clone, Copy, Debug)]
pub enum NoGroup {
    Absent,
    Intercommunicator,
}

#[inline(always)]
pub(super) fn check_timing() -> Result<(), Fault> {
    if IS_FINALIZED.load(Relaxed) { check_after_finalize() } else { Ok(()) }
}

#[cold]
fn check_after_finalize() -> Result<(), Fault> {
    // Rust code may have opened the next run.
    let message = "this call comes after tp_finalize, and does nothing";
    let resume = || IS_FINALIZED.store(false, Relaxed);
    Session::is_open().then(resume).ok_or_else(|| Status::Finalized.because(message))
}

fn checked(options: Text<'_>) -> Result<&str, RunError> {
    let wrong = |fault: Fault| RunError::Options { origin: "tp_init", problem: fault.message };
    options.check("the list of options").map_err(wrong)
}

/// Keeps the last slip of a run that is being opened, and prints those before it. Callers seldom look
/// at the code that they get, so a slip must not cost them their other outputs.
#[derive(Default)]
struct Slips(Cell<Option<RunError>>);

impl Slips {
    fn forgive(&self, slip: RunError) -> Result<(), RunError> {
        self.0.replace(Some(slip)).into_iter().for_each(warn);
        Ok(())
    }

    fn result(self) -> Result<(), RunError> {
        self.0.into_inner().map_or(Ok(()), Err)
    }
}

fn cancel_provisional() {
    let run = OPEN.lock().take_if(|run| run.is_provisional && run.session.is_ours());
    run.inspect(|run| _ = run.session.end(Ending::Cancelled));
}

fn keep_open(run: OpenRun, slip: Result<(), RunError>) -> Result<(), Fault> {
    // A forked child finds its parent's here, and must not end that.
    std::mem::forget(OPEN.lock().replace(run));
    IS_FINALIZED.store(false, Relaxed);
    slip.map_err(|slip| {
        Status::RunFailed.because(format!("{slip}. The run goes on with the other options"))
    })
}

/// Called as the library is loaded.
pub extern "C" fn on_load() {
    // `exit` runs its handlers in reverse order, and C++ registers a global's destructor before
    // `main`. A hook that only `tp_init` registered would write the report before those have run.
    crate::sys::exit::hold_exit(crate::run::session::on_exit);
    #[cfg(target_os = "linux")]
    crate::sys::sanitizer::detect();
    crate::sys::thread_pointer::look_for_fixed_offset();
}

pub fn init(options: Text<'_>) -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        let (options, slips) = (checked(options)?, Slips::default());
        cancel_provisional();
        let session = Session::open_alone(options, &|slip| slips.forgive(slip))?;
        let (run, slip) = (Arc::clone(&session), slips.result());
        let finalize = Box::new(move || run.end(Ending::Finalize));
        keep_open(OpenRun { session, finalize, is_provisional: slip.is_err() }, slip)
    }))
}

pub fn init_job(group: Result<impl Group + Send + 'static, NoGroup>, options: Text<'_>) -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        let group = group.map_err(|problem| match problem {
            NoGroup::Absent => Status::RunFailed
                .because("cannot open a run: MPI is not running, or the communicator is null"),
            NoGroup::Intercommunicator => RunError::Intercommunicator.into(),
        })?;
        cancel_provisional();
        let slips = Slips::default();
        // A rank that stayed away over its text would leave the others waiting.
        let job = Job::open(group, checked(options), &|slip| slips.forgive(slip))?;
        // All ranks get the error, so that all or none try again.
        let slip = agree(&job.group, slips.result());
        let (session, finalize) = (Arc::clone(&job.session), Box::new(|| job.finalize()));
        keep_open(OpenRun { session, finalize, is_provisional: slip.is_err() }, slip)
    }))
}

/// For a job that got no communicator of its own. `reason` is in MPI's words.
pub fn fail_job(reason: Text<'_>) -> Status {
    Status::of(attempt::<()>(SourceLine::UNKNOWN, || {
        let reason = reason.check("MPI's error")?;
        Err(Status::RunFailed.because(format!("cannot open a run: MPI_Comm_dup failed: {reason}")))
    }))
}

pub fn finalize() -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        check_timing()?;
        let message = "cannot finalize: tp_init has opened no run";
        let run = OPEN.lock().take().ok_or_else(|| Status::RunFailed.because(message))?;
        let written = (run.finalize)();
        IS_FINALIZED.store(true, Relaxed);
        // So a fast path need not look at the flag.
        crate::threads::with_registry(|registry| registry.close_fast_paths());
        Ok(written?)
    }))
}

pub fn set_metadata(key: Text<'_>, value: impl Into<Value>, at: SourceLine) -> Status {
    set_checked(key, || Ok(value.into()), at)
}

pub fn set_metadata_text(key: Text<'_>, value: Text<'_>, at: SourceLine) -> Status {
    set_checked(key, || Ok(value.check("a value of metadata")?.into()), at)
}

fn set_checked(
    key: Text<'_>,
    value: impl FnOnce() -> Result<Value, Fault>,
    at: SourceLine,
) -> Status {
    Status::of(attempt(at, || {
        check_timing()?;
        let set = try_set_metadata(key.check("a key of metadata")?.to_owned(), value()?);
        set.map_err(|problem| Status::PastLimit.because(problem))
    }))
}

pub fn save_report(path: Text<'_>, at: SourceLine) -> Status {
    Status::of(attempt(at, || {
        let path = path.check("a report's path")?;
        Ok(Report::capture()
            .save(path)
            .map_err(|cause| RunError::Write { path: path.into(), cause })?)
    }))
}

/// For a call of the Rust API that has no arguments to check.
pub fn simply(act: impl FnOnce()) -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        act();
        Ok(())
    }))
}
