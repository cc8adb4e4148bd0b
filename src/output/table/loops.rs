//! The turns of a loop, as a line of blocks.

use super::layout::Emphasis;
use crate::report::{Bin, Steps};

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const LONGEST_SPARKLINE: usize = 64;

/// A title, and a sparkline that fits `width`. `path` is that of the loop.
pub fn paragraphs(path: &str, steps: &Steps, width: usize) -> [(Emphasis, String); 2] {
    let (first, last) = steps.numbers().into_inner();
    let (first, last) = (format!("turn {first} "), format!(" {last}"));
    let room = width.saturating_sub(first.len() + last.len() + 1).clamp(1, LONGEST_SPARKLINE);
    let mean = |bin: Bin<'_>| bin.total().as_secs_f64() / bin.turns() as f64;
    let means: Vec<_> = steps.bins().map(mean).collect();
    // Twice the usual turn fills a block, so that one slow step does not flatten the rest.
    let full = 2.0 * crate::output::findings::loops::quantile(means.iter().copied(), 0.5);
    let block = |means: &[f64]| {
        let level = means.iter().copied().fold(0.0, f64::max) / full * (LEVELS.len() - 1) as f64;
        LEVELS[(level as usize).min(LEVELS.len() - 1)]
    };
    let sparkline: String = means.chunks(means.len().div_ceil(room).max(1)).map(block).collect();
    let title = format!("Turns of {path}");
    [(Emphasis::Strong, title), (Emphasis::Bar, format!("{first}{sparkline}{last}"))]
}
