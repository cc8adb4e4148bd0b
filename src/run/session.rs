//! The open run, which ends exactly once, however the program ends.
//!
//! A run with outputs has a *writer thread*, which writes the snapshots and the final outputs. The
//! thread that ends the run writes nothing itself, because it may be in a signal handler or in
//! `exit`, and hold any lock. Every ending takes the same steps:
//!
//! 1. `finalize`, a drop, the exit hook or the signal handler calls [`Session::request_end`], which
//!    stores the [`Ending`] and wakes the writer thread. Only the first request counts.
//! 2. The writer thread captures the final report, and writes the outputs.
//! 3. The requester waits for as long as the writer's heartbeat shows progress.
//! 4. The writer thread calls [`Session::conclude`]. After a signal, that kills the process.
//!    Otherwise the requester goes on, and closes the run if the program is going to live on.
//!
//! A forked child has no writer thread. It writes nothing, unless it is a daemon that has taken its
//! parent's place: see [`Session::end_in_child`].

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread::{JoinHandle, Thread};
use std::time::Duration;

use super::ending::Ending;
use super::error::RunError;
use super::heartbeat::Heartbeat;
use super::launcher::Placement;
use super::options::{OnSlip, Options};
use super::outputs::{Membership, Outputs};
use super::signals::SignalWatch;
use super::writer::{self, FinalReports};
use super::{heartbeat, snapshots};
use crate::sys::atomic_arc::AtomicArc;
use crate::sys::console::warn;
use crate::sys::daemon::DaemonHandover;
use crate::sys::exit::hold_exit;
use crate::sys::file_name_lock::FileNameLock;
use crate::sys::lock::{FirstValue, Lock, Once};
use crate::sys::process::is_last_thread;
use crate::sys::reentry::is_in_library;
use crate::sys::sanitizer::unobserved;
use crate::sys::signal;
use crate::sys::thread_exit::ThreadExit;
use crate::threads::{Settings, with_registry};
use crate::tools::device::{self, set_syncing};

/// How long the signal handler holds the interrupted thread while the writer makes no progress.
const HANDLER_PATIENCE: Duration = Duration::from_secs(1);
/// The same for `exit`, which may come from a handler that has interrupted the allocator.
const EXIT_PATIENCE: Duration = Duration::from_secs(10);
/// How often a run that has outlived its opener checks whether the program has any thread left.
const ALONE_CHECK_PERIOD: Duration = Duration::from_millis(200);

/// The open run. A forked child finds its parent's here, until it opens its own.
static OPEN: AtomicArc<Session> = AtomicArc::new();
/// The id of the process that has a run open, or zero.
static OPENED_BY: AtomicU32 = AtomicU32::new(0);
/// How many runs the process has opened, less the default runs.
static OWN_RUNS: AtomicU32 = AtomicU32::new(0);

/// Tells the writer thread when the thread that opened the run exits.
static OPENER_EXIT: ThreadExit = ThreadExit::new(|| {
    if let Some(session) = Session::current() {
        session.has_outlived_opener.store(true, SeqCst);
        session.writer.get().inspect(|writer| writer.unpark());
    }
});

/// The writer thread gives its error to the caller of `finalize`.
type WriterHandle = JoinHandle<Result<(), RunError>>;

#[derive(Debug)]
pub struct Session {
    pub outputs: Outputs,
    /// The first ending that was requested, which is the only one that counts.
    pub ending: FirstValue<Ending>,
    pub heartbeat: Heartbeat,
    signal_watch: SignalWatch,
    /// The id of the process that opened the run.
    process: u32,
    handover: DaemonHandover,
    /// Not set if the run has no outputs.
    writer: Once<Thread>,
    /// A forked child must not drop this: that would detach whichever of its own threads has since
    /// been given the same id.
    writer_handle: Lock<Option<ManuallyDrop<WriterHandle>>>,
    /// The reports to write, if the caller of `finalize` has captured them already, as under MPI.
    captured: Lock<Option<FinalReports>>,
    /// Set when the thread that opened the run has exited. From then on, the writer thread may
    /// be all that keeps the process alive.
    has_outlived_opener: AtomicBool,
    /// Set for a default run, which the next run that is opened cancels.
    is_default: AtomicBool,
}

