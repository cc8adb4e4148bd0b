//! Caliper's json-split layout, which Hatchet and Thicket read with `from_caliper`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use crate::report::Role;
use crate::report::TOTAL;
use crate::report::metadata::Metadata;
use crate::report::{Report, Value};

const COLUMNS: [&str; 11] = [
    "path",
    "mpi.rank",
    "sum#time.duration",
    "inclusive#sum#time.duration",
    "count",
    "Node order",
    "elapsed",
    "median",
    "p90",
    "p99",
    "thread imbalance",
];

/// In the order of [`COLUMNS`].
type Record = (usize, u32, f64, f64, f64, usize, f64, Known, Known, Known, Known);
type Known = Option<f64>;

/// The fields of [`Split`], which no metadata may replace.
const LAYOUT: [&str; 4] = ["data", "columns", "column_metadata", "nodes"];

#[derive(Serialize)]
struct Split<'a> {
    data: Vec<Record>,
    columns: [&'static str; COLUMNS.len()],
    column_metadata: [ColumnMetadata; COLUMNS.len()],
    nodes: Vec<Node>,
    #[serde(flatten)]
    metadata: BTreeMap<String, &'a Value>,
}

#[derive(Serialize)]
struct ColumnMetadata {
    is_value: bool,
}

#[derive(Serialize)]
struct Node {
    label: String,
    column: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
}

/// All rows are rank 0's, and hold the mean of the report's processes. Given a higher rank, Hatchet
/// would add rows of zeros for those below it.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mean = |sum: u128| sum as f64 / report.processes.max(1) as f64;
    let (mut data, mut nodes) = (Vec::new(), Vec::new());
    for tree in [&report.measurements.regions, &report.measurements.profiles] {
        let mut places = vec![0; tree.rows().len()];
        let is_callers = tree.callers_rows();
        for (at, _) in tree.walk() {
            let (row, place) = (&tree.rows()[at], nodes.len());
            places[at] = place;
            // The suffix keeps a profile apart from a region of its name.
            let label = if row.role == Role::Total {
                format!("{}.{TOTAL}", row.name)
            } else {
                row.name.to_string()
            };
            nodes.push(Node {
                label,
                column: COLUMNS[0],
                parent: row.parent.map(|parent| places[parent]),
            });
            let stats = &row.stats;
            let [self_time, total, elapsed] =
                [stats.self_time, stats.total, stats.elapsed].map(|nanos| mean(nanos) / 1e9);
            let [median, p90, p99] =
                [stats.median(), stats.p90(), stats.p99()].map(|time| Some(time?.as_secs_f64()));
            let imbalance = stats
                .total_over_threads()
                .filter(|_| !is_callers[at])
                .map(|spread| spread.imbalance());
            let count = mean(stats.count.into());
            data.push((
                place, 0, self_time, total, count, place, elapsed, median, p90, p99, imbalance,
            ));
        }
    }
    // Hatchet cannot read a file without a node.
    if nodes.is_empty() {
        nodes.push(Node {
            label: "(nothing was timed)".to_owned(),
            column: COLUMNS[0],
            parent: None,
        });
        data.push(Default::default());
    }
    let whose = Metadata::from([
        ("rank".into(), report.rank.into()),
        ("processes".into(), report.processes.into()),
        ("partial".into(), report.is_partial.into()),
    ]);
    let mut metadata = BTreeMap::new();
    for (key, value) in whose.iter().chain(&report.collected).chain(&report.metadata) {
        let mut key = key.clone();
        while LAYOUT.contains(&key.as_str()) || metadata.contains_key(&key) {
            key.insert_str(0, "metadata.");
        }
        metadata.insert(key, value);
    }
    let column_metadata = COLUMNS.map(|column| ColumnMetadata { is_value: column != COLUMNS[0] });
    serde_json::to_writer(
        &mut *out,
        &Split { data, columns: COLUMNS, column_metadata, nodes, metadata },
    )?;
    writeln!(out)
}
