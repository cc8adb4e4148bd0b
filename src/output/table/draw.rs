//! The lines of a table, which prettytable draws.

use prettytable::format::{Alignment, FormatBuilder, LinePosition, LineSeparator};
use prettytable::{Cell, Row, Table};

/// A rule, the header, and a line for each of `rows`. Each header comes with whether its column is
/// aligned to the left. It must be padded to the column's width, so that the parts of a long table
/// line up with each other.
pub fn lines(headers: &[(String, bool)], rows: &[Vec<String>]) -> Vec<String> {
    let cell = |(text, &(_, is_left)): (&String, &(String, bool))| {
        Cell::new_align(text, if is_left { Alignment::LEFT } else { Alignment::RIGHT })
    };
    let mut table = Table::from_iter(
        rows.iter().map(|row| Row::new(row.iter().zip(headers).map(cell).collect())),
    );
    let rule = LineSeparator::new('─', '─', '─', '─');
    table.set_format(FormatBuilder::new().padding(1, 1).separator(LinePosition::Top, rule).build());
    table.set_titles(headers.iter().map(|(header, _)| header).collect());
    table.to_string().lines().map(|line| line.trim_end().to_owned()).collect()
}
