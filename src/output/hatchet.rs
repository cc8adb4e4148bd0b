//! Caliper's json-split layout, which Hatchet and Thicket read with `from_caliper`.
//!
//! `nodes` is the tree of names. `data` has a list of numbers for each node, in the order of `columns`.
//! All rows are rank 0's and hold the mean of the report's processes, because Hatchet, given a higher
//! rank, would add rows of zeros for those below it.

use std::io::{self, Write};

use super::json::writer::JsonWriter;
use crate::report::figures::{FIGURES, Figure, Rule, Unit};
use crate::report::metadata::Metadata;
use crate::report::{Measurements, Report, Role, Row, Stats, TOTAL, Tree, duration};

/// The columns whose places are fixed. Any other figure with a name for Hatchet comes after them.
const FIXED_COLUMNS: &str = "path,mpi.rank,sum#time.duration,inclusive#sum#time.duration,count,\
    Node order,elapsed,median,p90,p99,thread imbalance";

/// The keys that the layout itself uses, which no metadata may replace.
const LAYOUT_KEYS: [&str; 4] = ["data", "columns", "column_metadata", "nodes"];

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut columns: Vec<_> = FIXED_COLUMNS.split(',').collect();
    for name in FIGURES.iter().filter_map(|figure| figure.hatchet_name) {
        columns.extend((!columns.contains(&name)).then_some(name));
    }
    let Measurements { regions, profiles, .. } = &report.measurements;
    // Hatchet cannot read a file without a node.
    let mut filler = Tree::default();
    if regions.rows().is_empty() && profiles.rows().is_empty() {
        filler.row(None, "(nothing was timed)", Role::Region);
    }
    let figure_in = |&column| FIGURES.iter().find(|figure| figure.hatchet_name == Some(column));
    let figures: Vec<_> = columns.iter().map(figure_in).collect();

    // The nodes are made along with their data, and wait for their place in the file.
    let (mut json, mut nodes, mut number) = (JsonWriter::default(), JsonWriter::default(), 0);
    json.open("{").key("data").open("[");
    for tree in [regions, profiles, &filler] {
        let (mut numbers, is_callers) = (vec![0; tree.rows().len()], tree.callers_rows());
        for (at, _) in tree.walk() {
            let row = &tree.rows()[at];
            (numbers[at], number) = (number, number + 1);
            write_node(&mut nodes, row, row.parent.map(|parent| numbers[parent]));
            let threads = row.stats.total_over_threads().filter(|_| !is_callers[at]);
            json.open("[");
            for (&column, figure) in columns.iter().zip(&figures) {
                match (figure, column) {
                    (Some(figure), _) => json.float(value(figure, &row.stats, report.processes)),
                    (None, "path" | "Node order") => json.integer(numbers[at]),
                    (None, "mpi.rank") => json.signed(0),
                    (None, _) => json.float(threads.map(|spread| spread.imbalance())),
                }
            }
            json.close("]");
            json.flush_to(out)?;
        }
    }
    json.close("]");
    json.key("columns").open("[");
    columns.iter().for_each(|column| json.text(column));
    json.close("]");
    json.key("column_metadata").open("[");
    for &column in &columns {
        json.open("{").key("is_value").flag(column != "path");
        json.close("}");
    }
    json.close("]");
    json.key("nodes").open("[").flush_to(out)?;
    nodes.close("]");
    nodes.metadata(&metadata(report)).close("}\n");
    nodes.flush_to(out)
}

fn write_node(json: &mut JsonWriter, row: &Row, parent: Option<u64>) {
    // The suffix keeps a profile apart from a region of its name.
    let label = if row.role == Role::Total { &format!("{}.{TOTAL}", row.name) } else { &*row.name };
    json.open("{").key("label").text(label);
    json.key("column").text("path");
    json.optional("parent", parent);
    json.close("}");
}

/// Times are in seconds, and sums are those of the mean process.
fn value(figure: &Figure, stats: &Stats, processes: u64) -> Option<f64> {
    let value = (figure.get)(stats)?;
    Some(match (figure.rule, figure.unit) {
        (Rule::Sum, Unit::Nanos) => value as f64 / processes.max(1) as f64 / 1e9,
        (Rule::Sum, _) => value as f64 / processes.max(1) as f64,
        (_, Unit::Nanos) => duration(value).as_secs_f64(),
        _ => value as f64,
    })
}

/// A key that is already taken gains a prefix.
fn metadata(report: &Report) -> Metadata {
    let mut metadata = Metadata::new();
    metadata.insert("rank".into(), report.rank.into());
    metadata.insert("processes".into(), report.processes.into());
    metadata.insert("partial".into(), report.is_partial.into());
    for (key, value) in report.collected.iter().chain(&report.metadata) {
        let mut key = key.clone();
        while LAYOUT_KEYS.contains(&key.as_str()) || metadata.contains_key(&key) {
            key.insert_str(0, "metadata.");
        }
        metadata.insert(key, value.clone());
    }
    metadata
}
