//! How the timers' self times differ between ranks, and between threads.

use std::cmp::Reverse;
use std::time::Duration;

use maud::{Markup, html};

use super::document::joined;
use super::timer_row::TimerRow;
use crate::output::findings::{NEGLIGIBLE, is_threaded};
use crate::output::table::units;
use crate::report::{Report, Role};
use crate::sys::sort;

const MOST_ROWS: usize = 8;

/// One timer's self time over the ranks, the runs or the threads.
struct SpreadRow<'a> {
    timer: &'a TimerRow<'a>,
    count: u64,
    /// The minimum, the mean and the maximum.
    times: [Duration; 3],
    imbalance: f64,
    /// Who had the maximum.
    slowest: Option<String>,
}

pub fn section(report: &Report, timers: &[TimerRow<'_>]) -> Option<Markup> {
    let is_job = report.processes > 1 && report.ranks() > 1;
    let over_ranks = timers.iter().filter(|_| report.processes > 1).filter_map(|timer| {
        let it = timer.row().stats.self_time_over_ranks()?;
        let slowest = is_job.then(|| format!("rank {}", it.slowest_rank));
        let (times, imbalance) = ([it.min, it.mean, it.max], it.imbalance());
        Some(SpreadRow { timer, count: it.ranks, times, imbalance, slowest })
    });
    let is_callers = report.measurements.regions.callers_rows();
    let over_threads = timers.iter().filter_map(|timer| {
        let row = timer.row();
        let compares =
            is_threaded(&row.stats) && !(row.role == Role::Region && is_callers[timer.at]);
        let it = row.stats.self_time_over_threads().filter(|_| compares)?;
        let rank = is_job.then(|| format!(" of rank {}", it.busiest_rank));
        let slowest = Some(format!("thread {}{}", it.busiest_thread, rank.unwrap_or_default()));
        let (times, imbalance) = ([it.min, it.mean, it.max], it.imbalance());
        Some(SpreadRow { timer, count: it.threads, times, imbalance, slowest })
    });
    let panels = [
        panel(if is_job { "rank" } else { "run" }, over_ranks.collect()),
        panel("thread", over_threads.collect()),
    ];
    joined(panels.into_iter().flatten())
}

fn panel(each: &str, mut lines: Vec<SpreadRow<'_>>) -> Option<Markup> {
    lines.retain(|line| !line.times[2].is_zero());
    sort::by_key(&mut lines, |line| Reverse(line.times[2]));
    lines.truncate(MOST_ROWS);
    let longest = lines.first()?.times[2];
    lines.retain(|line| line.times[2].div_duration_f64(longest) >= NEGLIGIBLE);
    Some(html! {
        .panel {
            h3 { "Self time of a " (each) }
            .scrolls { table {
                thead { tr {
                    th { "timer" } th.range {} th { "min" } th { "mean" } th { "max" }
                    th { "max/mean" } th { (each) "s" }
                    @if lines[0].slowest.is_some() { th.left { "slowest" } }
                } }
                tbody { @for line in &lines {
                    @let [min, mean, max] = line.times.map(|it| 100.0 * it.div_duration_f64(longest));
                    tr {
                        th { (line.timer.name()) }
                        td.range { div style=(format!("--min:{min:.1}%;--mean:{mean:.1}%;--max:{max:.1}%")) {} }
                        @for time in line.times { td { (units::time(time.as_nanos())) } }
                        td { (format!("{:.2}", line.imbalance)) }
                        td { (units::count(line.count)) }
                        @if let Some(slowest) = &line.slowest { td.left { (slowest) } }
                    }
                } }
            } }
            p.note { "A band reaches from the least to the most that a " (each) " spent, and its dot is the mean." }
        }
    })
}
