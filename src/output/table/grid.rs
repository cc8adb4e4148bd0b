//! The one table builder: it lays out cells for a terminal, a log or Markdown.
//!
//! Cells are made when they are needed and never kept, so a table of any length takes little memory.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::rc::Rc;

use unicode_width::UnicodeWidthStr;

use super::align::align;
use super::layout::{Emphasis, Style, TextLayout};
use super::{markdown, units};
use crate::output::names::{Shortener, without_modules};

/// Long names may take this part of the width, at the cost of columns.
const NAME_SHARE: f64 = 0.4;
/// And indentation this part of a name's room. Deeper rows give their level as a number.
const INDENT_SHARE: f64 = 0.4;
/// prettytable holds a table whole, so it is given this many rows at a time.
const BATCH: usize = 256;

/// The left end of a row.
#[derive(Clone, Debug, Default)]
pub struct RowLabel<'a> {
    pub name: Cow<'a, str>,
    pub depth: usize,
    pub emphasis: Emphasis,
    /// Draws a rule above the line, with this caption in it.
    pub rule: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alignment {
    Left,
    Right,
}

pub type Row = Vec<(String, Alignment)>;

/// A fraction, drawn.
#[derive(Clone, Copy, Debug)]
pub enum Bar {
    Full(f64),
    /// For time that may be no work.
    Pale(f64),
}

type Cells<'a, T> = Rc<dyn Fn(usize) -> Option<T> + 'a>;

pub struct Column<'a> {
    pub header: Cow<'static, str>,
    cell: Cells<'a, String>,
    widest: String,
    /// When the table is too wide, the columns with the least go first.
    pub priority: u8,
    pub bars: Option<Cells<'a, Bar>>,
    pub alignment: Alignment,
}

impl<'a> Column<'a> {
    pub fn new<R>(
        header: impl Into<Cow<'static, str>>,
        priority: u8,
        rows: &'a [R],
        cell: impl Fn(&'a R) -> Option<String> + 'a,
    ) -> Self {
        Self::of_cells(header.into(), priority, rows.len(), Rc::new(move |at| cell(&rows[at])))
    }

    /// Not generic, so that it is compiled once.
    fn of_cells(
        header: Cow<'static, str>,
        priority: u8,
        rows: usize,
        cell: Rc<dyn Fn(usize) -> Option<String> + 'a>,
    ) -> Self {
        let widest = widest((0..rows).filter_map(&*cell));
        Self { header, cell, widest, priority, bars: None, alignment: Alignment::Right }
    }

    pub fn left_aligned(self) -> Self {
        Self { alignment: Alignment::Left, ..self }
    }

    pub fn of_bars<R>(
        priority: u8,
        rows: &'a [R],
        bar: impl Fn(&'a R) -> Option<Bar> + Copy + 'a,
    ) -> Self {
        let text = move |row| match bar(row)? {
            Bar::Full(fraction) => Some(units::bar(fraction)),
            Bar::Pale(fraction) => Some(units::pale_bar(fraction)),
        };
        let bars: Cells<'a, Bar> = Rc::new(move |at| bar(&rows[at]));
        Self { bars: Some(bars), ..Self::new("", priority, rows, text).left_aligned() }
    }

    pub fn is_empty(&self) -> bool {
        self.widest.is_empty()
    }

    pub fn cell(&self, at: usize) -> String {
        (self.cell)(at).unwrap_or_default()
    }
}

fn widest(texts: impl Iterator<Item = String>) -> String {
    texts.max_by_key(|text| text.width()).unwrap_or_default()
}

pub struct Grid<'a> {
    pub title: String,
    pub name_header: &'static str,
    pub labels: Vec<&'a RowLabel<'a>>,
    pub columns: Vec<Column<'a>>,
    pub notes: Vec<String>,
}

impl<'a> Grid<'a> {
    /// Columns with nothing in them are left out.
    pub fn write(mut self, out: &mut dyn Write, layout: TextLayout) -> fmt::Result {
        self.columns.retain(|column| !column.is_empty());
        layout.paragraph(out, Emphasis::Strong, &self.title)?;
        match layout.style {
            Style::Markdown => self.write_markdown(out, layout)?,
            Style::Plain | Style::Colour => self.write_aligned(out, layout)?,
        }
        self.notes.iter().try_for_each(|note| layout.paragraph(out, Emphasis::None, note))
    }

    fn row(&self, name: &str, cell: impl Fn(&Column<'_>) -> String) -> Row {
        let cells = self.columns.iter().map(|column| (cell(column), column.alignment));
        [(name.to_owned(), Alignment::Left)].into_iter().chain(cells).collect()
    }

    /// Lays out the header and `rows`. A first line of the widest cells, which is not for showing,
    /// gives every batch the same columns; its width is returned.
    fn lay_out(&self, widest_name: &str, rows: impl Iterator<Item = Row>) -> (usize, Vec<String>) {
        let mut ruler = self.row(widest_name, |column| column.widest.clone());
        // It marks the right edge, since prettytable does not pad a last cell.
        ruler.push(("|".to_owned(), Alignment::Left));
        let header = self.row(self.name_header, |column| column.header.to_string());
        let text = align([ruler, header].into_iter().chain(rows));
        let mut labels = text.lines().map(str::trim_end);
        let width = labels.next().map_or(0, |ruler| ruler.width() - " |".len());
        (width, labels.map(str::to_owned).collect())
    }

    fn room_for_names(&self, layout: TextLayout) -> usize {
        let (width, _) = self.lay_out("", std::iter::empty());
        (layout.width + self.name_header.len()).saturating_sub(width)
    }

    /// Gives up the modules in names, and then columns, until the rest fit.
    fn make_fit(&mut self, layout: TextLayout) -> Names<'a> {
        let fair = (NAME_SHARE * layout.width as f64) as usize;
        let needed = |texts: &[&str]| {
            let widths =
                self.labels.iter().zip(texts).map(|(label, text)| 2 * label.depth + text.width());
            widths.fold(self.name_header.len(), usize::max)
        };
        let mut texts = self.whole_names();
        if needed(&texts) > self.room_for_names(layout) {
            texts = without_modules(&texts);
        }
        let needed = needed(&texts).min(fair);
        while self.room_for_names(layout) < needed
            && let Some(least) = (0..self.columns.len()).min_by_key(|&at| self.columns[at].priority)
        {
            self.columns.remove(least);
        }
        Names::new(&self.labels, texts, self.room_for_names(layout))
    }

