//! The lines below a report's tables: what they leave out, and what could not be returned as an error.

use strum::IntoEnumIterator;

use super::layout::Emphasis;
use super::units::{self, counted};
use crate::output::findings::NEGLIGIBLE;
use crate::report::{Count, MAX_DEPTH, MAX_OPEN, MAX_PATHS, MAX_ROWS, Report, Stats, collected};
use crate::sys::text::fit;

pub fn all(report: &Report) -> Vec<(Emphasis, String)> {
    let skips = report.collected.get(collected::UNMATCHED_SKIPS).map(|crates| {
        format!("The option skip matched no region for: {}", fit(&crates.to_string(), 70))
    });
    let counts = Count::iter().filter_map(|count| warning(count, report));
    let alerts = counts.chain(skips).chain(misuses(report)).map(|alert| (Emphasis::Alert, alert));
    let notes = [untimed(report), lacks_wall_times(report)].into_iter().flatten();
    notes.map(|note| (Emphasis::None, note)).chain(alerts).collect()
}

fn lacks_wall_times(report: &Report) -> Option<String> {
    let mut rows = report.measurements.trees().into_iter().flat_map(|tree| tree.rows());
    let note = "This report is too old to have wall times. Its times are summed over threads, and include any waiting.";
    let is_summed =
        |stats: &Stats| stats.wall.is_none() && stats.threads > stats.ranks.count.max(1);
    rows.any(|row| is_summed(&row.stats)).then(|| note.to_owned())
}

fn misuses(report: &Report) -> impl Iterator<Item = String> {
    report.measurements.misuses.iter().map(|(misuse, count)| {
        format!("Refused {}: {}: {}.", counted(count, "time"), misuse.place, misuse.message)
    })
}

fn untimed(report: &Report) -> Option<String> {
    let activity = report.measurements.activity.as_ref()?;
    let [least, most] = activity.untimed;
    let share =
        |time: u128| time as f64 / activity.busy.saturating_add(activity.waiting).max(1) as f64;
    let time = units::time(least / u128::from(report.processes.max(1)));
    // Short kinds and short regions may have covered the same moments, or different ones.
    let bound = if share(most.saturating_sub(least)) < NEGLIGIBLE { "" } else { "At least " };
    let amount = format!("{bound}{time} ({}) of the wall time", units::percent(share(least)));
    let was_reset =
        report.counts()[Count::Resets] > 0 || !report.measurements.erased.rows().is_empty();
    let cause = if was_reset { ", or was reset" } else { "" };
    (share(least) >= NEGLIGIBLE).then(|| format!("{amount} was outside every timer{cause}."))
}

/// The warning for one of the report's counts, if it is of something that went wrong and is not 0.
fn warning(count: Count, report: &Report) -> Option<String> {
    let times = report.counts()[count];
    let of = |noun| counted(times, noun);
    Some(match count {
        _ if times == 0 => return None,
        Count::Threads | Count::RegionThreads | Count::Resets | Count::UntracedBelowNs => {
            return None;
        }
        Count::UntimedScopes => format!(
            "{} went untimed, past the limit of {MAX_OPEN} open timers on a thread. Are guards being leaked?",
            of("scope")
        ),
        Count::UntimedRegions => format!(
            "{} passed the limit of {MAX_DEPTH} levels, {MAX_PATHS} paths on a thread or {MAX_ROWS} in a process. The time stays with the parent.",
            of("region call")
        ),
        Count::RegionsClosedEarly => {
            format!("{} had to be closed early, because the enclosing region closed.", of("region"))
        }
        Count::UntracedSlices => {
            let which = match report.counts()[Count::UntracedBelowNs] {
                0 => String::new(),
                nanos => format!(", all shorter than {}", units::time(nanos.into())),
            };
            format!(
                "{} did not fit the trace{which}. The option trace_limit gives it more memory.",
                of("slice")
            )
        }
        Count::ClockJumps => format!(
            "The CPU's counter jumped back {}. Intervals that were open at that moment are too short.",
            of("time")
        ),
        Count::InterruptedThreads => format!(
            "{} had been stopped in the middle of a timer's call, so one call on such a thread may be off.",
            of("thread")
        ),
    })
}
