//! Making a report of this process.

use super::facts;
use super::launcher::Placement;
use crate::report::metadata::Metadata;
use crate::report::{Count, Figures, Report, Value};
use crate::sys::enable::ENABLED;
use crate::sys::lock::Lock;

static METADATA: Lock<Metadata> = Lock::new(Metadata::new());

/// Adds a fact about this run to every later report, in place of an earlier one with this key.
///
/// ```
/// timeprofile::set_metadata("mesh", "cube-64");
/// timeprofile::set_metadata("tolerance", 1e-8);
/// timeprofile::set_metadata("preconditioned", true);
/// ```
#[inline]
pub fn set_metadata(key: impl Into<String>, value: impl Into<Value>) {
    if ENABLED && !crate::sys::reentry::is_inside() {
        let (key, value) = (key.into(), value.into());
        let value = if let Value::Number(number) = value { number.into() } else { value };
        METADATA.lock().insert(key, value);
    }
}

impl Report {
    /// Reads all threads and all profiles, alive or dropped. It may be called at any moment from
    /// any thread, and changes no figure.
    #[inline]
    pub fn capture() -> Self {
        if ENABLED { Self::capture_as(Placement::from_environment()) } else { Self::default() }
    }

    pub(crate) fn capture_as(placement: Placement) -> Self {
        crate::tools::device::settle();
        let mut figures = crate::threads::capture();
        let threads = std::mem::take(&mut figures.counts[Count::Threads]);
        let (metadata, collected) = (METADATA.lock().clone(), facts::current(placement, threads));
        Self { figures, metadata, collected, processes: 1, rank: placement.rank, is_partial: false }
            .sealed()
    }

    /// For the table of one profile.
    pub(crate) fn of_part(figures: Figures) -> Self {
        Self { figures, collected: facts::timer_cost_only(), processes: 1, ..Self::default() }
    }
}
