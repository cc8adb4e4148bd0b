//! The open run, which ends exactly once, however the program ends.
//!
//! A run with outputs has a *writer thread*, which writes the snapshots and the final outputs. The
//! thread that ends the run writes nothing itself, because it may be in a signal handler or in
//! `exit`, and hold any lock. Every ending takes the same steps:
//!
//! 1. `finalize`, a drop, the exit hook or the signal handler calls [`Session::request_end`], which
//!    stores the [`Ending`] and wakes the writer thread. Only the first request counts.
//! 2. The writer thread captures the final report, and writes it with an [`OutputWriter`].
//! 3. The requester waits for as long as the writer's heartbeat shows progress.
//! 4. The writer thread calls [`Session::conclude`]. After a signal, that kills the process.
//!    Otherwise the requester goes on, and closes the run if the program is going to live on.
//!
//! A forked child has no writer thread. It writes nothing, unless it is a daemon that has taken its
//! parent's place: see [`Session::end_in_child`].

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::thread::{JoinHandle, Thread};
use std::time::Duration;

use super::ending::{EndState, Ending};
use super::error::{RunError, STUCK};
use super::launcher::Placement;
use super::options::Options;
use super::outputs::{Membership, Outputs};
use super::signals::SignalWatch;
use super::snapshots::Snapshots;
use super::writer::{FinalReports, OutputWriter};
use super::{heartbeat, run_id};
use crate::report::RunId;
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

/// How many times the exit hook is registered.
///
/// When several threads call `exit` at once, each hook runs on only one of them, and the first
/// thread to find no hook left ends the process. So each thread must find one of ours. The number
/// is small because glibc keeps hooks beyond the 32nd on the heap, and an `exit` from a handler
/// that has interrupted `malloc` would hang in freeing them.
const EXIT_HOOKS: usize = 8;
/// How long the signal handler holds the interrupted thread while the writer makes no progress.
const HANDLER_PATIENCE: Duration = Duration::from_secs(1);
/// How often a run that has outlived its opener checks whether the program has any thread left.
const ALONE_CHECK_PERIOD: Duration = Duration::from_millis(200);

/// The open run. A forked child finds its parent's here, until it opens its own.
static OPEN: AtomicArc<Session> = AtomicArc::new();
/// The id of the process that has a run open, or zero.
static OPENED_BY: AtomicU32 = AtomicU32::new(0);

/// Tells the writer thread when the thread that opened the run exits.
static OPENER_EXIT: ThreadExit = ThreadExit::new(|| {
    if let Some(session) = OPEN.get().filter(|session| session.is_ours()) {
        session.has_outlived_opener.store(true, SeqCst);
        session.writer.get().inspect(|writer| writer.unpark());
    }
});

#[derive(Debug)]
pub struct Session {
    pub outputs: Outputs,
    state: EndState,
    /// The id of the process that opened the run.
    process: u32,
    handover: DaemonHandover,
    /// Not set if the run has no outputs.
    writer: Once<Thread>,
    /// The threads that the run has started. A forked child must not drop these handles: that would
    /// detach whichever of its own threads has since been given the same id.
    threads: Lock<Vec<ManuallyDrop<JoinHandle<()>>>>,
    /// The reports to write, if the caller of `finalize` has captured them already, as under MPI.
    captured: Lock<Option<FinalReports>>,
    /// The writer thread's error, for the caller of `finalize`.
    error: Lock<Option<RunError>>,
    /// Set when the outputs are written, or when someone has given up waiting for them.
    is_over: AtomicBool,
    /// Set when the thread that opened the run has exited. From then on, the run's own threads may
    /// be all that keeps the process alive.
    has_outlived_opener: AtomicBool,
}

impl Session {
    pub fn is_open() -> bool {
        OPENED_BY.load(SeqCst) == std::process::id()
    }

    /// False in a child that was forked from the process that opened the run.
    pub fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    /// Opens a run that does not communicate with other ranks.
    pub fn open_alone(options: &str) -> Result<Arc<Self>, RunError> {
        let placement = Placement::from_environment();
        let membership = Membership { group: placement, world: placement, merges: false };
        Self::open(Self::prepare(options, membership, None)?)
    }

