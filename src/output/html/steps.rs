//! The turns of each outermost loop, as a stacked plot of the regions inside them.

use std::cmp::Reverse;

use maud::{Markup, html};
use plotters::prelude::{Circle, Color, PathElement, Polygon};

use super::document::{joined, sentence};
use super::plot::{self, Axis, Ink, PIXEL};
use crate::output::findings::label;
use crate::output::findings::loops::{UnsteadyLoop, outermost, quantile, region_time};
use crate::output::names::shorten;
use crate::output::table::loops::slowest;
use crate::output::table::units::{self, counted};
use crate::report::{Bin, Report, Row, Steps};
use crate::sys::sort;

const MOST_LOOPS: usize = 8;

/// `coloured` are the regions that have a colour already.
pub fn section(
    report: &Report,
    unsteady: &[UnsteadyLoop<'_>],
    coloured: &[&Row],
) -> Option<Markup> {
    let tree = &report.measurements.regions;
    let mut loops: Vec<_> = outermost(report).filter(|(_, it)| it.bins().count() > 1).collect();
    sort::by_key(&mut loops, |&(turns, _)| Reverse(tree.rows()[turns].stats.elapsed));
    let panels = loops.iter().take(MOST_LOOPS).filter_map(|&(turns, steps)| {
        let row = tree.rows()[turns].parent?;
        let has_spike = unsteady.iter().any(|found| found.row == row && found.spike.is_some());
        Some(panel(&label(tree, row), steps, has_spike, coloured))
    });
    let rest = loops.len().checked_sub(MOST_LOOPS).filter(|rest| *rest > 0);
    let rest = rest
        .map(|rest| html! { p.note { "Not drawn: " (counted(rest as u64, "shorter loop")) "." } });
    joined(panels.chain(rest))
}

fn panel(name: &str, steps: &Steps, has_spike: bool, coloured: &[&Row]) -> Markup {
    let bins: Vec<_> = steps.bins().collect();
    let direct: Vec<_> = bins[0].regions().map(|(name, _)| name).collect();
    let mut places: Vec<_> = (0..direct.len()).collect();
    let sum = |place| bins.iter().map(|bin| region_time(bin, place)).sum::<f64>();
    sort::by(&mut places, |&a, &b| sum(b).total_cmp(&sum(a)));
    places.truncate(Ink::SERIES);
    // The top of the lowest so many regions. Above all of them comes the rest of the turn.
    let height = |bin: &Bin<'_>, layers: usize| {
        let regions: f64 = places.iter().take(layers).map(|&at| region_time(bin, at)).sum();
        let turn = if layers > places.len() { bin.total().as_nanos() as f64 } else { 0.0 };
        regions.max(turn) / bin.turns() as f64
    };

    // A spike is off the scale, or it would flatten all else.
    let (turn, longest) = (steps.slowest_turn(), steps.slowest_time().as_nanos() as f64);
    let is_usual = |bin: &&Bin<'_>| !has_spike || !bin.numbers().contains(&turn);
    let usual = quantile(bins.iter().filter(is_usual).map(|bin| height(bin, usize::MAX)), 1.0);
    let top = 1.08 * longest.min(1.3 * usual).max(usual);
    let (first, last) = steps.numbers().into_inner();
    let (first, end) = (first as f64, last as f64 + 1.0);
    let axes =
        [Axis::linear(first..end, 10, turn_label), Axis::linear(0.0..top, 6, plot::time_label)];

    let inks = inks(places.iter().map(|&at| direct[at]), coloured);
    let ink = |layer: usize| inks.get(layer).copied().unwrap_or(Ink::REST);
    let picture = |width| {
        plot::draw("The time of a turn, against its number", (width, 260), axes.clone(), |chart| {
            chart.draw_series((0..=places.len()).rev().map(|layer| {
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

    let names = places.iter().map(|&at| shorten(direct[at], 40));
    let rest = if places.is_empty() { "a turn" } else { "the rest of a turn" };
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
                " over all threads and ranks that ran the loop. " (sentence(&slowest(steps)))
                @if longest > top { " That is off the scale." }
            }
        }
    }
}

/// The label of a tick. The first one also says what the axis counts.
fn turn_label(turn: f64) -> String {
    if turn == 0.0 { "turn 0".to_owned() } else { units::count(turn as u64) }
}

/// A colour for each name. One that is among the `coloured` rows keeps its colour. The others take
/// free colours from the end, since readers link the first ones with the largest regions.
fn inks<'a>(names: impl Iterator<Item = &'a str>, coloured: &[&Row]) -> Vec<Ink> {
    let kept: Vec<_> =
        names.map(|name| coloured.iter().position(|row| *row.name == *name)).collect();
    let mut free = (0..Ink::SERIES).rev().filter(|&at| !kept.contains(&Some(at)));
    kept.iter().map(|at| at.or_else(|| free.next()).map_or(Ink::REST, Ink::series)).collect()
}
