//! The open run, which ends exactly once, however the program does.

#![allow(clippy::disallowed_types, reason = "held while files are written")]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use super::RunError;
use super::outputs::Outputs;
use crate::report::Report;
use crate::sys::console::{warn, warn_once};
use crate::threads::{Settings, with_registry};
use crate::tools::device::set_syncing;

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

static OPEN: Mutex<Option<Arc<Session>>> = Mutex::new(None);
/// The process that opened it. A forked child inherits the run, and must not write it.
static OPENED_BY: AtomicU32 = AtomicU32::new(0);

#[derive(Debug)]
pub struct Session {
    pub outputs: Outputs,
    process: u32,
    /// Locked while files are written, so that no snapshot replaces the final report.
    has_ended: Mutex<bool>,
    ended: Condvar,
}

impl Session {
    pub fn is_open() -> bool {
        OPENED_BY.load(SeqCst) == std::process::id()
    }

    pub fn open(outputs: Outputs) -> Result<Arc<Self>, RunError> {
        static AT_EXIT: Once = Once::new();
        let mut open = lock(&OPEN);
        if Self::is_open() {
            return Err(RunError::AlreadyOpen);
        }
        let process = std::process::id();
        let session =
            Arc::new(Self { outputs, process, has_ended: false.into(), ended: Condvar::new() });
        if let Some(period) = session.outputs.options.every {
            let session = Arc::clone(&session);
            let thread = std::thread::Builder::new().name("timeprofile".to_owned());
            thread.spawn(move || session.write_snapshots(period)).map_err(RunError::Snapshots)?;
        }
        let Outputs { options, trace, .. } = &session.outputs;
        configure(
            Settings {
                skipped: options
                    .skipped_crates
                    .iter()
                    .map(|name| crate::account::Skipped::new(name).into())
                    .collect(),
                trace: trace.clone(),
                syncs: options.syncs,
            },
            options.syncs,
        );
        // SAFETY: the handler takes no arguments and does not unwind.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(end_at_exit) });
        *open = Some(Arc::clone(&session));
        OPENED_BY.store(process, SeqCst);
        Ok(session)
    }

    fn write_snapshots(&self, period: Duration) {
        let (mut has_ended, failed) = (lock(&self.has_ended), false.into());
        while !*has_ended {
            if let Err(error) = self.outputs.write_snapshot() {
                warn_once(&failed, error);
            }
            let waited = self.ended.wait_timeout_while(has_ended, period, |has_ended| !*has_ended);
            has_ended = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    /// Ends the run with `write`, unless it has ended already.
    pub fn end_with(
        &self,
        write: impl FnOnce(&Outputs) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        if !self.is_ours() {
            return Ok(());
        }
        let mut has_ended = lock(&self.has_ended);
        if std::mem::replace(&mut has_ended, true) {
            return Ok(());
        }
        self.ended.notify_all();
        let written = write(&self.outputs);
        configure(Settings::default(), false);
        let mut open = lock(&OPEN);
        OPENED_BY.store(0, SeqCst);
        *open = None;
        written
    }

    pub fn end(&self) -> Result<(), RunError> {
        let is_partial = std::thread::panicking();
        self.end_with(|outputs| {
            outputs.write_own(&Report { is_partial, ..outputs.capture_final() })
        })
    }

    /// For where no error can be returned.
    pub fn end_and_tell(&self) {
        self.end().unwrap_or_else(warn);
    }
}

fn configure(settings: Settings, syncs: bool) {
    set_syncing(syncs);
    with_registry(|registry| registry.configure(settings));
}

extern "C" fn end_at_exit() {
    let open = Session::is_open().then(|| lock(&OPEN).clone()).flatten();
    if let Some(session) = open {
        session.end_and_tell();
    }
}
