//! How text is laid out (plain, coloured or Markdown, and how wide), and the writer that does it.

use std::fmt::{self, Write};

use super::markdown;
use crate::sys::console::{self, StandardStream};
use crate::sys::text::{fit, wrap};

const DEFAULT_WIDTH: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Colour,
    Markdown,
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

#[derive(Clone, Copy, Debug)]
pub struct TextLayout {
    pub style: Style,
    pub width: usize,
    /// Whether a table has only one rule, with its title in it.
    pub is_compact: bool,
}

impl TextLayout {
    pub const PLAIN: Self = Self { style: Style::Plain, width: DEFAULT_WIDTH, is_compact: false };
    pub const MARKDOWN: Self = Self { style: Style::Markdown, ..Self::PLAIN };

    /// What suits the terminal or the log behind `stream`.
    pub fn of(stream: StandardStream) -> Self {
        let style = if stream.has_colour() { Style::Colour } else { Style::Plain };
        Self { style, ..Self::PLAIN }.with_width(stream.columns())
    }

    pub fn with_width(self, columns: Option<usize>) -> Self {
        Self { width: columns.map_or(self.width, |columns| columns.clamp(40, 1000)), ..self }
    }

    /// `text` with the escape codes or the Markdown that give it `emphasis`.
    pub fn paint(self, emphasis: Emphasis, text: &str) -> String {
        match (self.style, emphasis) {
            (Style::Plain, _)
            | (_, Emphasis::None)
            | (Style::Markdown, Emphasis::Faint | Emphasis::Bar) => text.to_owned(),
            (Style::Markdown, _) => format!("**{text}**"),
            (Style::Colour, Emphasis::Strong) => format!("\x1b[1m{text}\x1b[22m"),
            (Style::Colour, Emphasis::Faint) => format!("\x1b[2m{text}\x1b[22m"),
            (Style::Colour, Emphasis::Alert) => format!("\x1b[1;33m{text}\x1b[0m"),
            (Style::Colour, Emphasis::Bar) => format!("\x1b[36m{text}\x1b[39m"),
        }
    }

    /// Text that `write` makes piece by piece whenever it is displayed, so it is never held whole.
    pub fn display(self, write: impl Fn(&mut TextWriter<'_>) -> fmt::Result) -> impl fmt::Display {
        struct Text<F>(TextLayout, F);
        impl<F: Fn(&mut TextWriter<'_>) -> fmt::Result> fmt::Display for Text<F> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.1(&mut TextWriter { text: f, layout: self.0 })
            }
        }
        Text(self, write)
    }
}

/// A destination for text, and the layout that the text takes there.
pub struct TextWriter<'a> {
    pub text: &'a mut dyn Write,
    pub layout: TextLayout,
}

impl TextWriter<'_> {
    /// Writes the blank line before a table or a group of paragraphs. Markdown has one already.
    pub fn gap(&mut self) -> fmt::Result {
        self.text.write_str(if self.layout.style == Style::Markdown { "" } else { "\n" })
    }

    /// Writes `text`, wrapped to the width. It must be free of control characters already.
    pub fn paragraph(&mut self, emphasis: Emphasis, text: &str) -> fmt::Result {
        self.paragraph_after("", emphasis, text)
    }

    /// The same after a `marker`, by whose width the further lines are indented.
    fn paragraph_after(&mut self, marker: &str, emphasis: Emphasis, text: &str) -> fmt::Result {
        let layout = self.layout;
        if layout.style == Style::Markdown {
            return write!(
                self.text,
                "{marker}{}\n\n",
                layout.paint(emphasis, &markdown::prose(text))
            );
        }
        let (indent, room) = (marker.len(), layout.width - 1 - marker.len());
        for (at, line) in
            wrap(text.split(' ').map(|word| fit(word, room)), " ", room).iter().enumerate()
        {
            let marker = if at == 0 { marker } else { "" };
            writeln!(self.text, " {marker:indent$}{}", layout.paint(emphasis, line))?;
        }
        Ok(())
    }

    /// Writes a gap and then a numbered list, or nothing if it is empty.
    pub fn numbered(&mut self, items: &[&str]) -> fmt::Result {
        if !items.is_empty() {
            self.gap()?;
        }
        let mut items = items.iter().zip(1..);
        items.try_for_each(|(text, at)| {
            self.paragraph_after(&format!("{at}. "), Emphasis::None, text)
        })
    }

    /// Writes a gap and then `paragraphs`, or nothing if there are none.
    pub fn section(&mut self, paragraphs: &[(Emphasis, String)]) -> fmt::Result {
        if !paragraphs.is_empty() {
            self.gap()?;
        }
        paragraphs.iter().try_for_each(|(emphasis, text)| self.paragraph(*emphasis, text))
    }

    /// Writes a paragraph without emphasis for each of `notes`.
    pub fn notes(&mut self, notes: &[String]) -> fmt::Result {
        notes.iter().try_for_each(|note| self.paragraph(Emphasis::None, note))
    }
}

/// Prints what `write` makes to standard output, in colour if that is a terminal.
pub fn print(write: &dyn Fn(&mut TextWriter<'_>) -> fmt::Result) -> std::io::Result<()> {
    console::print(&TextLayout::of(StandardStream::Output).display(write))
}
