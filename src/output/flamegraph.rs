//! A flame graph of self times, drawn by `inferno`.

use std::io::{self, Write};

use inferno::flamegraph::color::BasicPalette;
use inferno::flamegraph::{Options, Palette, from_lines};

use super::findings::{ending, partial_warning};
use super::names::shorten_all;
use crate::report::{Report, Tree};
use crate::sys::text::fit;

/// Frames narrower than this part of the picture stay with their parent. Nobody could see them,
/// and each one costs a line as long as its path.
const SMALLEST_FRAME: u128 = 20_000;
const LONGEST_NAME: usize = 100;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (profiles, regions) = (&report.measurements.profiles, &report.measurements.regions);
    let whole = profiles.total().saturating_add(regions.total());
    // The picture's script counts in doubles, so the unit must keep all counts exact in those.
    let (unit, unit_name) = [(1, "ns"), (1_000_000, "ms")]
        .into_iter()
        .find(|(unit, _)| whole / unit < 1 << 52)
        .unwrap_or((1_000_000_000, "s"));
    let has_both = profiles.total() > 0 && regions.total() > 0;

    let mut lines = Vec::new();
    for (title, tree) in [("profiles;", profiles), ("regions;", regions)] {
        fold(tree, if has_both { title } else { "" }, whole / SMALLEST_FRAME, unit, &mut lines);
    }
    let mut options = Options::default();
    options.title = report
        .collected
        .get("executable")
        .map_or("timeprofile".into(), |name| fit(&name.to_string(), 80));
    options.title.extend(partial_warning(report).map(|warning| format!(" · {warning}")));
    let ended = ending(report).filter(|_| !report.is_partial).map(|how| format!("Ended by {how}"));
    let overlap = has_both.then(|| "Profiles and regions may cover the same time".to_owned());
    options.subtitle =
        ended.into_iter().chain(overlap).reduce(|first, next| format!("{first} · {next}"));
    options.count_name = unit_name.to_owned();
    options.name_type = "Timer:".to_owned();
    options.deterministic = true;
    // Black text is hard to read on the reds of the usual palette.
    options.colors = Palette::Basic(BasicPalette::Aqua);
    options.text_truncate_direction = inferno::flamegraph::TextTruncateDirection::Left;
    match from_lines(&mut options, lines.iter().map(String::as_str), out) {
        // inferno has drawn a picture that says so.
        Err(error) if lines.is_empty() && error.kind() == io::ErrorKind::InvalidData => Ok(()),
        drawn => drawn,
    }
}

/// Adds a line `outer;inner SELF_TIME` for each frame.
fn fold(tree: &Tree, root: &str, smallest: u128, unit: u128, lines: &mut Vec<String>) {
    let rows = tree.rows();
    let mut widths: Vec<u128> = rows.iter().map(|row| row.stats.self_time).collect();
    let mut own = widths.clone();
    for (at, row) in rows.iter().enumerate().rev() {
        if let Some(parent) = row.parent {
            widths[parent] = widths[parent].saturating_add(widths[at]);
            own[parent] =
                own[parent].saturating_add(if widths[at] < smallest { widths[at] } else { 0 });
        }
    }
    let mut frames = tree.walk();
    frames.retain(|&(at, depth)| depth == 0 || widths[at] >= smallest);
    // Frames that read the same would be drawn as one, so their names are shortened together.
    let names: Vec<_> = frames.iter().map(|&(at, _)| &*rows[at].name).collect();
    let mut path = Vec::new();
    for ((at, depth), name) in frames.into_iter().zip(shorten_all(&names, &|_| LONGEST_NAME)) {
        path.truncate(depth);
        path.push(frame_name(&name));
        if own[at] >= unit {
            lines.push(format!(
                "{root}{} {}",
                path.join(";"),
                (own[at] / unit).min(u128::from(u32::MAX) << 20)
            ));
        }
    }
}

/// Keeps inferno from reading a name as two frames, a second count, an annotation or a comment.
fn frame_name(name: &str) -> String {
    const NO_WIDTH: &str = "\u{2060}";
    const LIKE_SEMICOLON: &str = "\u{37E}";
    let name = name.replace(';', LIKE_SEMICOLON);
    let guard =
        |edge: Option<char>| if edge.is_some_and(char::is_alphabetic) { "" } else { NO_WIDTH };
    format!("{}{name}{}", guard(name.chars().next()), guard(name.chars().last()))
}
