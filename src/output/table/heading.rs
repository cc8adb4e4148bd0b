//! The lines above and below a report's tables.

use super::grid::{Emphasis, Style};
use super::units::{self, counted};
use crate::report::{Count, MAX_DEPTH, MAX_OPEN, MAX_PATHS};
use crate::report::{Report, collected};
use crate::sys::text::{fit, wrap};

pub fn heading(report: &Report, style: Style, width: usize) -> String {
    let text = |key, before: &str| {
        report.collected.get(key).map(|value| format!("{before}{}", fit(&value.to_string(), 50)))
    };
    let time = |name, nanos: Option<f64>| Some(format!("{name} {}", units::time(nanos? as u128)));
    let threads = report.per_repeat(collected::THREADS).map_or(0, |threads| threads.round() as u64);
    let facts = [
        text("executable", ""),
        text("host", "host "),
        text(collected::JOB_ID, "job "),
        text(collected::STARTED, ""),
        time("wall", report.collected_number(collected::WALL)),
        time("user", report.per_repeat(collected::USER)),
        time("system", report.per_repeat(collected::SYSTEM)),
        (threads > report.processes / report.repeats()).then(|| counted(threads, "thread")),
    ];
    let metadata = report
        .metadata
        .iter()
        .map(|(key, value)| format!("{} = {}", fit(key, 36), fit(&value.to_string(), 80)));
    let mut lines = wrap(facts.into_iter().flatten(), " · ", width - 1);
    lines.extend(wrap(metadata, " · ", width - 1));
    lines.extend(coverage(report));
    let mut heading: String =
        lines.iter().map(|line| style.paragraph(Emphasis::None, line, width)).collect();
    if report.is_partial {
        heading += &style.paragraph(Emphasis::Alert, "PARTIAL: the run had not finished.", width);
    }
    heading
}

/// Whose figures these are, unless they are simply one whole run's.
fn coverage(report: &Report) -> Option<String> {
    let (processes, ranks) = (report.processes, report.ranks());
    let (who, each) = match (processes, ranks) {
        (0, _) => return None,
        (1, _) => {
            let of = report.collected.get(collected::RANKS).map(|ranks| format!(" of {ranks}"));
            let rank = format!("{}{}", report.rank, of.unwrap_or_default());
            return report
                .is_of_job()
                .then(|| format!("These are the figures of one rank only: rank {rank}."));
        }
        (_, 1) => (counted(processes, "run"), "run"),
        _ if processes == ranks => (counted(ranks, "rank"), "rank"),
        _ => (format!("{} of jobs with {ranks} ranks", counted(processes, "report")), "rank"),
    };
    Some(format!(
        "{who}. Self time is the mean of all; min, mean and max are of a {each}'s total; calls are summed."
    ))
}

/// What could not be returned as an error.
pub fn remarks(report: &Report, style: Style, width: usize) -> String {
    let remarks = [
        (
            Count::UntimedScopes,
            "scope",
            format!(
                "went untimed, past the limit of {MAX_OPEN} open timers on a thread. Are guards being leaked?"
            ),
        ),
        (
            Count::UntimedRegions,
            "region call",
            format!(
                "passed the limit of {MAX_DEPTH} levels or {MAX_PATHS} paths on a thread. The time stays with the parent."
            ),
        ),
        (
            Count::RegionsClosedEarly,
            "region",
            "had to be closed early, because the enclosing region closed.".to_owned(),
        ),
        (
            Count::UntracedSlices,
            "slice",
            "did not fit the trace. The option `trace_limit` gives it more memory.".to_owned(),
        ),
        (
            Count::ClockJumps,
            "time",
            "the CPU's counter jumped back. Intervals that were open at that moment are too short.".to_owned(),
        ),
        (
            Count::InterruptedThreads,
            "thread",
            "had been stopped in the middle of a timer's call, so one call on such a thread may be off.".to_owned(),
        ),
    ];
    let happened = remarks.iter().filter(|(count, ..)| report.counts()[*count] > 0);
    let counts = happened
        .map(|(count, noun, what)| format!("{} {what}", counted(report.counts()[*count], noun)));
    let skips = report.collected.get(collected::UNMATCHED_SKIPS).map(|crates| {
        format!("The option `skip` matched no region for: {}", fit(&crates.to_string(), 70))
    });
    counts.chain(skips).map(|remark| style.paragraph(Emphasis::Alert, &remark, width)).collect()
}
