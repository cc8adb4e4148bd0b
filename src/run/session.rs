//! The open run, which ends exactly once, however the program does.
//!
//! A thread of its own writes the snapshots and the final outputs. Whoever ends the run only asks
//! for that and waits, with a limit: it may be a signal handler, and hold anything.

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::thread::{JoinHandle, Thread};
use std::time::Duration;

use super::RunError;
use super::ending::{EndRequest, Ending};
use super::heartbeat::{self, Heartbeat};
use super::outputs::Outputs;
use super::signals::SignalWatch;
use super::writer::{FinalReports, OutputWriter};
use crate::sys::atomic_arc::AtomicArc;
use crate::sys::console::{warn, warn_without_memory};
use crate::sys::daemon::DaemonHandover;
use crate::sys::exit::{self, Hook, at_exit};
use crate::sys::lock::{Lock, Once};
use crate::sys::reentry::{is_in_library, thread_key};
use crate::sys::signal;
use crate::sys::thread_exit::ThreadExit;
use crate::threads::{Settings, with_registry};
use crate::tools::device::{self, set_syncing};

/// Threads that call `exit` at once share out its hooks, and the first to find none left ends the
/// process. So each must find one of ours. Past 32 hooks in all, glibc keeps them on the heap, and
/// an `exit` from a handler that has interrupted `malloc` then hangs in freeing them.
const EXIT_HOOKS: usize = 8;

/// A forked child finds its parent's here, until it opens its own.
static OPEN: AtomicArc<Session> = AtomicArc::new();
static OPENED_BY: AtomicU32 = AtomicU32::new(0);

static OPENER_EXIT: ThreadExit = ThreadExit::new(|| {
    if let Some(session) = Session::current().filter(|session| session.is_ours()) {
        session.has_outlived_opener.store(true, SeqCst);
        session.writer.get().inspect(|writer| writer.unpark());
    }
});

#[derive(Debug)]
pub struct Session {
    pub outputs: Outputs,
    pub request: EndRequest,
    pub heartbeat: Heartbeat,
    pub signal_watch: SignalWatch,
    process: u32,
    handover: DaemonHandover,
    writer: Once<Thread>,
    /// Dropping one in a forked child would detach whichever thread has its place there.
    threads: Lock<Vec<ManuallyDrop<JoinHandle<()>>>>,
    /// What to write, if the caller of `finalize` has captured it already.
    captured: Lock<Option<FinalReports>>,
    /// For the caller of `finalize`.
    error: Lock<Option<RunError>>,
    /// The outputs are written, or were waited for in vain.
    is_over: AtomicBool,
    /// From then on, its threads may be all that keeps the process alive.
    pub has_outlived_opener: AtomicBool,
}

impl Session {
    pub fn is_open() -> bool {
        OPENED_BY.load(SeqCst) == std::process::id()
    }

    pub fn current() -> Option<Arc<Self>> {
        OPEN.get()
    }

    pub fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    pub fn open(mut outputs: Outputs) -> Result<Arc<Self>, RunError> {
        let process = std::process::id();
        if OPENED_BY.swap(process, SeqCst) == process {
            return Err(RunError::AlreadyOpen);
        }
        let (name_locks, has_output) = (outputs.take_name_locks(), outputs.options.has_output());
        let has_other_ranks = outputs.membership.world.ranks != Some(1);
        let session = Arc::new(Self {
            signal_watch: SignalWatch::new(
                has_output && outputs.options.catches_signals,
                has_other_ranks,
            ),
            outputs,
            request: EndRequest::default(),
            heartbeat: Heartbeat::default(),
            process,
            handover: DaemonHandover::new(),
            writer: Once::new(),
            threads: Lock::default(),
            captured: Lock::default(),
            error: Lock::default(),
            is_over: false.into(),
            has_outlived_opener: false.into(),
        });
        let Outputs { options, trace, skipped, .. } = &session.outputs;
        configure(Settings {
            skipped: skipped.clone(),
            trace: trace.clone(),
            syncs: options.syncs,
        });
        OPEN.set(Arc::clone(&session));
        if has_output && let Err(cause) = session.start() {
            let _ = session.end(Ending::Cancelled);
            return Err(RunError::Snapshots(cause));
        }
        name_locks.into_iter().for_each(crate::sys::file_name_lock::FileNameLock::keep);
        Ok(session)
    }

    fn start(self: &Arc<Self>) -> std::io::Result<()> {
        static IS_HOOKED: AtomicBool = AtomicBool::new(false);
        if !IS_HOOKED.swap(true, SeqCst) {
            exit::stay_loaded();
            (0..EXIT_HOOKS).for_each(|_| at_exit::<Self>());
        }
        let writer = self.spawn("timeprofile", Self::write)?;
        self.writer.get_or_init(|| writer);
        if self.signal_watch.is_on() {
            self.signal_watch
                .begin(&self.spawn("timeprofile-end", |run| run.signal_watch.keep_deadline())?);
        }
        OPENER_EXIT.arm();
        Ok(())
    }

    /// A process also exits with its last thread, which those of the run must not put off.
    pub fn end_if_alone(&self) {
        let ours = self.threads.lock().len();
        if crate::sys::process::has_only_threads(ours) {
            self.request_end(Ending::Exit(Some(0)));
        }
    }

