//! The first column of a table: the rows' names, indented by depth and shortened to fit.

use unicode_width::UnicodeWidthStr;

use crate::output::names::Shortener;

/// Indentation may take this part of the column if names are short of room. Deeper rows give their
/// level as a number, as in `[12] smooth`.
const INDENT_SHARE: f64 = 0.4;

/// The width that shows each name whole, given the names and their depths.
pub fn full_width(names: &[&str], depths: &[usize]) -> usize {
    names.iter().zip(depths).map(|(name, depth)| 2 * depth + name.width()).max().unwrap_or(0)
}

pub struct NameColumn<'a> {
    names: Vec<&'a str>,
    depths: Vec<usize>,
    width: usize,
    spaces_per_level: usize,
    /// The most spaces in front of a name.
    widest_indent: usize,
    shortener: Shortener<'a>,
}

impl<'a> NameColumn<'a> {
    /// Fits each name, at its depth, into `width`.
    pub fn new(names: Vec<&'a str>, depths: Vec<usize>, width: usize) -> Self {
        let share = if full_width(&names, &depths) <= width { 1.0 } else { INDENT_SHARE };
        let widest_indent = (share * width as f64) as usize;
        let spaces_per_level =
            if depths.iter().any(|depth| 2 * depth > widest_indent) { 1 } else { 2 };
        let shortener = Shortener::default();
        let column = Self { names, depths, width, spaces_per_level, widest_indent, shortener };
        let names = column.names.iter().enumerate().map(|(at, &name)| (name, column.room(at)));
        Self { shortener: Shortener::new(names), ..column }
    }

    /// What stands in front of the name of row `at`.
    pub fn indent(&self, at: usize) -> String {
        let (depth, deepest) = (self.depths[at], self.widest_indent / self.spaces_per_level);
        let level = if depth > deepest { format!("[{}] ", depth + 1) } else { String::new() };
        " ".repeat(self.spaces_per_level * depth.min(deepest)) + &level
    }

    pub fn name(&self, at: usize) -> String {
        self.shortener.shorten(self.names[at], self.room(at))
    }

    fn room(&self, at: usize) -> usize {
        self.width.saturating_sub(self.indent(at).len())
    }
}
