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
    ///
    /// Text that GitHub could turn into markup, a link, a mention, a reference or an emoji is put
    /// in a code span.
    Markdown,
    /// The saved report, which [`Report::load`] reads back. Feature `json`.
    #[cfg(feature = "json")]
    Json,
    /// One line for each row, with times in nanoseconds. Feature `json`.
    ///
    /// The columns are `table`, `id`, `parent`, `path`, `name`, `count`, `total_ns`, `self_ns`,
    /// `mean_ns`, `stddev_ns`, `min_ns`, `max_ns`, `running`, `flops`, `bytes`, `device_ns`,
    /// `ranks`, `rank_min_ns`, `rank_max_ns`, `slowest_rank`, `partial`, `ended`, `elapsed_ns`,
    /// `workers`, `median_ns`, `p90_ns`, `p99_ns`, `turn_of_max`, `threads`, `thread_min_ns`,
    /// `thread_max_ns`, `busiest_thread`, `busiest_thread_rank`, `waiting_ns`, `wall_ns`,
    /// `self_wall_ns`, `work_ns`, `idle_ns`, `team` and `overlaps`.
    ///
    /// The figures over ranks and threads are of the total, so in and above a row with `workers`,
    /// the busiest thread may be a caller that waits. A name that a spreadsheet could take for a
    /// formula gains an apostrophe.
    #[cfg(feature = "json")]
    Csv,
    /// Caliper's json-split, for Hatchet and Thicket. Feature `json`.
    ///
    /// `thread imbalance` is the busiest thread's total over the mean. What is not known is `null`,
    /// as is the imbalance of a row in or below which workers entered. The metadata has `rank`,
    /// `processes`, `partial` and what was collected, such as `ended`. A key of yours that is
    /// already taken gains a prefix: `rank` becomes `metadata.rank`.
    #[cfg(feature = "json")]
    Hatchet,
    /// An interactive SVG. Feature `flamegraph`.
    ///
    /// Its heading says how the run ended. Threads add up, so the part of a region beside its
    /// workers' rows is their caller's wait.
    #[cfg(feature = "flamegraph")]
    Flamegraph,
    /// One page for a browser, which fetches nothing. Feature `html`.
    ///
    /// Its tree has every region, whatever `depth` and `min_share` say. It opens as the tables fold
    /// it, and a click on `(N more)` brings the next 100 rows. A search finds names in any letter
    /// case, or a path such as `solve > dot`. Only folding and search need script, and both work
    /// with the keyboard. A print has the rows that are open. Ranks are drawn only if their waiting
    /// was measured.
    ///
    /// | Limit | Beyond it |
    /// |---|---|
    /// | 8 MB of regions | Rows with under 0.01% of the time lose their lesser columns, and then parts of their names |
    /// | 2,000 lines of a table at a time, 100 profiles, 8 loops | The page says that there are more |
    /// | 64 ranks | A bar is a range of ranks, with its mean and its slowest rank |
    /// | 36 distributions, of timers with 5 calls or more | Those with the most self time are drawn |
    ///
    /// It is tested in Chromium and Firefox; its print, its dark mode and that it fetches nothing,
    /// in Chromium only.
    #[cfg(feature = "html")]
    Html,
    /// QUDA's log lines, with self times.
    ///
    /// It has QUDA's labels (`download`, `upload`, `file i/o`), and the global table is named
    /// `QUDA`. A merged report is written as its mean process. As in QUDA, a kind with no finished
    /// call has no line, so its time counts as missing. A partial report ends in a line that starts
    /// with `WARNING:`.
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
            Format::Json => json::write(self, false, out),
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