    fn whole_names(&self) -> Vec<&'a str> {
        self.labels.iter().map(|label| &*label.name).collect()
    }

    fn write_aligned(&mut self, out: &mut dyn Write, layout: TextLayout) -> fmt::Result {
        let names = self.make_fit(layout);
        let name = |at: usize| {
            names.indent(self.labels[at].depth) + &names.short(at, self.labels[at].depth)
        };
        let widest_name = widest((0..self.labels.len()).map(name));
        let (width, header) = self.lay_out(&widest_name, std::iter::empty());

        // prettytable has rules between all rows or none, and miscounts colour codes, so both go in afterwards.
        let rule = |caption: &str| {
            let start = if caption.is_empty() { String::new() } else { format!("─ {caption} ") };
            layout.paint(Emphasis::Faint, &format!("{start:─<width$}"))
        };
        writeln!(out, "{0}\n{1}\n{0}", rule(""), header.concat())?;
        let bars = self
            .columns
            .iter()
            .find(|column| column.bars.is_some() && layout.style == Style::Colour);
        for first in (0..self.labels.len()).step_by(BATCH) {
            let batch = first..self.labels.len().min(first + BATCH);
            let rows = batch.clone().map(|at| self.row(&name(at), |column| column.cell(at)));
            for (at, mut text) in batch.zip(self.lay_out(&widest_name, rows).1.into_iter().skip(1))
            {
                let label = self.labels[at];
                if let Some(caption) = label.rule.filter(|caption| at > 0 || !caption.is_empty()) {
                    writeln!(out, "{}", rule(caption))?;
                }
                let bar =
                    bars.filter(|_| label.emphasis != Emphasis::Alert).map(|bars| bars.cell(at));
                if let Some(bar) = bar.filter(|bar| !bar.is_empty())
                    && let Some(start) = text.rfind(&bar)
                {
                    text.replace_range(
                        start..start + bar.len(),
                        &layout.paint(Emphasis::Bar, &bar),
                    );
                }
                writeln!(out, "{}", layout.paint(label.emphasis, &text))?;
            }
        }
        writeln!(out, "{}", rule(""))
    }

    fn write_markdown(&self, out: &mut dyn Write, layout: TextLayout) -> fmt::Result {
        let mut row = |name: &str, cell: &dyn Fn(&Column<'_>) -> String| {
            let cells: String =
                self.columns.iter().map(|column| format!(" {} |", cell(column))).collect();
            writeln!(out, "| {name} |{cells}")
        };
        row(self.name_header, &|column| column.header.to_string())?;
        row(":--", &|column| {
            if column.alignment == Alignment::Left { ":--" } else { "--:" }.to_owned()
        })?;
        let names = Names::new(&self.labels, self.whole_names(), layout.width);
        for (at, label) in self.labels.iter().enumerate() {
            if let Some(caption) = label.rule.filter(|caption| !caption.is_empty()) {
                row(&format!("*{caption}*"), &|_| String::new())?;
            }
            let indent = names.indent(label.depth).replace(' ', "&nbsp;");
            let name = indent
                + &layout.paint(label.emphasis, &markdown::cell(&names.short(at, label.depth)));
            row(&name, &|column| markdown::cell(&column.cell(at)))?;
        }
        writeln!(out)
    }
}

/// The first column, in a given room.
struct Names<'a> {
    texts: Vec<&'a str>,
    room: usize,
    /// The spaces for one level.
    step: usize,
    /// Whether every name fits whole at its full indentation.
    is_roomy: bool,
    shortener: Shortener<'a>,
}

impl<'a> Names<'a> {
    fn new(labels: &[&RowLabel<'_>], texts: Vec<&'a str>, room: usize) -> Self {
        let is_roomy =
            labels.iter().zip(&texts).all(|(label, text)| 2 * label.depth + text.width() <= room);
        let mut names = Self { texts, room, step: 2, is_roomy, shortener: Shortener::default() };
        if labels.iter().any(|label| label.depth > names.levels()) {
            names.step = 1;
        }
        let rooms = labels.iter().map(|label| names.room_at(label.depth));
        names.shortener = Shortener::new(names.texts.iter().copied().zip(rooms));
        names
    }

    fn levels(&self) -> usize {
        let share = if self.is_roomy { 1.0 } else { INDENT_SHARE };
        (share * self.room as f64) as usize / self.step
    }

    fn indent(&self, depth: usize) -> String {
        let width = self.step * depth.min(self.levels());
        let level = if depth > self.levels() { format!("[{}] ", depth + 1) } else { String::new() };
        format!("{:width$}{level}", "")
    }

    fn room_at(&self, depth: usize) -> usize {
        self.room.saturating_sub(self.indent(depth).len())
    }

    fn short(&self, at: usize, depth: usize) -> String {
        self.shortener.shorten(self.texts[at], self.room_at(depth))
    }
}
