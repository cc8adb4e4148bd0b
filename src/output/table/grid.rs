//! A table before it is drawn, and its drawing as aligned text or as Markdown.
//!
//! Every table of a report, a comparison or a study is a [`Grid`]: a label for each row, and
//! columns. A column is a function from a row's index to its text. These cells are made when they
//! are needed and never kept, so a table of any length takes little memory.

use std::borrow::Cow;
use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::layout::{Emphasis, Style, TextLayout, TextWriter};
use super::name_column::{fit_names, full_width};
use super::{draw, markdown, units};
use crate::output::names::without_modules;
use crate::sys::text::fit;

/// Columns are dropped to make room for long names, until those have this part of the width.
const NAME_SHARE: f64 = 0.4;
/// prettytable holds a table whole, so it is given this many rows at a time.
const BATCH: usize = 256;
/// The spaces around each cell.
const PADDING: usize = 2;

/// A row's name, and how the row is drawn.
#[derive(Clone, Debug, Default)]
pub struct RowLabel<'a> {
    pub name: Cow<'a, str>,
    pub depth: usize,
    pub emphasis: Emphasis,
    /// Draws a rule above the row, with this caption in it.
    pub rule: Option<&'static str>,
}

impl<'a> RowLabel<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn alert_if(self, is_alert: bool) -> Self {
        Self { emphasis: if is_alert { Emphasis::Alert } else { self.emphasis }, ..self }
    }
}

/// Two fractions, drawn as one bar: a full part for work, and then a pale one for waiting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bar {
    pub full: f64,
    pub pale: f64,
}

/// Gives the cell of the row with an index, or `None` if that cell is blank.
type Cells<'a, T> = Box<dyn Fn(usize) -> Option<T> + 'a>;

pub struct Column<'a> {
    pub header: Cow<'static, str>,
    cells: Cells<'a, String>,
    /// The width of the widest cell, not counting the header.
    widest_cell: usize,
    /// When the table is too wide, the columns with the lowest priority are dropped first.
    pub priority: u8,
    /// In a column of bars, their lengths, for the HTML page to draw.
    pub bars: Option<Cells<'a, Bar>>,
    pub is_left_aligned: bool,
}

impl<'a> Column<'a> {
    /// A right-aligned column, with a `cell` for each of `rows`.
    pub fn new<R>(
        header: impl Into<Cow<'static, str>>,
        priority: u8,
        rows: &'a [R],
        cell: impl Fn(&'a R) -> Option<String> + 'a,
    ) -> Self {
        Self::of_cells(header.into(), priority, rows.len(), Box::new(move |at| cell(&rows[at])))
    }

    /// Not generic, so that it is compiled once.
    #[inline(never)]
    fn of_cells(
        header: Cow<'static, str>,
        priority: u8,
        rows: usize,
        cells: Cells<'a, String>,
    ) -> Self {
        let widest_cell = (0..rows).filter_map(&cells).map(|text| text.width()).max().unwrap_or(0);
        Self { header, cells, widest_cell, priority, bars: None, is_left_aligned: false }
    }

    pub fn left_aligned(self) -> Self {
        Self { is_left_aligned: true, ..self }
    }

    pub fn of_bars<R>(
        priority: u8,
        rows: &'a [R],
        bar: impl Fn(&'a R) -> Option<Bar> + Copy + 'a,
    ) -> Self {
        let text = move |row| bar(row).map(|Bar { full, pale }| units::bar([full, pale]));
        let bars: Cells<'a, Bar> = Box::new(move |at| bar(&rows[at]));
        Self { bars: Some(bars), ..Self::new("", priority, rows, text).left_aligned() }
    }

    pub fn is_empty(&self) -> bool {
        self.widest_cell == 0
    }

    pub fn cell(&self, at: usize) -> String {
        (self.cells)(at).unwrap_or_default()
    }

    fn width(&self) -> usize {
        self.widest_cell.max(self.header.width())
    }
}

/// Removes the column with the lowest priority.
pub fn drop_least(columns: &mut Vec<Column<'_>>) {
    let least = (0..columns.len()).min_by_key(|&at| columns[at].priority);
    least.map(|at| columns.remove(at));
}

pub struct Grid<'a> {
    pub title: String,
    /// The header above the rows' names.
    pub name_header: &'static str,
    pub labels: Vec<RowLabel<'a>>,
    pub columns: Vec<Column<'a>>,
    /// The paragraphs below the table.
    pub notes: Vec<String>,
}

impl Grid<'_> {
    /// Writes the title, the table and the notes. Columns with nothing in them are left out.
    pub fn write(mut self, out: &mut TextWriter<'_>) -> fmt::Result {
        self.columns.retain(|column| !column.is_empty());
        if !out.layout.is_compact || out.layout.style == Style::Markdown {
            out.paragraph(Emphasis::Strong, &self.title)?;
        }
        let mut names: Vec<_> = self.labels.iter().map(|label| &*label.name).collect();
        let depths: Vec<_> = self.labels.iter().map(|label| label.depth).collect();
        let width = out.layout.width;
        if out.layout.style == Style::Markdown {
            self.write_markdown(out, &fit_names(&names, &depths, width))?;
        } else {
            // To fit, the names first lose their modules, then columns are dropped, and last the names
            // are shortened to the room that is left.
            let needed = |names: &[&str]| full_width(names, &depths).max(self.name_header.len());
            if needed(&names) > self.room_for_names(width) {
                names = without_modules(&names);
            }
            let needed = needed(&names).min((NAME_SHARE * width as f64) as usize);
            while self.room_for_names(width) < needed && !self.columns.is_empty() {
                drop_least(&mut self.columns);
            }
            self.write_aligned(out, &fit_names(&names, &depths, self.room_for_names(width)))?;
        }
        out.notes(&self.notes)
    }

