//! A run decides what is written when the program ends. Timing itself needs no run.
//!
//! Start with `session.rs`, which opens and ends a run. `options.rs`, `paths.rs` and `outputs.rs`
//! work out which files it has; `writer.rs` writes them; `capture.rs` makes the report that goes
//! into them; and `job.rs` adds the ranks of an MPI job.

pub(crate) mod capture;
mod ending;
mod error;
mod facts;
mod heartbeat;
#[cfg(any(feature = "mpi", feature = "bindings"))]
pub(crate) mod job;
pub(crate) mod launcher;
#[cfg(feature = "mpi")]
pub mod mpi;
pub(crate) mod options;
mod outputs;
mod paths;
mod run_id;
pub(crate) mod session;
mod share;
mod signals;
mod snapshots;
mod timer_cost;
mod writer;

use std::sync::Arc;

pub use capture::set_metadata;
pub(crate) use ending::Ending;
pub use error::RunError;
pub(crate) use session::Session;

use crate::sys::enable::Live;

/// Opens a run, whose outputs are written when it ends.
///
/// `options` are separated by commas. The variable `TIMEPROFILE`, if set, replaces them.
///
/// | Option | Effect |
/// |---|---|
/// | `table` | Prints the tables to standard error. The default if no output is named |
/// | `FORMAT=PATH` | Writes a file in any [`Format`](crate::Format). `PATH` may hold `{rank}`, `{pid}`, `{job}` and `{host}` |
/// | `trace=PATH` | Writes a timeline for Perfetto, from at most `trace_limit=MIB` of memory (256) |
/// | `every=SECONDS` | The period of the snapshots that keep a killed job's profile, or `off`. By default they begin after 2 s, and grow rarer |
/// | `depth=LEVELS`, `min_share=PERCENT`, `width=COLUMNS` | Narrow the [`Tables`](crate::Tables) |
/// | `all` | Show [everything](crate::Tables::show_all) in the tables |
/// | `signals=off` | Leaves SIGTERM and the like alone, which otherwise write a partial report before they kill |
/// | `skip=CRATE` | Leaves out that crate's regions |
/// | `sync` | Calls the function of [`set_device_sync`](crate::set_device_sync) around top-level kinds |
/// | `none` | Writes nothing |
///
/// A wrong option, an unwritable path, and a run that is still open are errors here and now.
///
/// In an option's name, spaces and letter case do not matter. `skip` knows a macro's crate by its
/// module. It knows the crate of `begin`, `iterations`, `future` and `Region::new` by the calling
/// file, which must lie under `src` in a folder named after the crate, as Cargo's downloads do.
///
/// ```
/// let run = timeprofile::init("table")?;
/// timeprofile::set_metadata("mesh", "cube-64");
/// // … solve …
/// run.finalize()?;
/// # Ok::<(), timeprofile::RunError>(())
/// ```
#[inline]
pub fn init(options: &str) -> Result<Run, RunError> {
    options::warn_if_compiled_out();
    Live::try_new(|| Session::open_alone(options, &Err)).map(Run)
}

/// An open run, from [`init`]. Its outputs are written once: on [`finalize`](Self::finalize), when
/// it is dropped, also by a panic, on [`std::process::exit`], or when a signal such as SIGTERM kills
/// the process. Any other death leaves the latest snapshot of its files.
///
/// # Writing
///
/// - A thread of the run does the writing: first the saved report, then the other files, the
///   tables, pipes and devices, and the trace. It takes none of your signals, and is gone when
///   `finalize` returns. A run with `none` has no thread.
/// - A pipe that takes nothing for 7 s is an error. One that is read slowly is not.
/// - The caller waits as long as the writing gets on. If that stands still, the caller gives up
///   after 60 s, or in `exit` after 10 s. A call to the file system always has 60 s.
/// - A file is never replaced by a partial report in which nothing was timed. On Linux its draft
///   has no name, so a kill leaves nothing behind. On NFS and other systems the draft is
///   `.NAME.draft`, and a later run removes it.
/// - `exit` writes after the exit handlers and static destructors that were registered since
///   `init`, and before the rest. With the library for C on Linux, it writes after all of the
///   program's. On Linux, the end of the last thread is an exit too.
/// - In a job of over 1,000 ranks, evenly spaced ones write the snapshots, or the first ones if the
///   launcher does not tell the size. They take turns within at most 10 s.
/// - A shared library that has opened a run, or on Linux timed anything, stays in memory after
///   `dlclose`, as does the one for C.
///
/// # Signals
///
/// The interrupted thread is held while the report is written, unless the writer needs it to go on.
/// Other threads run on for that moment, but do not get past `finalize` or `exit`. A file that is
/// not done in time keeps its last snapshot. Launchers kill all ranks once one has died, so one of
/// several ranks lives on for 0.9 s.
///
/// That a program keeps its own handlers is tested with libc, `signal-hook`, `ctrlc` and tokio. A
/// call from such a handler does nothing if it interrupts the library. But timers allocate at their
/// first use on a thread, and reports always do.
///
/// # Later runs and forks
///
/// The report of a later run, or of a forked child's, has no minimum or maximum for a timer that
/// had run before. In a child, `finalize` of the parent's run is an error. The exception is a
/// daemon whose parent went without ending the run. It writes the run when it finalizes, drops it
/// or exits, but has no snapshots and no report on a signal unless it calls `init` itself.
///
/// # The timeline
///
/// A slice takes 12 to 24 bytes. A kind that overlaps another is cut into slices that nest, and a
/// slice that is still open ends at the moment of writing. Open slices are never given up, so with
/// a `trace_limit` too small for its threads, each living thread may take up to 1 KiB, and 100
/// bytes for each open slice, beyond it.
#[derive(Debug)]
#[must_use = "the outputs are written when this is dropped: bind it with `let _run = …`"]
pub struct Run(pub(crate) Live<Arc<Session>>);

impl Run {
    /// Writes the outputs now. If one cannot be written, the others still are, the tables go to
    /// standard error so that the result is not lost, and the error is returned.
    #[inline]
    pub fn finalize(self) -> Result<(), RunError> {
        self.0.get().map_or(Ok(()), |session| session.end(Ending::Finalize))
    }
}

impl Drop for Run {
    #[inline]
    fn drop(&mut self) {
        if let Some(session) = self.0.get() {
            session.end(Ending::of_drop()).unwrap_or_else(crate::sys::console::warn);
        }
    }
}
