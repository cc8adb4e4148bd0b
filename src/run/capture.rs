//! Making a report of this process.

use super::launcher::Placement;
use super::{facts, run_id};
use crate::report::metadata::Metadata;
use crate::report::{Count, Measurements, Report, RunId, Sources, Value};
use crate::sys::console::warn_first_time;
use crate::sys::enable::ENABLED;
use crate::sys::lock::Lock;
use crate::sys::process::{FIRST_USE, Moment};
use crate::sys::reentry::{ReentryGuard, is_in_library};

const MAX_KEYS: usize = 100_000;
const MAX_MEBIBYTES: usize = 16;

/// With the bytes of its keys and texts.
static METADATA: Lock<(Metadata, usize)> = Lock::new((Metadata::new(), 0));
static LAST_RESET: Lock<Option<Moment>> = Lock::new(None);

/// Makes the date and the wall, user and system time of later reports count from now.
pub fn restart_wall() {
    if !is_in_library() {
        *LAST_RESET.lock() = Some(Moment::now());
    }
}

/// Adds a fact about this run to every later report, in place of an earlier one with this key.
///
/// Past 100,000 keys or 16 MiB in all, a fact is left out, and a line on standard error says so.
///
/// ```
/// timeprofile::set_metadata("mesh", "cube-64");
/// timeprofile::set_metadata("tolerance", 1e-8);
/// timeprofile::set_metadata("preconditioned", true);
/// ```
#[inline]
pub fn set_metadata(key: impl Into<String>, value: impl Into<Value>) {
    if ENABLED
        && !is_in_library()
        && let Err(problem) = try_set_metadata(key.into(), value.into())
    {
        warn_first_time!("{problem}");
    }
}

/// Refuses what is past the limits, so that a report can always be saved.
pub fn try_set_metadata(key: String, value: Value) -> Result<(), String> {
    let value = if let Value::Number(number) = value { number.into() } else { value };
    let size =
        |value: &Value| key.len() + if let Value::Text(text) = value { text.len() } else { 0 };
    let (metadata, bytes) = &mut *METADATA.lock();
    let old = metadata.get(&key);
    let new_bytes = *bytes - old.map_or(0, size) + size(&value);
    if new_bytes > MAX_MEBIBYTES << 20 || (old.is_none() && metadata.len() >= MAX_KEYS) {
        return Err(format!(
            "metadata past the limit of {MAX_KEYS} keys and {MAX_MEBIBYTES} MiB is left out"
        ));
    }
    *bytes = new_bytes;
    metadata.insert(key, value);
    Ok(())
}

impl Report {
    /// Reads all threads and all profiles, alive or dropped. It may be called at any moment from
    /// any thread, and changes no figure.
    #[inline]
    pub fn capture() -> Self {
        if ENABLED { Self::capture_with(Placement::from_environment) } else { Self::default() }
    }

    /// All of it runs in the library, so that a signal handler that captures meanwhile is ignored.
    pub(crate) fn capture_with(placement: impl FnOnce() -> Placement) -> Self {
        crate::tools::device::settle();
        let Some(_reentry_guard) = ReentryGuard::enter() else { return Self::default() };
        Self::of_process(crate::threads::capture(), *FIRST_USE, run_id::current(), placement())
    }

    /// The figures count from `since`, or from a later reset.
    pub(super) fn of_process(
        mut measurements: Measurements,
        since: Moment,
        id: RunId,
        placement: Placement,
    ) -> Self {
        let since =
            LAST_RESET.lock().filter(|reset| reset.instant > since.instant).unwrap_or(since);
        let threads = std::mem::take(&mut measurements.counts[Count::Threads]);
        let metadata = METADATA.lock().0.clone();
        let report = Self {
            measurements,
            metadata,
            collected: facts::current(since, placement, threads),
            processes: 1,
            rank: placement.rank,
            sources: Sources::of_one(id, placement.rank),
            each_run: Vec::new(),
            is_partial: false,
        };
        report.sealed()
    }

    /// For the table of one profile.
    pub(crate) fn of_part(measurements: Measurements) -> Self {
        Self { measurements, collected: facts::timer_cost_only(), processes: 1, ..Self::default() }
    }
}
