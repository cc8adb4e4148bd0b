//! What a report's figures say, apart from how any format lays it out.

pub mod flat;
mod imbalance;
mod selection;
mod untimed;

pub use imbalance::Imbalance;
pub use selection::{Item, Selection, Shown};
pub use untimed::Untimed;

use crate::report::{Report, collected};
use crate::sys::text::fit;

/// A share below this is not worth a reader's attention.
pub const NEGLIGIBLE: f64 = 0.01;

/// How the run ended, as a short line of text.
pub fn ending(report: &Report) -> Option<String> {
    report.collected.get(collected::ENDED).map(|how| fit(&how.to_string(), 50))
}

/// The warning that a partial report carries in every format.
pub fn partial_warning(report: &Report) -> Option<String> {
    let how = ending(report).map(|how| format!(" ({})", how.trim_matches(['(', ')'])));
    report
        .is_partial
        .then(|| format!("PARTIAL: the run had not finished{}.", how.unwrap_or_default()))
}

/// A time on the process where it was longest, given its sum and its maximum over processes. Rows
/// that were added up from others have no maximum, and the mean stands in.
fn peak(report: &Report, sum: u128, max: u64) -> f64 {
    mean(report, sum).max(max as f64)
}

fn mean(report: &Report, sum: u128) -> f64 {
    sum as f64 / report.processes.max(1) as f64
}
