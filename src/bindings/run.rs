//! The one run of a foreign program, and what it says about itself.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::refusal::{Fault, Status, attempt};
use super::{SourceLine, Text};
pub use crate::run::job::Group;
use crate::run::job::Job;
pub use crate::run::launcher::Placement;
use crate::sys::lock::Lock;
use crate::{Report, RunError, Value};

type Finalize = Box<dyn FnOnce() -> Result<(), RunError> + Send>;

static OPEN: Lock<Option<Finalize>> = Lock::new(None);
/// From `finalize` to the next run, nothing new is timed, as it would be in no report.
static IS_FINALIZED: AtomicBool = AtomicBool::new(false);

/// Why the ranks of a communicator cannot share a run.
#[derive(Clone, Copy, Debug)]
pub enum NoGroup {
    Absent,
    Intercommunicator,
}

#[inline(always)]
pub(super) fn is_timing() -> bool {
    !IS_FINALIZED.load(Relaxed)
}

pub(super) fn check_timing() -> Result<(), Fault> {
    // Rust code may have opened the next run.
    if !is_timing() && crate::run::Session::is_open() {
        IS_FINALIZED.store(false, Relaxed);
    }
    let message = "this call comes after tp_finalize, and does nothing";
    is_timing().then_some(()).ok_or_else(|| Status::Finalized.because(message))
}

fn checked(options: Text<'_>) -> Result<&str, RunError> {
    let wrong = |fault: Fault| RunError::Options { origin: "tp_init", problem: fault.message };
    options.check("the list of options").map_err(wrong)
}

fn open(open: impl FnOnce() -> Result<Finalize, Fault>) -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        let finalize = open()?;
        // A forked child finds its parent's here, and must not end that.
        std::mem::forget(OPEN.lock().replace(finalize));
        IS_FINALIZED.store(false, Relaxed);
        Ok(())
    }))
}

pub fn init(options: Text<'_>) -> Status {
    open(|| {
        let run = crate::init(checked(options)?)?;
        Ok(Box::new(|| run.finalize()))
    })
}

pub fn init_job(group: Result<impl Group + Send + 'static, NoGroup>, options: Text<'_>) -> Status {
    open(|| {
        let group = group.map_err(|problem| match problem {
            NoGroup::Absent => Status::RunFailed
                .because("cannot open a run: MPI is not running, or the communicator is null"),
            NoGroup::Intercommunicator => RunError::Intercommunicator.into(),
        })?;
        // Bad text is passed on as an error, since a rank that returned here would leave the others
        // waiting.
        let job = Job::open(group, checked(options))?;
        Ok(Box::new(|| job.finalize()))
    })
}

pub fn finalize() -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        check_timing()?;
        let message = "cannot finalize: tp_init has opened no run";
        let finalize = OPEN.lock().take().ok_or_else(|| Status::RunFailed.because(message))?;
        let written = finalize();
        IS_FINALIZED.store(true, Relaxed);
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
        crate::set_metadata(key.check("a key of metadata")?, value()?);
        Ok(())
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
