//! Where text goes: its style and its width.

use std::fmt::{self, Write};

use super::markdown;
use crate::sys::console::StandardStream;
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
}

impl TextLayout {
    pub const PLAIN: Self = Self { style: Style::Plain, width: DEFAULT_WIDTH };
    pub const MARKDOWN: Self = Self { style: Style::Markdown, width: DEFAULT_WIDTH };

    pub fn of(stream: StandardStream) -> Self {
        let style = if stream.has_colour() { Style::Colour } else { Style::Plain };
        Self { style, width: DEFAULT_WIDTH }.with_width(stream.columns())
    }

    pub fn with_width(self, columns: Option<usize>) -> Self {
        Self { width: columns.map_or(self.width, |columns| columns.clamp(40, 1000)), ..self }
    }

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

    /// Begins a table, or a group of paragraphs.
    pub fn gap(self, out: &mut dyn Write) -> fmt::Result {
        out.write_str(if self.style == Style::Markdown { "" } else { "\n" })
    }

    /// A line that stands alone, of text that is already free of control characters.
    pub fn paragraph(self, out: &mut dyn Write, emphasis: Emphasis, text: &str) -> fmt::Result {
        if self.style == Style::Markdown {
            return write!(out, "{}\n\n", self.paint(emphasis, &markdown::prose(text)));
        }
        let room = self.width - 1;
        let lines = wrap(text.split(' ').map(|word| fit(word, room)), " ", room);
        lines.iter().try_for_each(|line| writeln!(out, " {}", self.paint(emphasis, line)))
    }
}

/// Text that is written piece by piece when it is displayed, and so is never held whole.
pub struct Streamed<F: Fn(&mut dyn Write) -> fmt::Result>(pub F);

impl<F: Fn(&mut dyn Write) -> fmt::Result> fmt::Display for Streamed<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}
