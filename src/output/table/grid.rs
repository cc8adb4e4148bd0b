//! The one table builder: it lays out cells for a terminal, a log or Markdown.

use prettytable::format::{Alignment, FormatBuilder};
use prettytable::{Cell, Row, Table};
use unicode_width::UnicodeWidthStr;

use crate::sys::text::{escape_markdown, fit, wrap};

pub const WIDTH: usize = 120;
const GAP: usize = 2;
/// Long names are shortened to this before any column is given up.
const NAME_WIDTH: usize = 28;
/// Deeper rows give their level as a number.
const MAX_INDENT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Colour,
    Markdown,
}

impl Style {
    pub fn for_console(colour: bool) -> Self {
        if colour { Self::Colour } else { Self::Plain }
    }

    pub fn paint(self, emphasis: Emphasis, text: &str) -> String {
        match (self, emphasis) {
            (Self::Plain, _)
            | (_, Emphasis::None)
            | (Self::Markdown, Emphasis::Faint | Emphasis::Bar) => text.to_owned(),
            (Self::Markdown, _) => format!("**{text}**"),
            (Self::Colour, Emphasis::Strong) => format!("\x1b[1m{text}\x1b[22m"),
            (Self::Colour, Emphasis::Faint) => format!("\x1b[2m{text}\x1b[22m"),
            (Self::Colour, Emphasis::Alert) => format!("\x1b[1;33m{text}\x1b[0m"),
            (Self::Colour, Emphasis::Bar) => format!("\x1b[36m{text}\x1b[39m"),
        }
    }