impl Session {
    pub fn is_open() -> bool {
        OPENED_BY.load(SeqCst) == std::process::id()
    }

    pub fn current() -> Option<Arc<Self>> {
        OPEN.get().filter(|session| session.is_ours())
    }

    /// Whether the program has ever opened a run itself.
    #[cfg(feature = "bindings")]
    pub fn has_own_run() -> bool {
        OWN_RUNS.load(SeqCst) > 0
    }

    /// Marks a run that has just been opened as not the program's own.
    #[cfg(feature = "bindings")]
    pub fn make_default(&self) {
        self.is_default.store(true, SeqCst);
        OWN_RUNS.fetch_sub(1, SeqCst);
    }

    /// False in a child that was forked from the process that opened the run.
    pub fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    /// Opens a run that does not communicate with other ranks.
    pub fn open_alone(options: &str, on_slip: OnSlip<'_>) -> Result<Arc<Self>, RunError> {
        let placement = Placement::from_environment();
        let membership = Membership { group: placement, world: placement, merges: false };
        Self::open(Self::prepare(options, membership, on_slip)?)
    }

    /// The first half of opening a run: it checks the options and the paths, and starts nothing. The
    /// ranks of a job compare their results between the halves.
    pub fn prepare(
        options: &str,
        membership: Membership,
        on_slip: OnSlip<'_>,
    ) -> Result<Outputs, RunError> {
        if is_in_library() {
            return Err(RunError::Interrupting);
        }
        let default = Self::current().filter(|open| open.is_default.load(SeqCst));
        default.inspect(|default| _ = default.end(Ending::Cancelled));
        if Self::is_open() {
            return Err(RunError::AlreadyOpen);
        }

        Outputs::prepare(Options::resolve(options, on_slip)?, membership, on_slip)
    }

    /// The second half: it makes this the process's open run, and starts its thread and hooks.
    pub fn open(outputs: Outputs) -> Result<Arc<Self>, RunError> {
        let process = std::process::id();
        if OPENED_BY.swap(process, SeqCst) == process {
            return Err(RunError::AlreadyOpen);
        }
        let session = Arc::new(Self {
            outputs,
            ending: FirstValue::new(),
            heartbeat: Heartbeat::default(),
            signal_watch: SignalWatch::new(),
            process,
            handover: DaemonHandover::new(),
            writer: Once::new(),
            writer_handle: Lock::default(),
            captured: Lock::default(),
            has_outlived_opener: false.into(),
            is_default: false.into(),
        });
        let Outputs { options, trace, skipped, .. } = &session.outputs;
        configure(Settings {
            skipped: skipped.clone(),
            trace: trace.clone(),
            is_slow: options.syncs,
        });
        // A forked child has its parent's signal handler, which its own run may not want.
        signal::release();
        OPEN.set(Arc::clone(&session));
        OWN_RUNS.fetch_add(1, SeqCst);
        if options.has_output()
            && let Err(cause) = session.start()
        {
            let _ = session.end(Ending::Cancelled);
            return Err(RunError::Snapshots(cause));
        }
        Ok(session)
    }

    /// Starts the writer thread, which receives no signals, and has all endings reach it.
    fn start(self: &Arc<Self>) -> std::io::Result<()> {
        hold_exit(on_exit);
        let (builder, session) =
            (std::thread::Builder::new().name("timeprofile".into()), Arc::clone(self));
        let handle = signal::with_all_blocked(|| builder.spawn(move || session.run_writer()))?;
        self.writer.get_or_init(|| handle.thread().clone());
        *self.writer_handle.lock() = Some(ManuallyDrop::new(handle));
        if self.outputs.options.catches_signals {
            signal::catch(on_signal);
        }
        OPENER_EXIT.arm();
        Ok(())
    }

