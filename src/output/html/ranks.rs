//! The picture of which ranks were slow: a bar for each rank, or for each range of ranks.

use std::cmp::Reverse;

use maud::{Markup, html};

use crate::output::table::units;
use crate::report::Report;
use crate::sys::sort;

/// A rank stands out if it was busy for this many times as long as the mean rank.
const SLOW: f64 = 1.03;
const MOST_NAMED: usize = 8;

/// `None` unless waiting was measured, since all ranks would then seem to be busy all the time.
pub fn panel(report: &Report) -> Option<Markup> {
    report.efficiency().load_balance?;
    let activity = report.measurements.activity.as_ref()?;
    let (ranges, width) = (&activity.ranks.0, activity.ranks.width());
    let mean = activity.busy / u128::from(report.processes);
    let mut slow: Vec<_> = ranges.iter().map(|range| range.busy).collect();
    slow.retain(|busy| busy.max as f64 > SLOW * mean as f64);
    sort::by_key(&mut slow, |busy| Reverse(busy.max));
    slow.truncate(MOST_NAMED);

    let height = |time: u128| format!("{:.1}%", 100.0 * time as f64 / activity.longest_wall as f64);
    let first_rank = |at: usize| ranges[at].busy.slowest / width * width;
    let others_in_last = ranges.last()?.count.saturating_sub(1);
    let (first, last) =
        (first_rank(0), others_in_last.saturating_add(first_rank(ranges.len() - 1).into()));
    Some(html! { .panel {
        h3 { "How long each rank was busy" }
        ul.ranks.waiting role="img" aria-label="The busy time of each rank, as a part of the wall time" {
            @for (at, range) in ranges.iter().enumerate() {
                @let (busy, mean) = (range.busy, range.sum / u128::from(range.count.max(1)));
                li.slow[slow.contains(&busy)]
                    title={ "From rank " (first_rank(at)) ": rank " (busy.slowest) " was busy for " (units::time(busy.max.into())) }
                    style={ "--mean:" (height(mean)) ";--most:" (height(busy.max.into())) } {}
            }
        }
        p.ends { span { "rank " (first) } span { "rank " (last) } }
        p {
            "The mean rank was busy for " (units::time(mean)) ". "
            @if slow.is_empty() { "No rank stands out" } @else { "The slowest: " }
            @for (at, busy) in slow.iter().enumerate() {
                @if at > 0 { ", " } b { "rank " (busy.slowest) } " (" (units::time(busy.max.into())) ")"
            }
            "."
        }
        p.note {
            "The full height is the wall time, and the hatched part is waiting."
            @if width > 1 { " A bar is the mean of " (units::count(width.into())) " ranks, and the line above it reaches the slowest of them. Only that one is named." }
        }
    } })
}
