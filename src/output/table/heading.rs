//! The lines above a report's tables.

use super::layout::Emphasis;
use super::units::{self, counted};
use crate::output::findings::partial_warning;
use crate::report::{Report, collected};
use crate::sys::text::{fit, wrap};

/// What was collected about the run, beginning with its executable.
pub fn facts(report: &Report) -> [Option<String>; 9] {
    let text = |key, before: &str| {
        report.collected.get(key).map(|value| format!("{before}{}", fit(&value.to_string(), 50)))
    };
    let time = |name, nanos: Option<f64>| Some(format!("{name} {}", units::time(nanos? as u128)));
    let threads = report.per_repeat(collected::THREADS).map_or(0, |threads| threads.round() as u64);
    [
        text("executable", ""),
        text("host", "host "),
        text(collected::JOB_ID, "job "),
        text(collected::STARTED, ""),
        time("wall", report.collected_number(collected::WALL)),
        time("user", report.per_repeat(collected::USER)),
        time("system", report.per_repeat(collected::SYSTEM)),
        report.collected_number(collected::PEAK_MEMORY).map(|bytes| {
            let whose = if report.processes > 1 { " in one process" } else { "" };
            format!("peak memory {}{whose}", units::bytes(bytes))
        }),
        (threads > report.processes / report.repeats()).then(|| counted(threads, "thread")),
    ]
}

/// The facts, the metadata and any warning, in lines that fit `width`.
pub fn paragraphs(report: &Report, width: usize) -> Vec<(Emphasis, String)> {
    let metadata = report
        .metadata
        .iter()
        .map(|(key, value)| format!("{} = {}", fit(key, 36), fit(&value.to_string(), 80)));
    let mut lines = wrap(facts(report).into_iter().flatten(), " · ", width - 1);
    lines.extend(wrap(metadata, " · ", width - 1));
    lines.extend(coverage(report));
    let warning = partial_warning(report).map(|warning| (Emphasis::Alert, warning));
    lines.into_iter().map(|line| (Emphasis::None, line)).chain(warning).collect()
}

/// Whose figures these are, unless they are simply one whole run's.
pub fn coverage(report: &Report) -> Option<String> {
    let (processes, ranks) = (report.processes, report.ranks());
    let forked = report.sources.forked();
    let (who, each) = match (processes, ranks) {
        (0, _) => return None,
        (1, _) => {
            let of = report.collected.get(collected::RANKS).map(|ranks| format!(" of {ranks}"));
            let rank = format!("{}{}", report.rank, of.unwrap_or_default());
            return report
                .is_of_job()
                .then(|| format!("These are the figures of one rank only: rank {rank}."));
        }
        _ if forked > 0 => (format!("{processes} processes, {forked} of them forked"), "process"),
        (_, 1) => (counted(processes, "run"), "run"),
        _ if processes == ranks => (counted(ranks, "rank"), "rank"),
        _ => (format!("{} of jobs with {ranks} ranks", counted(processes, "report")), "rank"),
    };
    Some(format!(
        "{who}. Self time is the mean of all; min, mean and max are of a {each}'s total; calls are summed."
    ))
}
