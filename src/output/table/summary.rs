//! What stands above a report's tables: the run, its efficiency and its findings.

use std::fmt;

use super::layout::{Emphasis, TextWriter};
use super::units::{self, counted};
use crate::output::findings::{label, partial_warning};
use crate::report::repeats::joined;
use crate::report::{Report, collected};
use crate::sys::sort;
use crate::sys::text::{fit, wrap};

/// The most regions that a partial report names as those in which its threads were.
const MOST_PLACES: usize = 10;

pub fn write(report: &Report, out: &mut TextWriter<'_>) -> fmt::Result {
    let metadata = (report.metadata.iter())
        .map(|(key, value)| format!("{} = {}", fit(key, 36), fit(&value.to_string(), 80)));
    let mut lines = wrap(facts(report).into_iter().flatten(), " · ", out.layout.width - 1);
    lines.extend(wrap(metadata, " · ", out.layout.width - 1));
    let plain = |line| (Emphasis::None, line);
    let lines =
        lines.into_iter().map(plain).chain(caveats(report)).chain(efficiency(report).map(plain));
    out.section(&lines.collect::<Vec<_>>())?;
    out.numbered(&report.findings().iter().map(|finding| finding.text()).collect::<Vec<_>>())
}

/// What was collected about the run, beginning with its executable.
pub fn facts(report: &Report) -> [Option<String>; 10] {
    let text = |key, before: &str| {
        report.collected.get(key).map(|value| format!("{before}{}", fit(&value.to_string(), 50)))
    };
    let time = |name, nanos: Option<f64>| Some(format!("{name} {}", units::time(nanos? as u128)));
    let is_merged = report.processes > 1;
    [
        text("executable", ""),
        size(report),
        time("wall", report.collected_number(collected::WALL)),
        time("user", report.per_repeat(collected::USER)),
        time("system", report.per_repeat(collected::SYSTEM)),
        report.collected_number(collected::PEAK_MEMORY).map(|bytes| {
            let whose = if is_merged { " in one process" } else { "" };
            format!("peak memory {}{whose}", units::bytes(bytes))
        }),
        text("host", "host "),
        text(collected::JOB_ID, "job "),
        text(collected::STARTED, ""),
        is_merged.then(|| "times of the mean process, calls of all".to_owned()),
    ]
}

/// As in `2 ranks × 4 threads`. `None` for one thread of one process.
fn size(report: &Report) -> Option<String> {
    let (processes, ranks) = (report.processes.max(1), report.ranks());
    let who = match (processes, report.sources.forked()) {
        (1, _) => None,
        (_, forked @ 1..) => Some(format!("{processes} processes, {forked} of them forked")),
        _ if ranks == 1 => Some(counted(processes, "run")),
        _ if processes == ranks => Some(counted(ranks, "rank")),
        _ if report.repeats() == 1 && report.sources.iter().len() > 0 => {
            Some(format!("{processes} of {ranks} ranks ({})", rank_list(report)))
        }
        _ => Some(format!("{} of jobs with {ranks} ranks", counted(processes, "report"))),
    };
    // A caller that only waits for its team is not one of the threads.
    let team =
        report.measurements.activity.as_ref().map(|it| it.most_threads).filter(|team| *team > 1);
    let all = report.collected_number(collected::THREADS).unwrap_or(0.0) as u64;
    let threads = team.unwrap_or(all.div_ceil(processes));
    let threads = (threads > 1).then(|| counted(threads, "thread"));
    who.into_iter().chain(threads).reduce(|who, threads| format!("{who} × {threads}"))
}

/// Such as `0-3, 6`. Of a long list it gives the start and the end; the saved report has all of it.
fn rank_list(report: &Report) -> String {
    let ranges = report.sources.iter().map(|(_, ranks)| [*ranks.start(), *ranks.end()]);
    let text = |[first, last]: [u32; 2]| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    let mut list: Vec<_> = joined(ranges.collect()).into_iter().map(text).collect();
    if list.len() > 8 {
        list.drain(4..list.len() - 2);
        list[4] = "…".to_owned();
    }
    list.join(", ")
}

/// The efficiencies that were measured, and their product.
pub fn efficiency(report: &Report) -> Option<String> {
    let it = report.efficiency();
    let parts = [
        ("load balance", it.load_balance),
        ("communication", it.communication),
        ("threads", it.threads),
    ];
    let parts = parts.into_iter().filter_map(|(name, part)| Some((name, part?)));
    let product: f64 = parts.clone().map(|(_, part)| part).product();
    let parts: Vec<_> = parts.map(|(name, part)| format!("{name} {:.0}%", 100.0 * part)).collect();
    (!parts.is_empty())
        .then(|| format!("Efficiency {:.0}%: {}", 100.0 * product, parts.join(" × ")))
}

/// What a reader must know if the report is not of a whole run: its rank, how it ended, and where.
pub fn caveats(report: &Report) -> Vec<(Emphasis, String)> {
    let one_rank = (report.processes == 1 && report.is_of_job()).then(|| {
        let of = report.collected.get(collected::RANKS).map(|ranks| format!(" of {ranks}"));
        format!(
            "These are the figures of one rank only: rank {}{}.",
            report.rank,
            of.unwrap_or_default()
        )
    });
    let mut lines = Vec::from_iter(one_rank.map(|line| (Emphasis::None, line)));
    if let Some(warning) = partial_warning(report) {
        lines.push((Emphasis::Alert, warning));
        if report.cut_off() > 0.0 {
            let apart = units::time(report.cut_off() as u128);
            let line = format!(
                "Its ranks' figures end up to {apart} apart, which alone makes them differ."
            );
            lines.push((Emphasis::None, line));
        }
        lines.extend(places(report).into_iter().map(|place| (Emphasis::None, place)));
    }
    lines
}

/// Where the threads were. The region with the fewest comes first, since the others may wait for those.
fn places(report: &Report) -> Vec<String> {
    let tree = &report.measurements.regions;
    let mut rows: Vec<_> =
        tree.rows().iter().enumerate().filter(|(_, row)| row.stats.threads_here > 0).collect();
    sort::by_key(&mut rows, |(_, row)| row.stats.threads_here);
    let mut lines = Vec::new();
    for &(at, row) in rows.iter().take(MOST_PLACES) {
        let name =
            |&[rank, thread]: &[u32; 2]| units::thread(report.is_of_job().then_some(rank), thread);
        let mut who: Vec<_> = row.detail.who_is_here.iter().map(name).collect();
        let unnamed = row.stats.threads_here.saturating_sub(who.len() as u64);
        who.extend((unnamed > 0).then(|| format!("and {} more", units::count(unnamed))));
        lines.push(format!("Still in {}: {}.", label(tree, at), who.join(", ")));
    }
    let others = (rows.len() - lines.len()) as u64;
    lines.extend(
        (others > 0).then(|| format!("The rest are in {}.", counted(others, "other region"))),
    );
    lines
}
