//! The tables' grids, in HTML.

use maud::{Markup, html};

use crate::output::names::shorten_all;
use crate::output::table::grid::{Bar, Column, Grid, RowLabel};
use crate::output::table::layout::Emphasis;
use crate::output::table::units::counted;

/// A browser lays out this many rows without a wait.
pub const MOST_ROWS: usize = 2000;
/// Names are shown whole, on several lines if need be, up to this length.
pub const LONGEST_NAME: usize = 500;

/// As in the style sheet. Deeper rows give their level as a number.
const DEEPEST_INDENT: usize = 20;

pub struct HtmlTable<'a> {
    pub grid: Grid<'a>,
    /// The name that each row shows.
    pub names: Vec<String>,
}

impl<'a> HtmlTable<'a> {
    pub fn new(mut grid: Grid<'a>) -> Self {
        grid.columns.retain(|column| !column.is_empty());
        Self { names: names(&grid, LONGEST_NAME), grid }
    }

    /// The whole of a grid, in a panel.
    pub fn panel(grid: Grid<'_>) -> Markup {
        let mut table = HtmlTable::new(grid);
        let count = table.grid.labels.len();
        if count > MOST_ROWS {
            let rest = counted((count - MOST_ROWS) as u64, "further row");
            table.grid.notes.push(format!("Only the text tables have the {rest}."));
        }
        html! { .panel { h3 { (table.grid.title) } (table.render(0..count.min(MOST_ROWS))) } }
    }

    /// The table with the `rows` of these indices, and the notes below it.
    pub fn render(&self, rows: impl Iterator<Item = usize>) -> Markup {
        let Grid { name_header, columns, notes, .. } = &self.grid;
        html! {
            .scrolls { table.grid {
                thead { tr {
                    th { (name_header) }
                    @for column in columns { th class=(class(column)) { (column.header) } }
                } }
                tbody { @for at in rows { (self.row(at)) } }
            } }
            @for note in notes { p.note { (note) } }
        }
    }

    fn row(&self, at: usize) -> Markup {
        let (label, columns) = (&self.grid.labels[at], &self.grid.columns);
        html! {
            @if let Some(caption) = label.rule.filter(|caption| !caption.is_empty()) {
                tr.caption { td colspan=(columns.len() + 1) { (caption) } }
            }
            tr class=(emphasis(label.emphasis)) {
                th style={ "--depth:" (label.depth) } { (self.names[at]) }
                @for column in columns {
                    @let text = cell(column, at);
                    @if column.bars.is_some() {
                        td.bar style=(text) {}
                    } @else {
                        td class=(class(column)) { (text) }
                    }
                }
            }
        }
    }
}

/// Removes the notes that qualify a verdict from `grid`, so that they can stand beside the verdict.
pub fn caveats(grid: &mut Grid<'_>) -> Markup {
    html! { @for note in grid.notes.drain(..) { p.note { (note) } } }
}

/// Each row's name, distinct from the others and of at most `longest` columns.
pub fn names(grid: &Grid<'_>, longest: usize) -> Vec<String> {
    let names: Vec<&str> = grid.labels.iter().map(|label| &*label.name).collect();
    let with_level = |(name, label): (String, &RowLabel<'_>)| {
        if label.depth > DEEPEST_INDENT { format!("[{}] {name}", label.depth + 1) } else { name }
    };
    shorten_all(&names, &|_| longest).into_iter().zip(&grid.labels).map(with_level).collect()
}

/// The text of a cell. That of a bar is its style, which gives the lengths of its parts in percent.
pub fn cell(column: &Column<'_>, at: usize) -> String {
    let Some(bars) = &column.bars else { return column.cell(at) };
    let Bar { full, pale } = bars(at).unwrap_or_default();
    let visible = [("full", full), ("pale", pale)].into_iter().filter(|(_, part)| *part >= 0.005);
    visible.map(|(name, part)| format!("--{name}:{:.0}%;", 100.0 * part.min(1.0))).collect()
}

fn class(column: &Column<'_>) -> &'static str {
    match column {
        Column { bars: Some(_), .. } => "bar",
        Column { header, .. } if header.is_empty() => "mark",
        Column { is_left_aligned: true, .. } => "left",
        _ => "",
    }
}

pub fn emphasis(emphasis: Emphasis) -> &'static str {
    match emphasis {
        Emphasis::None | Emphasis::Bar => "",
        Emphasis::Strong => "sum",
        Emphasis::Faint => "faint",
        Emphasis::Alert => "alert",
    }
}
