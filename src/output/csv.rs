//! One line for each row of a report, for spreadsheets and data frames.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::findings::ending;
use super::names::paths;
use crate::report::figures::{FIGURES, Figure, Getter, Unit, nanos};
use crate::report::{Report, ReportRow, Section};

/// The columns whose places scripts may count on. Any other figure gets a column after them.
const FIXED_COLUMNS: &str = "table id parent path name count total_ns self_ns mean_ns stddev_ns \
    min_ns max_ns running flops bytes device_ns ranks rank_min_ns rank_max_ns slowest_rank partial \
    ended elapsed_ns workers median_ns p90_ns p99_ns turn_of_max threads thread_min_ns \
    thread_max_ns busiest_thread busiest_thread_rank";

/// How to get the number in a column, and its unit. `None` for those that say which row it is.
fn number_in(column: &str) -> Option<(Getter, Unit)> {
    // The saved report lacks these, or has another meaning for their names.
    let get: Getter = match column {
        "device_ns" => |stats| nanos(stats.device_time()),
        "ranks" => |stats| Some(stats.total_over_ranks()?.ranks.into()),
        "rank_min_ns" => |stats| Some(stats.total_over_ranks()?.min.as_nanos()),
        "rank_max_ns" => |stats| Some(stats.total_over_ranks()?.max.as_nanos()),
        "slowest_rank" => |stats| Some(stats.total_over_ranks()?.slowest_rank.into()),
        "threads" => |stats| Some(stats.total_over_threads()?.threads.into()),
        "thread_min_ns" => |stats| Some(stats.total_over_threads()?.min.as_nanos()),
        "thread_max_ns" => |stats| Some(stats.total_over_threads()?.max.as_nanos()),
        "busiest_thread" => |stats| Some(stats.total_over_threads()?.busiest_thread.into()),
        "busiest_thread_rank" => |stats| Some(stats.total_over_threads()?.busiest_rank.into()),
        _ => return Figure::named(column).map(|figure| (figure.get, figure.unit)),
    };
    Some((get, Unit::Number))
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut columns: Vec<_> = FIXED_COLUMNS.split(' ').collect();
    for figure in FIGURES {
        columns
            .extend((figure.is_in_csv && !columns.contains(&figure.name)).then_some(figure.name));
    }
    let numbers: Vec<_> = columns.iter().map(|column| number_in(column)).collect();
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(&columns).map_err(io_error)?;

    let ended = as_text(&ending(report).unwrap_or_default());
    let (mut next_id, mut cell) = (0, String::new());
    for (section, tree) in Section::ALL.into_iter().zip(report.measurements.trees()) {
        let (paths, mut ids) = (paths(tree), vec![0; tree.rows().len()]);
        for (at, _) in tree.walk() {
            let row = &tree.rows()[at];
            (ids[at], next_id) = (next_id, next_id + 1);
            for (&column, number) in columns.iter().zip(&numbers) {
                cell.clear();
                // Writing to a string cannot fail.
                _ = match (number.map(|(get, unit)| (get(&row.stats), unit)), column) {
                    (Some((Some(value), Unit::Flag)), _) => write!(cell, "{}", value > 0),
                    (Some((Some(value), _)), _) => {
                        cell.write_str(itoa::Buffer::new().format(value))
                    }
                    (None, "table") => cell.write_str(section.into()),
                    (None, "id") => write!(cell, "{}", ids[at]),
                    (None, "parent") => row.parent.map_or(Ok(()), |at| write!(cell, "{}", ids[at])),
                    (None, "path") => cell.write_str(&as_text(&paths[at])),
                    (None, "name") => {
                        cell.write_str(&as_text(ReportRow::new(section, tree, at).name()))
                    }
                    (None, "partial") => write!(cell, "{}", report.is_partial),
                    (None, "ended") => cell.write_str(&ended),
                    _ => Ok(()),
                };
                writer.write_field(&cell).map_err(io_error)?;
            }
            writer.write_record(None::<&[u8]>).map_err(io_error)?;
        }
    }
    writer.flush()
}

/// `csv`'s own conversion hides the kind, by which callers know a closed pipe.
pub fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// Puts an apostrophe wherever a spreadsheet could see a cell begin with a formula: at the start,
/// and after what it may take for a separator in its locale.
pub fn as_text(name: &str) -> String {
    let is_formula = |cell: &str| {
        cell.trim_start_matches(|lead: char| lead.is_whitespace() || lead == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let cells = name.split_inclusive([';', '\t', '\r', '\n']);
    cells.flat_map(|cell| [if is_formula(cell) { "'" } else { "" }, cell]).collect()
}
