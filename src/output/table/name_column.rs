//! The first column of a table: the rows' names, indented by depth and shortened to fit.

use unicode_width::UnicodeWidthStr;

use crate::output::names::shorten_all;

/// Indentation may take this part of the column if names are short of room. Deeper rows give their
/// level as a number, as in `[12] smooth`.
const INDENT_SHARE: f64 = 0.4;

/// The width that shows each name whole, given the names and their depths.
pub fn full_width(names: &[&str], depths: &[usize]) -> usize {
    names.iter().zip(depths).map(|(name, depth)| 2 * depth + name.width()).max().unwrap_or(0)
}

/// Each row's indentation and name, which together take at most `width`.
pub fn fit_names(names: &[&str], depths: &[usize], width: usize) -> Vec<(String, String)> {
    let share = if full_width(names, depths) <= width { 1.0 } else { INDENT_SHARE };
    let widest_indent = (share * width as f64) as usize;
    let spaces_per_level = if depths.iter().any(|depth| 2 * depth > widest_indent) { 1 } else { 2 };
    let deepest = widest_indent / spaces_per_level;
    let indent = |&depth: &usize| {
        let level = if depth > deepest { format!("[{}] ", depth + 1) } else { String::new() };
        " ".repeat(spaces_per_level * depth.min(deepest)) + &level
    };
    let names = shorten_all(names, &|at| width.saturating_sub(indent(&depths[at]).len()));
    depths.iter().map(indent).zip(names).collect()
}