    /// The first half of opening a run: it checks the options and the paths, and starts nothing. The
    /// ranks of a job compare their results between the halves, and pass the `id` that they share.
    pub fn prepare(
        options: &str,
        membership: Membership,
        id: Option<RunId>,
    ) -> Result<Outputs, RunError> {
        if is_in_library() {
            return Err(RunError::Interrupting);
        }
        if Self::is_open() {
            return Err(RunError::AlreadyOpen);
        }
        id.into_iter().for_each(run_id::set);
        Outputs::prepare(Options::resolve(options)?, membership)
    }

    /// The second half: it makes this the process's open run, and starts its threads and hooks.
    pub fn open(mut outputs: Outputs) -> Result<Arc<Self>, RunError> {
        let process = std::process::id();
        if OPENED_BY.swap(process, SeqCst) == process {
            return Err(RunError::AlreadyOpen);
        }
        let name_locks = std::mem::take(&mut outputs.name_locks);
        let has_output = outputs.options.has_output();
        let catches_signals = has_output && outputs.options.catches_signals;
        let signal_watch =
            SignalWatch::new(catches_signals, outputs.membership.world.has_company());
        let session = Arc::new(Self {
            outputs,
            state: EndState::new(signal_watch),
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
        name_locks.into_iter().for_each(|name_lock| name_lock.keep());
        Ok(session)
    }

    /// Installs the exit hook, and starts the writer thread and the watch for signals.
    fn start(self: &Arc<Self>) -> std::io::Result<()> {
        static IS_HOOKED: AtomicBool = AtomicBool::new(false);
        if !IS_HOOKED.swap(true, SeqCst) {
            exit::stay_loaded();
            (0..EXIT_HOOKS).for_each(|_| at_exit::<Self>());
        }
        let writer = self.spawn("timeprofile", Self::run_writer)?;
        self.writer.get_or_init(|| writer);
        if self.state.signal_watch.is_on() {
            let watchdog =
                self.spawn("timeprofile-end", |run| run.state.signal_watch.keep_deadline())?;
            self.state.signal_watch.begin(watchdog, on_signal);
        }
        OPENER_EXIT.arm();
        Ok(())
    }

    /// Starts a thread that receives no signals.
    fn spawn(self: &Arc<Self>, name: &str, work: fn(&Self)) -> std::io::Result<Thread> {
        let (builder, session) = (std::thread::Builder::new().name(name.into()), Arc::clone(self));
        let handle = signal::with_all_blocked(|| builder.spawn(move || work(&session)))?;
        let thread = handle.thread().clone();
        self.threads.lock().push(ManuallyDrop::new(handle));
        Ok(thread)
    }

    /// The life of the writer thread.
    fn run_writer(&self) {
        let write = || self.write_final(self.write_snapshots_until_the_end());
        // After a panic, which has printed its own message, those who wait must still be let go.
        let error = catch_unwind(AssertUnwindSafe(write)).unwrap_or(Err(RunError::Stuck)).err();
        if error.is_some() {
            *self.error.lock() = error;
        }
        self.conclude();
    }

    fn write_snapshots_until_the_end(&self) -> Ending {
        let mut snapshots = Snapshots::new(&self.outputs);
        loop {
            let mut longest_sleep = Duration::MAX;
            // A process also exits when its last thread does, which ours must not prevent.
            if self.has_outlived_opener.load(SeqCst) {
                let ours = self.threads.lock().len();
                if crate::sys::process::has_only_threads(ours) {
                    self.request_end(Ending::Exit(Some(0)));
                }
                longest_sleep = ALONE_CHECK_PERIOD;
            }
            if let Some(ending) = self.state.requested() {
                return ending;
            }
            let sleep = snapshots.write_if_due(&self.outputs, &self.state);
            std::thread::park_timeout(sleep.min(longest_sleep));
        }
    }

    /// Writes the final outputs. Only `finalize` has a caller to take an error, so other endings print
    /// it.
    fn write_final(&self, ending: Ending) -> Result<(), RunError> {
        if ending == Ending::Cancelled {
            return Ok(());
        }
        let captured = self.captured.lock().take();
        let reports = captured.unwrap_or_else(|| FinalReports {
            own: self.outputs.capture_final(ending),
            is_merged: false,
            job: None,
        });
        match OutputWriter::new(&self.outputs, &self.state).write_final(&reports) {
            Err(error) if ending != Ending::Finalize => warn(error),
            written => written?,
        }
        Ok(())
    }

    /// Lets go of those who wait for the outputs. If a signal was caught, it kills the process
    /// instead.
    fn conclude(&self) {
        self.state.signal_watch.end();
        self.is_over.store(true, SeqCst);
    }

    /// Asks the writer thread to end the run, and returns whether this was the first request. A
    /// signal handler may call it.
    fn request_end(&self, ending: Ending) -> bool {
        let is_first = self.state.request(ending);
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
        if !is_interrupting && self.state.requested().is_none() {
            // Wait for device time here and not in the writer thread, where it would look like
            // being stuck.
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
        // Give up early if this thread may hold something that the writer needs. Even outside the
        // library, `exit` may come from a signal handler that has interrupted the allocator.
        let patience = match (is_interrupting, is_exit) {
            (true, _) => Duration::from_secs(3),
            (_, true) => Duration::from_secs(10),
            _ => heartbeat::SYSTEM_CALL_LIMIT,
        };
        let is_written = self.state.heartbeat.wait(patience, || self.is_over.load(SeqCst));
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

    /// A forked child leaves the run to its parent. The exception is a daemon, whose parent has
    /// gone without writing anything. The daemon writes the outputs on the calling thread.
    fn end_in_child(&self, ending: Ending) -> Result<(), RunError> {
        let is_current = OPEN.get().is_some_and(|current| std::ptr::eq(&*current, self));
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

    /// As [`end`](Self::end), for destructors and hooks, which cannot return an error.
    pub fn end_or_warn(&self, ending: Ending) {
        match self.end(ending) {
            Ok(()) => {}
            Err(RunError::Stuck) => warn_without_memory(STUCK),
            Err(error) => warn(error),
        }
    }
}

/// The handler for the signals that end a process.
extern "C" fn on_signal(number: std::ffi::c_int) {
    if !signal::is_meant_for_us(number) {
        return;
    }
    let Some(session) = OPEN.get().filter(|session| session.is_ours()) else {
        signal::die_of(number)
    };
    session.state.signal_watch.record(number);
    session.request_end(Ending::Signal(number));
    // The handler holds this thread until the process dies. If it returned, the program would see
    // `EINTR`, or run the line after its own `raise`. But it must return if it has interrupted the
    // library, or the allocator, which a writer that makes no progress suggests. The program then
    // runs on as if the signal had come a little later, and `finalize` and `exit` wait for the death.
    if !is_in_library() {
        session.state.heartbeat.wait(HANDLER_PATIENCE, || false);
    }
}

impl Hook for Session {
    fn on_exit(status: Option<u8>) {
        static FIRST_THREAD: AtomicUsize = AtomicUsize::new(0);
        let Some(session) = OPEN.get() else { return };
        crate::threads::leave();
        if session.is_ours() {
            let first = FIRST_THREAD.compare_exchange(0, thread_key(), SeqCst, SeqCst);
            if first.is_err_and(|first| first != thread_key()) {
                // Another thread is already exiting, so this one sleeps for good. If both went on
                // after the wait, they would race through the rest of `exit`. It first puts back
                // the hook that it has used up.
                at_exit::<Self>();
                loop {
                    std::thread::sleep(Duration::MAX);
                }
            }
        }
        session.end_or_warn(Ending::Exit(status));
    }
}

/// Makes way for the next run.
fn close() {
    configure(Settings::default());
    OPEN.clear();
    OPENED_BY.store(0, SeqCst);
}

/// Tells all threads what the run wants of them: tracing, skipping and syncing.
fn configure(settings: Settings) {
    set_syncing(settings.syncs);
    with_registry(|registry| registry.configure(settings));
}
