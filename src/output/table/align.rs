//! Padding cells into columns, which prettytable does.

use prettytable::format::{self, FormatBuilder};
use prettytable::{Cell, Row, Table};

use super::layout::Alignment;

/// One line for each of `rows`, with a space on both sides of each cell. `columns` gives the width
/// and alignment of each column, so that the parts of a long table line up with each other.
pub fn align(columns: &[(usize, Alignment)], rows: &[Vec<String>]) -> Vec<String> {
    let mut table = Table::new();
    table.set_format(FormatBuilder::new().padding(1, 1).build());
    // prettytable takes no widths, so a first row of spaces sets them.
    let spaces: Vec<_> = columns.iter().map(|&(width, _)| " ".repeat(width)).collect();
    for row in [&spaces].into_iter().chain(rows) {
        let cells = row.iter().zip(columns).map(|(text, (_, alignment))| match alignment {
            Alignment::Left => Cell::new_align(text, format::Alignment::LEFT),
            Alignment::Right => Cell::new_align(text, format::Alignment::RIGHT),
        });
        table.add_row(Row::new(cells.collect()));
    }
    table.to_string().lines().skip(1).map(|line| line.trim_end().to_owned()).collect()
}