    /// The life of the writer thread.
    fn run_writer(&self) -> Result<(), RunError> {
        let write =
            || self.write_final(snapshots::write_until_the_end(self, |time| self.sleep(time)));
        // After a panic, which has printed its own message, those who wait must still be let go.
        let written = unobserved(|| catch_unwind(AssertUnwindSafe(write)));
        // `exit` does not join this thread, which it may have blocked. Dropping the handle detaches it.
        if let Some(Ending::Exit(_)) = self.ending.get() {
            self.writer_handle.lock().take().map(ManuallyDrop::into_inner);
        }
        self.conclude();
        written.unwrap_or(Err(RunError::Stuck))
    }

    /// The writer thread's sleep. A process also exits when its last thread does, which this one must
    /// not prevent.
    fn sleep(&self, longest: Duration) {
        if !self.has_outlived_opener.load(SeqCst) {
            std::thread::park_timeout(longest);
        } else if is_last_thread() {
            self.request_end(Ending::Exit(Some(0)));
        } else {
            std::thread::park_timeout(longest.min(ALONE_CHECK_PERIOD));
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
        match writer::write_final(self, &reports) {
            Err(error) if ending != Ending::Finalize => warn(error),
            written => written?,
        }
        Ok(())
    }

    /// Lets go of those who wait for the outputs. If a signal was caught, it kills the process
    /// instead.
    fn conclude(&self) {
        self.signal_watch.end(self.outputs.membership.world.has_company());
    }

    /// Asks the writer thread to end the run, and returns whether this was the first request. A
    /// signal handler may call it.
    fn request_end(&self, ending: Ending) -> bool {
        let is_first = self.ending.set(ending);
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
        if !is_interrupting && self.ending.get().is_none() {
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
        // Give up sooner if this thread may hold something that the writer needs.
        let may_block_writer = is_interrupting || is_exit;
        let patience = if may_block_writer { EXIT_PATIENCE } else { heartbeat::SYSTEM_CALL_LIMIT };
        if !self.heartbeat.wait(patience, || self.signal_watch.is_over()) {
            // The run stays open: closing it needs the locks that the writer may be stuck at.
            self.conclude();
            return Err(RunError::Stuck);
        }
        if !is_first || may_block_writer {
            return Ok(());
        }
        let handle = self.writer_handle.lock().take().map(ManuallyDrop::into_inner);
        let written = handle.and_then(|handle| handle.join().ok());
        let name_locks = std::mem::take(&mut *self.outputs.name_locks.lock());
        if ending != Ending::Cancelled {
            name_locks.into_iter().for_each(FileNameLock::keep);
        }
        close();
        written.unwrap_or(Ok(()))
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
}

/// The handler for the signals that end a process.
extern "C" fn on_signal(number: std::ffi::c_int) {
    if !signal::is_meant_for_us(number) {
        return;
    }
    let Some(session) = Session::current() else { signal::die_of(number) };
    session.signal_watch.record(number);
    session.request_end(Ending::Signal(number));
    // The handler holds this thread until the process dies. If it returned, the program would see
    // `EINTR`, or run the line after its own `raise`. But it must return if it has interrupted the
    // library, or the allocator, which a writer that makes no progress suggests. The program then
    // runs on as if the signal had come a little later, and `finalize` and `exit` wait for the death.
    if !is_in_library() {
        session.heartbeat.wait(HANDLER_PATIENCE, || false);
    }
}

/// The hook for `exit`.
pub fn on_exit(status: Option<u8>) {
    if let Some(session) = OPEN.get() {
        unobserved(crate::threads::leave);
        session.end(Ending::Exit(status)).unwrap_or_else(warn);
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
    set_syncing(settings.is_slow);
    with_registry(|registry| registry.configure(settings));
}