    fn room_for_names(&self, width: usize) -> usize {
        let taken: usize = self.columns.iter().map(|column| column.width() + PADDING).sum();
        width.saturating_sub(taken + PADDING)
    }

    /// The cells of one row, beginning with its `name`.
    fn row(&self, name: String, cell: &dyn Fn(&Column<'_>) -> String) -> Vec<String> {
        [name].into_iter().chain(self.columns.iter().map(cell)).collect()
    }

    /// prettytable draws the rule, the header and the rows. It cannot put a rule above only some rows,
    /// and it miscounts the width of colour codes, so its lines are arranged and coloured here.
    fn write_aligned(&self, out: &mut TextWriter<'_>, names: &[(String, String)]) -> fmt::Result {
        let (layout, count) = (out.layout, self.labels.len());
        let name = |at: usize| names[at].0.clone() + &names[at].1;
        let name_width = names.iter().map(|(indent, name)| indent.len() + name.width()).max();
        let name_header = (format!("{:<1$}", self.name_header, name_width.unwrap_or(0)), true);
        let mut headers = vec![name_header];
        for column @ Column { header, is_left_aligned, .. } in &self.columns {
            let gap = " ".repeat(column.width() - header.width());
            let padded = if *is_left_aligned { format!("{header}{gap}") } else { gap + header };
            headers.push((padded, *is_left_aligned));
        }

        let top = draw::lines(&headers, &[]);
        let [plain_rule, header] = &top[..] else { return Ok(()) };
        let rule = |caption: &str| {
            let start = if caption.is_empty() { String::new() } else { format!("─ {caption} ") };
            let rest: String = plain_rule.chars().skip(start.width()).collect();
            layout.paint(Emphasis::Faint, &(start + &rest))
        };
        if layout.is_compact {
            writeln!(out.text, "{}\n{header}", rule(&fit(&self.title, layout.width - 3)))?;
        } else {
            writeln!(out.text, "{0}\n{header}\n{0}", rule(""))?;
        }
        for first in (0..count).step_by(BATCH) {
            let batch = first..count.min(first + BATCH);
            let rows: Vec<_> =
                batch.map(|at| self.row(name(at), &|column| column.cell(at))).collect();
            let lines = draw::lines(&headers, &rows).into_iter().skip(top.len());
            for (line, at) in lines.zip(first..) {
                let is_drawn =
                    |caption: &&str| !caption.is_empty() || (at > 0 && !layout.is_compact);
                if let Some(caption) = self.labels[at].rule.filter(is_drawn) {
                    writeln!(out.text, "{}", rule(caption))?;
                }
                writeln!(out.text, "{}", self.paint(layout, at, line))?;
            }
        }
        if layout.is_compact { Ok(()) } else { writeln!(out.text, "{}", rule("")) }
    }

    /// Colours the `line` of row `at`. Its bar has a colour of its own, unless the row is an alert.
    fn paint(&self, layout: TextLayout, at: usize, mut line: String) -> String {
        let emphasis = self.labels[at].emphasis;
        if layout.style == Style::Colour
            && emphasis != Emphasis::Alert
            && let Some(bars) = self.columns.iter().find(|column| column.bars.is_some())
            && let Some(bar) = (bars.cells)(at).filter(|bar| !bar.is_empty())
            && let Some(start) = line.rfind(&bar)
        {
            line.replace_range(start..start + bar.len(), &layout.paint(Emphasis::Bar, &bar));
        }
        layout.paint(emphasis, &line)
    }

    fn write_markdown(&self, out: &mut TextWriter<'_>, names: &[(String, String)]) -> fmt::Result {
        let mut write_row = |name: String, cell: &dyn Fn(&Column<'_>) -> String| {
            writeln!(out.text, "| {} |", self.row(name, cell).join(" | "))
        };
        write_row(self.name_header.to_owned(), &|column| column.header.to_string())?;
        write_row(":--".to_owned(), &|column| {
            if column.is_left_aligned { ":--" } else { "--:" }.to_owned()
        })?;
        for (at, (label, (indent, name))) in self.labels.iter().zip(names).enumerate() {
            if let Some(caption) = label.rule.filter(|caption| !caption.is_empty()) {
                write_row(format!("*{caption}*"), &|_| String::new())?;
            }
            let name = out.layout.paint(label.emphasis, &markdown::cell(name));
            write_row(indent.replace(' ', "&nbsp;") + &name, &|column| {
                markdown::cell(&column.cell(at))
            })?;
        }
        writeln!(out.text)
    }
}
