//! The lines of a table, which prettytable draws.

use prettytable::format::{self, FormatBuilder, LinePosition, LineSeparator};
use prettytable::{Cell, Row, Table};

use super::layout::Alignment;

/// A rule, the header, and a line for each of `rows`. The headers must be padded to the width of
/// their columns, so that the parts of a long table line up with each other.
pub fn lines(headers: &[String], alignments: &[Alignment], rows: &[Vec<String>]) -> Vec<String> {
    let row = |cells: &[String]| {
        let cells = cells.iter().zip(alignments).map(|(text, alignment)| match alignment {
            Alignment::Left => Cell::new_align(text, format::Alignment::LEFT),
            Alignment::Right => Cell::new_align(text, format::Alignment::RIGHT),
        });
        Row::new(cells.collect())
    };
    let mut table = Table::init(rows.iter().map(|cells| row(cells)).collect());
    let rule = LineSeparator::new('─', '─', '─', '─');
    table.set_format(FormatBuilder::new().padding(1, 1).separator(LinePosition::Top, rule).build());
    table.set_titles(row(headers));
    table.to_string().lines().map(|line| line.trim_end().to_owned()).collect()
}
