//! The lines on a loop that was not steady.

use super::layout::Emphasis;
use super::units;
use crate::output::findings::label;
use crate::output::findings::loops::{Drift, Spike, UnsteadyLoop, quantile};
use crate::output::names::shorten;
use crate::report::{Steps, Tree};

const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];
const SPIKE: char = '█';
const LONGEST_SPARKLINE: usize = 64;

/// A title, a sparkline that fits `width`, the slowest turn and any drift.
pub fn paragraphs(tree: &Tree, found: &UnsteadyLoop<'_>, width: usize) -> Vec<(Emphasis, String)> {
    let (first, last) = found.steps.numbers().into_inner();
    let (first, last) = (format!("turn {first} "), format!(" {last}"));
    let room = width.saturating_sub(first.len() + last.len() + 1);
    let sparkline = sparkline(found, room.clamp(1, LONGEST_SPARKLINE));
    let slowest = found.spike.as_ref().map_or_else(|| slowest(found.steps), spike);
    let mut paragraphs = vec![
        (Emphasis::Strong, format!("Turns of {}", label(tree, found.row))),
        (Emphasis::Bar, format!("{first}{sparkline}{last}")),
        (Emphasis::None, format!("Slowest: {slowest}")),
    ];
    paragraphs.extend(found.drift.map(|it| (Emphasis::None, format!("Drift: {}", drift(it)))));
    paragraphs
}

/// The length of the turns, as a line of blocks. The spike does not count for the scale, since it
/// would flatten the drift.
fn sparkline(found: &UnsteadyLoop<'_>, columns: usize) -> String {
    let outline = found.outline(columns);
    let [low, high] = [0.0, 0.97].map(|part| quantile(outline.iter().flatten().copied(), part));
    // Without a drift, the rest is only scatter, and should look flat.
    let high = if found.drift.is_some() { high } else { high.max(4.0 * low) };
    let top = (LEVELS.len() - 1) as f64;
    let level =
        |mean: f64| LEVELS[(top * (mean - low) / (high - low)).round().clamp(0.0, top) as usize];
    outline.into_iter().map(|mean| mean.map_or(SPIKE, level)).collect()
}

fn time(nanos: f64) -> String {
    units::time(nanos.round() as u128)
}

pub fn slowest(steps: &Steps) -> String {
    format!("turn {} took {}.", steps.slowest_turn(), units::time(steps.slowest_time().as_nanos()))
}

pub fn spike(spike: &Spike) -> String {
    let culprit = |(name, lost): &(String, f64)| format!("{} in {name}", time(*lost));
    let culprits: Vec<_> = spike.culprits.iter().map(culprit).collect();
    let blame = match &culprits[..] {
        [] => "No one timer explains it.".to_owned(),
        _ => format!("It lost {}.", culprits.join("; ")),
    };
    let ratio = spike.time / spike.usual;
    format!(
        "turn {} took {}, {ratio:.*} times the usual {}. {blame}",
        spike.turn,
        time(spike.time),
        usize::from(ratio < 10.0),
        time(spike.usual)
    )
}

pub fn drift(drift @ Drift { early, late, region }: Drift<'_>) -> String {
    let verb = if late > early { "grew" } else { "shrank" };
    let blame =
        region.map(|(name, by)| format!(" {} {verb} most, by {}.", shorten(name, 40), time(by)));
    format!(
        "{:+.0}% from the first tenth to the last, {} to {} a turn.{}",
        drift.percent(),
        time(early),
        time(late),
        blame.unwrap_or_default()
    )
}
