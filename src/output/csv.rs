//! One line for each row of a report, for spreadsheets and data frames.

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

/// The first so many say which row it is.
const NAMING_COLUMNS: usize = 5;

/// How to get the number in a column, and its unit. `None` unless it is a figure of the row.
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
        if figure.is_in_csv && !columns.contains(&figure.name) {
            columns.push(figure.name);
        }
    }
    writeln!(out, "{}", columns.join(","))?;
    let numbers: Vec<_> = columns.iter().map(|column| number_in(column)).collect();

    let (ended, mut next_id) = (text_cell(&ending(report).unwrap_or_default()), 0);
    for (section, tree) in Section::ALL.into_iter().zip(report.measurements.trees()) {
        let (paths, mut ids) = (paths(tree), vec![0; tree.rows().len()]);
        for (at, _) in tree.walk() {
            let (row, name) = (&tree.rows()[at], ReportRow::new(section, tree, at).name());
            (ids[at], next_id) = (next_id, next_id + 1);
            let parent = row.parent.map_or(String::new(), |parent| ids[parent].to_string());
            let (path, name) = (text_cell(&paths[at]), text_cell(name));
            write!(out, "{section},{},{parent},{path},{name}", ids[at])?;
            for (&column, number) in columns.iter().zip(&numbers).skip(NAMING_COLUMNS) {
                match (number.and_then(|(get, unit)| Some((get(&row.stats)?, unit))), column) {
                    (Some((value, Unit::Flag)), _) => write!(out, ",{}", value > 0),
                    (Some((value, _)), _) => write!(out, ",{value}"),
                    (None, "partial") => write!(out, ",{}", report.is_partial),
                    (None, "ended") => write!(out, ",{ended}"),
                    (None, _) => write!(out, ","),
                }?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

/// Users' text as a cell, in quotes if it needs them. It gains an apostrophe wherever a spreadsheet
/// could see a formula begin: at the start, and after what it may take for a separator in its locale.
pub fn text_cell(name: &str) -> String {
    let is_formula = |cell: &str| {
        cell.trim_start_matches(|lead: char| lead.is_whitespace() || lead == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let mut text = String::new();
    for cell in name.split_inclusive([';', '\t', '\r', '\n']) {
        text.extend([if is_formula(cell) { "'" } else { "" }, cell]);
    }
    let needs_quotes = text.contains([',', '"', '\r', '\n']);
    if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
