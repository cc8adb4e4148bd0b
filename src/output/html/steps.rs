//! The turns of each outermost loop, as a stacked plot of the regions inside them.

use std::cmp::Reverse;

use maud::{Markup, html};
use plotters::prelude::{Circle, Color, PathElement, Polygon};

use super::document::joined;
use super::plot::{self, Axis, Ink, PIXEL};
use crate::output::findings::loops::outermost;
use crate::output::findings::{Finding, FindingKind, label};
use crate::output::names::shorten;
use crate::output::table::units::{self, counted};
use crate::report::{Bin, Report, Steps};
use crate::sys::sort;

const MOST_LOOPS: usize = 8;

pub fn section(report: &Report, findings: &[Finding]) -> Option<Markup> {
    let tree = &report.measurements.regions;
    let mut loops: Vec<_> = outermost(report).filter(|(_, it)| it.bins().count() > 1).collect();
    sort::by_key(&mut loops, |&(turns, _)| Reverse(tree.rows()[turns].stats.elapsed));
    let panels = loops.iter().take(MOST_LOOPS).filter_map(|&(turns, steps)| {
        let is_spike =
            |it: &Finding| it.what() == FindingKind::SlowStep && it.turns_row == Some(turns);
        Some(panel(&label(tree, tree.rows()[turns].parent?), steps, findings.iter().any(is_spike)))
    });
    let rest = loops.len().checked_sub(MOST_LOOPS).filter(|rest| *rest > 0);
    let rest = rest
        .map(|rest| html! { p.note { "Not drawn: " (counted(rest as u64, "shorter loop")) "." } });
    joined(panels.chain(rest))
}

fn panel(name: &str, steps: &Steps, has_spike: bool) -> Markup {
    let bins: Vec<_> = steps.bins().collect();
    // The regions directly inside a turn, each with its place among a bin's.
    let mut layers: Vec<_> = bins[0].regions().map(|(name, _)| name).enumerate().collect();
    let time =
        |bin: &Bin<'_>, place| bin.regions().nth(place).map_or(0, |(_, time)| time.as_nanos());
    sort::by_key(&mut layers, |&(place, _)| {
        Reverse(bins.iter().map(|bin| time(bin, place)).sum::<u128>())
    });
    layers.truncate(Ink::SERIES);
    // The top of the lowest so many layers. Above all of them comes the rest of the turn.
    let height = |bin: &Bin<'_>, count: usize| {
        let regions: u128 = layers.iter().take(count).map(|&(place, _)| time(bin, place)).sum();
        let turn = if count > layers.len() { bin.total().as_nanos() } else { 0 };
        regions.max(turn) as f64 / bin.turns() as f64
    };

    // A spike is off the scale, or it would flatten all else.
    let (turn, longest) = (steps.slowest_turn(), steps.slowest_time().as_nanos() as f64);
    let is_usual = |bin: &&Bin<'_>| !has_spike || !bin.numbers().contains(&turn);
    let usual = bins.iter().filter(is_usual).map(|bin| height(bin, usize::MAX)).fold(0.0, f64::max);
    let top = 1.08 * longest.min(1.3 * usual).max(usual);
    let (first, last) = steps.numbers().into_inner();
    let (first, end) = (first as f64, last as f64 + 1.0);
    let axes =
        [Axis::linear(first..end, 10, turn_label), Axis::linear(0.0..top, 6, plot::time_label)];

    let ink = |layer: usize| if layer < layers.len() { Ink::series(layer) } else { Ink::REST };
    let picture = |width| {
        plot::draw("The time of a turn, against its number", (width, 260), axes.clone(), |chart| {
            chart.draw_series((0..=layers.len()).rev().map(|layer| {
                let bars = bins.iter().map(|bin| {
                    (bin.numbers().start as f64..bin.numbers().end as f64, height(bin, layer + 1))
                });
                Polygon::new(plot::staircase(bars), ink(layer).colour().filled())
            }))?;
            let peak = (turn as f64 + 0.5, longest.min(top));
            let under = bins.iter().find(|bin| bin.numbers().contains(&turn));
            let foot = (peak.0, under.map_or(0.0, |bin| height(bin, usize::MAX).min(peak.1)));
            chart.draw_series([PathElement::new([foot, peak], Ink::ALERT.line(1.0))])?;
            chart.draw_series([Circle::new(peak, 4 * PIXEL, Ink::ALERT.colour().filled())])?;
            Ok(())
        })
    };

    let names = layers.iter().map(|(_, name)| shorten(name, 40));
    let rest = if layers.is_empty() { "a turn" } else { "the rest of a turn" };
    let names =
        names.chain([rest.to_owned()]).enumerate().map(|(at, name)| (ink(at), html! { (name) }));
    html! {
        .panel {
            h3 { "Turns of " (name) }
            (plot::legend(names.chain([(Ink::ALERT, html! { "the slowest turn" })])))
            // Scaled down to a phone, the labels of the wide plot could not be read.
            .wide { (picture(1080)) }
            .narrow { (picture(420)) }
            p.note {
                @if steps.scale.shift > 0 { "A bar is the mean of " (counted(1 << steps.scale.shift, "turn")) }
                @else { "A bar is a turn, as the mean" }
                " over all threads and ranks that ran the loop. Turn " (turn) " took " (units::time(longest as u128)) "."
                @if longest > top { " That is off the scale." }
            }
        }
    }
}

/// The label of a tick. The first one also says what the axis counts.
fn turn_label(turn: f64) -> String {
    if turn == 0.0 { "turn 0".to_owned() } else { units::count(turn as u64) }
}
