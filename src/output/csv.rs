//! One line for each row of a report, for spreadsheets and data frames.

use std::io::{self, Write};

use serde::Serialize;

use super::findings::ending;
use super::names::paths;
use crate::report::Report;
use crate::report::TOTAL;
use crate::report::{RankSpread, Role, Stats};

#[derive(Default, Serialize)]
struct Line {
    table: &'static str,
    id: usize,
    parent: Option<usize>,
    path: String,
    name: String,
    count: u64,
    total_ns: u128,
    self_ns: u128,
    mean_ns: Option<u128>,
    stddev_ns: Option<u128>,
    min_ns: Option<u128>,
    max_ns: Option<u128>,
    running: bool,
    flops: u128,
    bytes: u128,
    device_ns: Option<u128>,
    ranks: Option<u64>,
    rank_min_ns: Option<u128>,
    rank_max_ns: Option<u128>,
    slowest_rank: Option<u32>,
    partial: bool,
    ended: Option<String>,
    elapsed_ns: u128,
    workers: bool,
    median_ns: Option<u128>,
    p90_ns: Option<u128>,
    p99_ns: Option<u128>,
    turn_of_max: Option<u64>,
    threads: Option<u64>,
    thread_min_ns: Option<u128>,
    thread_max_ns: Option<u128>,
    busiest_thread: Option<u32>,
    busiest_thread_rank: Option<u32>,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if report.measurements.trees().iter().all(|tree| tree.rows().is_empty()) {
        return write_header(out);
    }
    let mut writer = csv::Writer::from_writer(out);
    let ended = ending(report).map(|how| as_text(&how));
    let mut next_id = 0;
    for (table, tree) in
        ["profiles", "global", "regions"].into_iter().zip(report.measurements.trees())
    {
        let (paths, mut ids) = (paths(tree), vec![0; tree.rows().len()]);
        for (at, _) in tree.walk() {
            let row = &tree.rows()[at];
            (ids[at], next_id) = (next_id, next_id + 1);
            let time = |figure: fn(&Stats) -> Option<std::time::Duration>| {
                figure(&row.stats).map(|time| time.as_nanos())
            };
            let ranks: Option<RankSpread> = row.stats.total_over_ranks();
            let threads = row.stats.total_over_threads();
            writer
                .serialize(Line {
                    table,
                    id: ids[at],
                    parent: row.parent.map(|parent| ids[parent]),
                    path: as_text(&paths[at]),
                    name: as_text(if row.role == Role::Total { TOTAL } else { &row.name }),
                    count: row.stats.count,
                    total_ns: row.stats.total,
                    self_ns: row.stats.self_time,
                    mean_ns: time(Stats::mean),
                    stddev_ns: time(Stats::stddev),
                    min_ns: time(Stats::min),
                    max_ns: time(Stats::max),
                    running: row.stats.running,
                    flops: row.stats.flops,
                    bytes: row.stats.bytes,
                    device_ns: time(Stats::device_time),
                    ranks: ranks.map(|spread| spread.ranks),
                    rank_min_ns: ranks.map(|spread| spread.min.as_nanos()),
                    rank_max_ns: ranks.map(|spread| spread.max.as_nanos()),
                    slowest_rank: ranks.map(|spread| spread.slowest_rank),
                    partial: report.is_partial,
                    ended: ended.clone(),
                    elapsed_ns: row.stats.elapsed,
                    workers: row.stats.has_workers,
                    median_ns: time(Stats::median),
                    p90_ns: time(Stats::p90),
                    p99_ns: time(Stats::p99),
                    turn_of_max: row.stats.turn_of_max(),
                    threads: threads.map(|spread| spread.threads),
                    thread_min_ns: threads.map(|spread| spread.min.as_nanos()),
                    thread_max_ns: threads.map(|spread| spread.max.as_nanos()),
                    busiest_thread: threads.map(|spread| spread.busiest_thread),
                    busiest_thread_rank: threads.map(|spread| spread.busiest_rank),
                })
                .map_err(io_error)?;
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

/// `csv` writes one only above a line.
fn write_header(out: &mut dyn Write) -> io::Result<()> {
    let mut text = Vec::new();
    csv::Writer::from_writer(&mut text).serialize(Line::default())?;
    out.write_all(text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default())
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
