//! How long the calls of the costliest timers took.

use std::cmp::Reverse;

use maud::{Markup, html};
use plotters::prelude::{Color, PathElement, Polygon};

use super::plot::{self, Axis, Ink};
use crate::output::findings::{Breakdown, label};
use crate::output::names::shorten;
use crate::output::table::columns::p99;
use crate::output::table::units::{self, counted};
use crate::report::histogram::Histogram;
use crate::report::{Report, Role, Row, Tree};
use crate::sys::sort;

/// Fewer calls have no shape.
const FEWEST_CALLS: u64 = 5;
const OPEN: usize = 6;
const MOST: usize = 36;
const MOST_BARS: u16 = 64;
/// As a part of the plot's height. One slow call in a million would be far under a pixel.
const LOWEST_BAR: f64 = 0.03;

pub fn section(report: &Report) -> Option<Markup> {
    let has_shape = |row: &Row| {
        row.role != Role::Total
            && row.stats.count >= FEWEST_CALLS
            && !row.detail.histogram.is_empty()
    };
    let trees = [&report.measurements.regions, &report.measurements.profiles].into_iter();
    let timers = trees.flat_map(|tree| (0..tree.rows().len()).map(move |at| (tree, at)));
    let mut timers: Vec<_> = timers.filter(|&(tree, at)| has_shape(&tree.rows()[at])).collect();
    sort::by_key(&mut timers, |&(tree, at)| {
        Reverse(Breakdown::of_self(&tree.rows()[at].stats).wall())
    });
    let plots: Vec<_> = timers.iter().take(MOST).map(|&(tree, at)| panel(tree, at)).collect();
    let (open, folded) = plots.split_at(OPEN.min(plots.len()));
    (!open.is_empty()).then(|| {
        html! {
            p.lead {
                "How long a call took, in the timers with the most self time. Heights are on a "
                "square-root scale, with a floor so that rare calls show. Lines mark the median and, from 100 calls on, p99."
            }
            .tiles { @for plot in open { (plot) } }
            @if !folded.is_empty() {
                details {
                    summary { (counted(folded.len() as u64, "more timer")) }
                    .tiles { @for plot in folded { (plot) } }
                }
            }
        }
    })
}

fn name(tree: &Tree, at: usize) -> String {
    match &tree.rows()[at] {
        Row { role: Role::Region, .. } | Row { parent: None, .. } => label(tree, at),
        Row { name, parent: Some(profile), .. } => {
            format!("{}.{}", shorten(&tree.rows()[*profile].name, 40), shorten(name, 40))
        }
    }
}

fn panel(tree: &Tree, at: usize) -> Markup {
    let (stats, histogram) = (&tree.rows()[at].stats, &tree.rows()[at].detail.histogram);
    let buckets: Vec<_> = histogram.iter().collect();
    let width = (buckets[buckets.len() - 1].0 - buckets[0].0) / MOST_BARS + 1;
    let start = |bar: u16| Histogram::start_of(bar * width).max(0.5);
    let bars = buckets.chunk_by(|a, b| a.0 / width == b.0 / width).map(|alike| {
        let (bar, calls) = (alike[0].0 / width, alike.iter().map(|it| it.1 as f64).sum::<f64>());
        // Lengths are whole nanoseconds. On this axis bars differ in width, so each gives a density.
        let (from, to) = (start(bar), start(bar + 1).max(start(bar).floor() + 1.0));
        (from..to, (calls / (to / from).ln()).sqrt())
    });
    let bars: Vec<_> = bars.collect();
    let top = 1.05 * bars.iter().fold(0.0, |top, bar| bar.1.max(top));
    let outline = plot::staircase(
        bars.into_iter().map(|(times, height)| (times, height.max(LOWEST_BAR * top))),
    );
    // A timer whose calls are all alike is a narrow bar, and not one that fills the plot.
    let least_range =
        stats.median().map(|median| [0.6, 1.6].map(|by| by * (median.as_nanos() as f64).max(2.0)));
    let times = outline.iter().map(|point| point.0).chain(least_range.into_iter().flatten());
    let axes = [
        Axis::logarithmic(times, 5, plot::time_label),
        Axis::linear(0.0..top, 2, plot::time_label).with_ticks(Vec::new()),
    ];
    let marks = [("median", stats.median(), Ink::STRONG), ("p99", p99(stats), Ink::ALERT)];
    let marks =
        marks.into_iter().filter_map(|(name, time, ink)| Some((name, time?.as_nanos(), ink)));
    let picture =
        plot::draw("The number of calls, against their length", (340, 130), axes, |chart| {
            chart.draw_series([Polygon::new(outline, Ink::series(0).colour().filled())])?;
            chart.draw_series(marks.clone().map(|(_, time, ink)| {
                PathElement::new([(time as f64, 0.0), (time as f64, top)], ink.line(1.5))
            }))?;
            Ok(())
        });
    html! {
        .panel {
            h3 { (name(tree, at)) }
            p.note {
                (counted(stats.count, "call"))
                @if let Some(max) = stats.max() { ", the longest " (units::time(max.as_nanos())) }
            }
            (picture)
            (plot::legend(marks.map(|(name, time, ink)| (ink, html! { (name) " " (units::time(time)) }))))
        }
    }
}
