//! Padding cells into columns.

use prettytable::format::{self, FormatBuilder};
use prettytable::{Cell, Table};

use super::grid::{Alignment, Row};

pub fn align(rows: impl Iterator<Item = Row>) -> String {
    let cell = |(text, alignment): (String, Alignment)| match alignment {
        Alignment::Left => Cell::new_align(&text, format::Alignment::LEFT),
        Alignment::Right => Cell::new_align(&text, format::Alignment::RIGHT),
    };
    let row = |row: Row| prettytable::Row::new(row.into_iter().map(cell).collect());
    let mut table = Table::init(rows.map(row).collect());
    table.set_format(FormatBuilder::new().padding(1, 1).build());
    table.to_string()
}
