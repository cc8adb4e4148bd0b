//! A report in the formats that other programs read. Each is a function of the report alone.

#[cfg(feature = "json")]
mod csv;
mod diff;
pub(crate) mod findings;
#[cfg(feature = "flamegraph")]
mod flamegraph;
#[cfg(feature = "json")]
mod hatchet;
#[cfg(feature = "html")]
mod html;
#[cfg(feature = "json")]
mod json;
pub(crate) mod names;
mod quda;
mod row_paths;
mod scaling;
#[cfg(feature = "json")]
mod scaling_csv;
pub(crate) mod table;

use std::io::{self, Write};
use std::path::Path;

#[cfg(feature = "json")]
pub use json::ReadError;

use crate::output::table::layout::TextLayout;
use crate::report::Report;

/// A format that a [`Report`] can be written in. Its name in lower case, which `Display` and
/// `FromStr` use, is also an option of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Format {
    /// The tables, as plain text.
    Table,
    /// The tables, in GitHub's Markdown.
    Markdown,
    /// The saved report, which [`Report::load`] reads back. Feature `json`.
    #[cfg(feature = "json")]
    Json,
    /// One line for each row, with times in nanoseconds. Feature `json`.
    #[cfg(feature = "json")]
    Csv,
    /// Caliper's json-split, for Hatchet and Thicket. Feature `json`.
    #[cfg(feature = "json")]
    Hatchet,
    /// An interactive SVG. Feature `flamegraph`.
    #[cfg(feature = "flamegraph")]
    Flamegraph,
    /// One page for a browser, which fetches nothing. Feature `html`.
    #[cfg(feature = "html")]
    Html,
    /// QUDA's log lines, with self times.
    Quda,
}

impl Report {
    /// Writes the report to `out`, which should be buffered.
    pub fn write_to(&self, format: Format, mut out: impl Write) -> io::Result<()> {
        self.write_dyn(format, &mut out)
    }

    /// Writes the report to a file, which is replaced atomically.
    pub fn export(&self, format: Format, path: impl AsRef<Path>) -> io::Result<()> {
        crate::sys::file::replace(path.as_ref(), |out| self.write_dyn(format, out))
    }

    fn write_dyn(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => write!(out, "{self}"),
            Format::Markdown => write!(out, "{}", self.tables().on(TextLayout::MARKDOWN)),
            #[cfg(feature = "json")]
            Format::Json => json::write(self, out),
            #[cfg(feature = "json")]
            Format::Csv => csv::write(self, out),
            #[cfg(feature = "json")]
            Format::Hatchet => hatchet::write(self, out),
            #[cfg(feature = "flamegraph")]
            Format::Flamegraph => flamegraph::write(self, out),
            #[cfg(feature = "html")]
            Format::Html => out.write_all(html::report(self).as_bytes()),
            Format::Quda => quda::write(self, out),
        }?;
        out.flush()
    }
}
