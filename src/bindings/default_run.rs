//! A run that a library opens on behalf of a program that may have none. It gives way to a run that
//! the program opens later, which then reports all that was timed from the start.

use std::sync::Arc;

use super::SourceLine;
use super::refusal::{Status, attempt};
use super::run::Group;
use crate::RunError;
use crate::run::job::Job;
use crate::run::{Ending, Session};
use crate::sys::console::warn;
use crate::sys::lock::Lock;

type Finalize = Box<dyn FnOnce() -> Result<(), RunError> + Send>;

static OPEN: Lock<Option<Finalize>> = Lock::new(None);
pub fn has_own_run() -> bool {
    Session::has_own_run()
}

/// Does nothing once the program has had a run, whose files this one would write over. With a group
/// it is collective, and the caller has made sure that no rank has had one.
pub fn open(group: Option<impl Group + Send + 'static>) -> Status {
    // A wrong option costs no other output. All ranks have the same options, so one speaks.
    let is_first = group.as_ref().is_none_or(|group| group.placement().rank == 0);
    let forgive = |slip: RunError| {
        if is_first || !matches!(slip, RunError::Options { .. }) {
            warn(slip);
        }
        Ok(())
    };
    let open = || -> Result<(Arc<Session>, Finalize), RunError> {
        Ok(if let Some(group) = group {
            let job = Job::open(group, Ok(""), &forgive)?;
            (Arc::clone(&job.session), Box::new(|| job.finalize()))
        } else {
            let session = Session::open_alone("", &forgive)?;
            (Arc::clone(&session), Box::new(move || session.end(Ending::Finalize)))
        })
    };
    Status::of(attempt(SourceLine::UNKNOWN, || {
        if !has_own_run() {
            let (session, finalize) = open()?;
            session.make_default();
            // An earlier one has given way, or is a parent's. Dropping it would end it again.
            std::mem::forget(OPEN.lock().replace(finalize));
        }
        Ok(())
    }))
}

/// Unlike `tp_finalize`, it leaves the program's timers working.
pub fn close() -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        let finalize = if has_own_run() { None } else { OPEN.lock().take() };
        Ok(finalize.map_or(Ok(()), |finalize| finalize())?)
    }))
}

/// Ends the open run, whoever has opened it, and communicates with no other rank.
pub fn abort() -> Status {
    Status::of(attempt(SourceLine::UNKNOWN, || {
        Ok(Session::current().map_or(Ok(()), |session| session.end(Ending::Abort))?)
    }))
}