    fn spawn(self: &Arc<Self>, name: &str, work: fn(&Self)) -> std::io::Result<Thread> {
        let (builder, session) = (std::thread::Builder::new().name(name.into()), Arc::clone(self));
        let handle = signal::with_all_blocked(|| builder.spawn(move || work(&session)))?;
        let thread = handle.thread().clone();
        self.threads.lock().push(ManuallyDrop::new(handle));
        Ok(thread)
    }

    /// The writer's thread.
    fn write(&self) {
        let write = || self.write_final(OutputWriter::new(self).write_snapshots_until_asked());
        // The panic has told its message, and nobody is to wait for this thread in vain.
        let error = catch_unwind(AssertUnwindSafe(write)).unwrap_or(Err(RunError::Stuck)).err();
        if error.is_some() {
            *self.error.lock() = error;
        }
        self.conclude();
    }

    /// Returns an error only if there is a caller to take it.
    fn write_final(&self, ending: Ending) -> Result<(), RunError> {
        if ending == Ending::Cancelled {
            return Ok(());
        }
        let captured = self.captured.lock().take();
        let last =
            captured.unwrap_or_else(|| FinalReports::alone(self.outputs.capture_final(ending)));
        match OutputWriter::new(self).write_final(&last) {
            Err(error) if ending != Ending::Finalize => warn(error),
            written => written?,
        }
        Ok(())
    }

    /// Does not return if a signal was caught.
    fn conclude(&self) {
        self.signal_watch.end();
        self.is_over.store(true, SeqCst);
    }

    /// Returns whether this was the first to ask. A signal handler may call it.
    pub fn request_end(&self, ending: Ending) -> bool {
        let is_first = self.request.make(ending);
        if is_first && self.is_ours() {
            self.handover.claim_writing();
            self.writer.get().inspect(|writer| writer.unpark());
        }
        is_first
    }

    /// Ends the run with reports that are captured already.
    #[cfg(any(feature = "mpi", feature = "bindings"))]
    pub fn finalize_with(&self, last: FinalReports) -> Result<(), RunError> {
        *self.captured.lock() = Some(last);
        self.end(Ending::Finalize)
    }

    /// Ends the run, or waits for the ending that is under way.
    pub fn end(&self, ending: Ending) -> Result<(), RunError> {
        if !self.is_ours() {
            return self.end_in_child(ending);
        }
        let (is_interrupting, is_exit) = (is_in_library(), matches!(ending, Ending::Exit(_)));
        if !is_interrupting && self.request.get().is_none() {
            // Here, since it takes as long as the device does.
            device::settle();
        }
        let is_first = self.request_end(ending);
        if self.writer.get().is_none() {
            // There is nothing to write, but the next run must know where this one ended.
            if is_first && !is_interrupting && !is_exit && ending != Ending::Cancelled {
                self.outputs.capture_final(ending);
            }
            self.conclude();
        }
        // `exit` may come from a handler that has interrupted the allocator.
        let patience = match (is_interrupting, is_exit) {
            (true, _) => Duration::from_secs(3),
            (_, true) => Duration::from_secs(10),
            _ => heartbeat::SYSTEM_CALL_LIMIT,
        };
        let is_written = self.heartbeat.wait(patience, || self.is_over.load(SeqCst));
        if !is_written {
            // The run stays open: closing it needs the locks that the writer may be stuck at.
            self.conclude();
            return Err(RunError::Stuck);
        }
        if !is_first || is_interrupting || is_exit {
            return Ok(());
        }
        let threads = std::mem::take(&mut *self.threads.lock());
        threads.into_iter().for_each(|thread| _ = ManuallyDrop::into_inner(thread).join());
        close();
        self.error.lock().take().map_or(Ok(()), Err)
    }

    /// A forked child leaves the run to its parent. But the parent of a daemon goes without a word.
    fn end_in_child(&self, ending: Ending) -> Result<(), RunError> {
        let is_current = Self::current().is_some_and(|current| std::ptr::eq(&*current, self));
        let is_wanted = self.outputs.options.has_output();
        let is_daemon =
            is_current && self.request_end(ending) && is_wanted && self.handover.is_daemon();
        if is_daemon && !is_in_library() && self.handover.claim_writing() {
            let written = self.write_final(ending);
            close();
            return written;
        }
        let is_missed = is_daemon || (is_wanted && ending == Ending::Finalize);
        if is_missed { Err(RunError::Forked) } else { Ok(()) }
    }

    /// For where no error can be returned.
    pub fn end_or_warn(&self, ending: Ending) {
        match self.end(ending) {
            Ok(()) => {}
            Err(RunError::Stuck) => warn_without_memory(super::error::STUCK),
            Err(error) => warn(error),
        }
    }
}

impl Hook for Session {
    fn on_exit(status: Option<u8>) {
        static FIRST_THREAD: AtomicUsize = AtomicUsize::new(0);
        let Some(session) = Self::current() else { return };
        crate::threads::leave();
        if session.is_ours() {
            let first = FIRST_THREAD.compare_exchange(0, thread_key(), SeqCst, SeqCst);
            if first.is_err_and(|first| first != thread_key()) {
                // Let go together after the wait, they would race through the rest of `exit`.
                at_exit::<Self>();
                loop {
                    std::thread::sleep(Duration::MAX);
                }
            }
        }
        session.end_or_warn(Ending::Exit(status));
    }
}

fn close() {
    configure(Settings::default());
    OPEN.clear();
    OPENED_BY.store(0, SeqCst);
}

fn configure(settings: Settings) {
    set_syncing(settings.syncs);
    with_registry(|registry| registry.configure(settings));
}
