//! A scaling study, with one line for each row and size.

use std::io::{self, Write};

use super::csv::text_cell;
use super::row_paths::RowPaths;
use crate::report::{Scaling, Value};

impl Scaling {
    /// Writes every row as CSV, with the columns `table`, `path`, `by`, `size`, `runs`, `time_ns`,
    /// `speed_up`, `efficiency` and `limits`. Feature `json`.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        writeln!(out, "table,path,by,size,runs,time_ns,speed_up,efficiency,limits")?;
        let (paths, key) = (RowPaths::new(&self.comparison), text_cell(self.key()));
        let ratio = |ratio: Option<f64>| ratio.map_or(String::new(), |ratio| format!("{ratio:?}"));
        let limit = self.limit().map(|limit| limit.row.compared.id);
        for row in self.rows() {
            let table = row.section().map_or("run", <&str>::from);
            let (path, limits) =
                (text_cell(&paths.of(row.compared.id)), limit == Some(row.compared.id));
            for point in row.points() {
                let time = point.time.map_or(String::new(), |time| time.as_nanos().to_string());
                write!(out, "{table},{path},{key},{},{},", Value::from(point.size), point.runs)?;
                writeln!(
                    out,
                    "{time},{},{},{limits}",
                    ratio(point.speed_up),
                    ratio(point.efficiency)
                )?;
            }
        }
        out.flush()
    }
}
