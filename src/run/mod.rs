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
