//! A scaling study, with one line for each row and size.

use std::io::{self, Write};

use super::csv::{as_text, io_error};
use super::row_paths::RowPaths;
use crate::report::{Scaling, Value};

impl Scaling {
    /// Writes every row as CSV, with the columns `table`, `path`, `by`, `size`, `runs`, `time_ns`,
    /// `speed_up`, `efficiency` and `limits`. Feature `json`.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let header = "table path by size runs time_ns speed_up efficiency limits";
        writer.write_record(header.split(' '))?;
        let (paths, key) = (RowPaths::new(&self.comparison), as_text(self.key()));
        let limit = self.limit().map(|limit| limit.row.compared.id);
        for row in self.rows() {
            let table = row.section().map_or("run", <&str>::from);
            let (path, limits) =
                (as_text(&paths.of(row.compared.id)), limit == Some(row.compared.id));
            for point in row.points() {
                let time = point.time.map(|time| time.as_nanos());
                let size = Value::from(point.size).to_string();
                let figures = (size, point.runs, time, point.speed_up, point.efficiency);
                writer.serialize((table, &path, &key, figures, limits)).map_err(io_error)?;
            }
        }
        writer.flush()
    }
}