    /// A line that stands alone, of text that is already free of control characters.
    pub fn paragraph(self, emphasis: Emphasis, text: &str, width: usize) -> String {
        if self == Self::Markdown {
            // A leading entity keeps the text from being read as a list or a rule.
            let guard =
                if text.starts_with(|first: char| !first.is_alphabetic()) { "&#8203;" } else { "" };
            return self.paint(emphasis, &format!("{guard}{}", escape_markdown(text.trim())))
                + "\n\n";
        }
        let lines = wrap(text.split(' ').map(str::to_owned), " ", width - 1);
        lines.iter().map(|line| format!(" {}\n", self.paint(emphasis, line))).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Emphasis {
    #[default]
    None,
    Strong,
    Faint,
    Alert,
    Bar,
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub name: String,
    pub depth: usize,
    pub emphasis: Emphasis,
    /// Draws a rule above the line, with this caption in it.
    pub rule: Option<&'static str>,
}

#[derive(Debug)]
pub struct Column {
    header: &'static str,
    cells: Vec<String>,
    /// When the table is too wide, the columns with the least go first.
    worth: u8,
    is_bar: bool,
    alignment: Alignment,
}

impl Column {
    pub fn new(header: &'static str, worth: u8, cells: impl Iterator<Item = String>) -> Self {
        Self { header, cells: cells.collect(), worth, is_bar: false, alignment: Alignment::RIGHT }
    }

    pub fn left_aligned(self) -> Self {
        Self { alignment: Alignment::LEFT, ..self }
    }

    pub fn of_bars(self) -> Self {
        Self { is_bar: true, ..self.left_aligned() }
    }

    fn width(&self) -> usize {
        self.cells.iter().map(|cell| cell.width()).fold(self.header.width(), usize::max)
    }
}

#[derive(Debug)]
pub struct Grid {
    pub title: String,
    pub name_header: &'static str,
    pub lines: Vec<Line>,
    pub columns: Vec<Column>,
    pub notes: Vec<String>,
}

impl Grid {
    /// Columns with nothing in them are left out.
    pub fn render(mut self, style: Style, width: usize) -> String {
        self.columns.retain(|column| column.cells.iter().any(|cell| !cell.is_empty()));
        let mut text = style.paragraph(Emphasis::Strong, &self.title, width);
        text +=
            &if style == Style::Markdown { self.markdown() } else { self.aligned(style, width) };
        text.extend(self.notes.iter().map(|note| style.paragraph(Emphasis::None, note, width)));
        text
    }

    /// Gives up columns until the rest fit, and returns the width that is left for names.
    fn make_fit(&mut self, width: usize) -> usize {
        let longest = self.lines.iter().map(|line| line.indented(WIDTH).width()).max().unwrap_or(0);
        let mut left = width as isize
            - 2
            - self.columns.iter().map(|column| (GAP + column.width()) as isize).sum::<isize>();
        while left < longest.min(NAME_WIDTH) as isize {
            let Some(least) = (0..self.columns.len()).min_by_key(|&at| self.columns[at].worth)
            else {
                break;
            };
            left += (GAP + self.columns.remove(least).width()) as isize;
        }
        left.max(0) as usize
    }

    fn aligned(&mut self, style: Style, width: usize) -> String {
        let name_width = self.make_fit(width);
        let row = |name: &str, cell: &dyn Fn(&Column) -> String| {
            let cells =
                self.columns.iter().map(|column| Cell::new_align(&cell(column), column.alignment));
            Row::new([Cell::new(name)].into_iter().chain(cells).collect())
        };
        let mut table = Table::new();
        table.set_format(FormatBuilder::new().padding(GAP / 2, GAP / 2).build());
        table.add_row(row(self.name_header, &|column| column.header.to_owned()));
        for (at, line) in self.lines.iter().enumerate() {
            table.add_row(row(&line.indented(name_width), &|column| column.cells[at].clone()));
        }

        // prettytable has rules between all rows or none, and miscounts colour codes, so both go in afterwards.
        let laid_out = table.to_string();
        let mut rows = laid_out.lines().map(str::trim_end);
        let header = rows.next().unwrap_or_default();
        let names = self.lines.iter().map(|line| line.indented(name_width).width());
        let width = names.fold(self.name_header.len(), usize::max)
            + GAP
            + self.columns.iter().map(|column| GAP + column.width()).sum::<usize>();
        let rule = |caption: &str| {
            let start = if caption.is_empty() { String::new() } else { format!("─ {caption} ") };
            style.paint(Emphasis::Faint, &format!("{start:─<width$}")) + "\n"
        };
        let mut text = format!("{}{header}\n{}", rule(""), rule(""));
        for (at, (line, row)) in self.lines.iter().zip(rows).enumerate() {
            text.extend(line.rule.filter(|caption| at > 0 || !caption.is_empty()).map(rule));
            let bar =
                self.columns.iter().find(|column| column.is_bar).map_or("", |bars| &bars.cells[at]);
            let row = match row
                .rsplit_once(bar)
                .filter(|_| !bar.is_empty() && line.emphasis != Emphasis::Alert)
            {
                Some((before, after)) => {
                    format!("{before}{}{after}", style.paint(Emphasis::Bar, bar))
                }
                None => row.to_owned(),
            };
            text.extend([&style.paint(line.emphasis, &row), "\n"]);
        }
        text + &rule("")
    }

    fn markdown(&self) -> String {
        let row = |name: &str, cell: &dyn Fn(&Column) -> String| {
            let cells: String =
                self.columns.iter().map(|column| format!(" {} |", cell(column))).collect();
            format!("| {name} |{cells}\n")
        };
        let mut text = row(self.name_header, &|column| column.header.to_owned());
        text += &row(":--", &|column| {
            if column.alignment == Alignment::LEFT { ":--" } else { "--:" }.to_owned()
        });
        for (at, line) in self.lines.iter().enumerate() {
            if let Some(caption) = line.rule.filter(|caption| !caption.is_empty()) {
                text += &row(&format!("*{caption}*"), &|_| String::new());
            }
            let indented = line.indented(WIDTH);
            let name = indented.trim_start();
            let indent = "&nbsp;".repeat(indented.len() - name.len());
            let name = indent + &Style::Markdown.paint(line.emphasis, &escape_markdown(name));
            text += &row(&name, &|column| escape_markdown(column.cells[at].trim()));
        }
        text + "\n"
    }
}

impl Line {
    fn indented(&self, columns: usize) -> String {
        let mut start = "  ".repeat(self.depth.min(MAX_INDENT));
        if self.depth > MAX_INDENT {
            start += &format!("[{}] ", self.depth + 1);
        }
        let name = fit(&self.name, columns.saturating_sub(start.len()));
        start + &name
    }
}
