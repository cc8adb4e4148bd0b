//! What the machine did to the run: threads that had no CPU, and memory that kept growing.

use super::summary::Summary;
use super::{FindingKind, loops};
use crate::output::table::units::{bytes, counted};
use crate::report::{RunQueue, Steps, collected};

/// Memory must grow by this many bytes, and by this share of its peak.
const LEAST_GROWTH: f64 = (8 << 20) as f64;
const LEAST_GROWTH_SHARE: f64 = 0.01;

pub fn find(summary: &mut Summary<'_>) {
    // A loss that was put down to the machine must not go untold.
    let is_excuse = summary.has_excused
        && summary.matters(summary.run_queue)
        && summary.run_queue >= RunQueue::LEAST_TOLD;
    if let Some(activity) = &summary.report.measurements.activity
        && (summary.overload.is_some() || is_excuse)
    {
        descheduled(summary, &activity.run_queue);
    }
    let longest_leak = loops::outermost(summary.report)
        .filter_map(|(turns, steps)| Some((lasting_growth(steps)?, turns, steps)))
        .max_by_key(|(growth, ..)| *growth);
    if let Some((growth, turns, steps)) = longest_leak {
        memory_growth(summary, growth as f64, turns, steps);
    }
}

/// How many ranks have too few CPUs between them. It is 1 if the thread's rank is alone in that.
pub fn crowded_ranks(queue: &RunQueue) -> f64 {
    if queue.threads > queue.cpus { queue.ranks.max(1) as f64 } else { 1.0 }
}

fn descheduled(summary: &mut Summary<'_>, queue: &RunQueue) {
    let RunQueue { rank, thread, cpus, threads, ranks, .. } = *queue;
    let of_rank = summary.report.is_of_job().then(|| format!(" of rank {rank}"));
    let shared = counted(cpus, "CPU");
    let why = match cpus {
        0 => String::new(),
        _ if ranks > cpus => format!(" {ranks} ranks share {shared}: check their binding."),
        _ if threads > cpus => format!(
            " {threads} threads share {shared}: check their binding, and the machine's load."
        ),
        _ => format!(" Other programs, or threads without timers, compete for its {shared}."),
    };
    let text = format!(
        "Thread {thread}{} was ready to run but had no CPU for {}.{why}",
        of_rank.unwrap_or_default(),
        summary.amount(summary.run_queue)
    );
    summary.add(FindingKind::Descheduled, summary.run_queue, text).rank = Some(rank);
}

/// The bytes by which the peak grew after the loop's first quarter, in which a program still fills
/// its buffers. `None` unless it grew in each of the other three.
fn lasting_growth(steps: &Steps) -> Option<u64> {
    let peaks = [1, 2, 3, 4].map(|quarters| {
        let bins = &steps.bins[..steps.bins.len() * quarters / 4];
        bins.iter().map(|bin| bin.memory_growth).max().unwrap_or(0)
    });
    let growth = peaks[3] - peaks[0];
    let is_lasting = peaks.windows(2).all(|pair| pair[1] - pair[0] > growth / 8);
    (is_lasting && steps.bins.len() >= 4).then_some(growth)
}

fn memory_growth(summary: &mut Summary<'_>, growth: f64, turns: usize, steps: &Steps) {
    let report = summary.report;
    let peak = report.collected_number(collected::PEAK_MEMORY).unwrap_or(0.0);
    if growth >= LEAST_GROWTH.max(LEAST_GROWTH_SHARE * peak) {
        let of_rank = report.is_of_job().then(|| format!(" of rank {}", steps.memory_rank));
        let in_all = steps.bins.iter().map(|bin| bin.memory_growth).max().unwrap_or(0);
        let (first, last) = steps.numbers().into_inner();
        let text = format!(
            "The peak memory{} keeps growing during {}: by {} in {}.",
            of_rank.unwrap_or_default(),
            loops::name(&report.measurements.regions, turns),
            bytes(in_all as f64),
            counted((last - first).saturating_add(1), "turn")
        );
        summary.add(FindingKind::MemoryGrowth, 0.0, text).rank = Some(steps.memory_rank);
    }
}
