//! A scaling study, as tables.

use std::{fmt, io};

use super::row_paths::RowPaths;
use super::table::grid::{Bar, Column, Grid, RowLabel};
use super::table::layout::{Emphasis, TextLayout, TextWriter, print};
use super::table::units;
use crate::report::comparison::RowId;
use crate::report::{Scaling, ScalingPoint, ScalingRow, Section, Value};
use crate::sys::text::fit;

impl Scaling {
    /// The tables in GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        TextLayout::MARKDOWN.display(|out| self.write(out)).to_string()
    }

    /// Prints the tables to standard output, in colour if that is a terminal.
    pub fn print(&self) -> io::Result<()> {
        print(&|out| self.write(out))
    }

    fn write(&self, out: &mut TextWriter<'_>) -> fmt::Result {
        let Some(whole) = self.whole() else {
            return out.paragraph(Emphasis::None, "Nothing was timed.");
        };
        let paths = RowPaths::new(&self.comparison);
        self.with_summary(whole, &paths, |mut grid| {
            grid.notes.splice(..0, self.conclusion(&paths));
            grid.write(out)
        })?;
        let tables = self.with_grids(&paths, |grid| out.gap().and_then(|()| grid.write(out)));
        tables.into_iter().collect()
    }

    /// Lends out the table of the rows' times, and that of their gains.
    pub(super) fn with_grids<T>(
        &self,
        paths: &RowPaths<'_>,
        mut take: impl FnMut(Grid<'_>) -> T,
    ) -> [T; 2] {
        let limit = self.limit().map(|limit| limit.row.compared.id);
        let is_limit = |row: &ScalingRow<'_>| Some(row.compared.id) == limit;
        let rows = &self.rows().filter(|row| row.is_shown() || is_limit(row)).collect::<Vec<_>>();
        let lines = rows.iter().map(|row| {
            let emphasis = if is_limit(row) { Emphasis::Alert } else { Emphasis::None };
            let (name, depth) = match row.section() {
                Some(Section::Regions) => (row.name().into(), row.compared.depth),
                _ => (paths.of(row.compared.id).into(), 0),
            };
            RowLabel { name, depth, emphasis, ..RowLabel::default() }
        });
        let lines: Vec<_> = lines.collect();
        let gain: fn(ScalingPoint) -> Option<String> =
            |point| Some(format!("{:.2}× {:>3.0}%", point.speed_up?, 100.0 * point.efficiency?));
        let tables = [("Time", 0, time as fn(_) -> _), ("Speed-up and efficiency", 1, gain)];
        tables.map(|(title, first, cell)| {
            let mark = Column::new("", 9, rows, |row| is_limit(row).then(|| "◀".to_owned()));
            let sizes = self.sizes().iter().enumerate().skip(first).map(|(at, &size)| {
                // Where they do not all fit, the ends stay longest.
                let priority = if at == first || at + 1 == self.sizes().len() { 2 } else { 1 };
                Column::new(number(size), priority, rows, move |row| cell(row.point(at)))
            });
            take(Grid {
                title: format!("{title}, by {}", fit(self.key(), 30)),
                name_header: "timer",
                labels: lines.clone(),
                columns: [mark].into_iter().chain(sizes).collect(),
                notes: Vec::new(),
            })
        })
    }

    /// Lends out the table of the row that stands for the run.
    pub(super) fn with_summary<T>(
        &self,
        whole: ScalingRow<'_>,
        paths: &RowPaths<'_>,
        take: impl FnOnce(Grid<'_>) -> T,
    ) -> T {
        let points = &whole.points().collect::<Vec<_>>();
        let columns = vec![
            Column::new("runs", 2, points, |point| Some(point.runs.to_string())),
            Column::new("time", 5, points, |point| time(*point)),
            Column::new("speed-up", 3, points, |point| Some(format!("{:.2}×", point.speed_up?))),
            Column::new("efficiency", 4, points, |point| point.efficiency.map(units::percent)),
            Column::of_bars(1, points, |point| point.efficiency.map(Bar::Full)),
        ];
        let line = |point: &ScalingPoint| RowLabel {
            name: number(point.size).into(),
            ..RowLabel::default()
        };
        let lines: Vec<_> = points.iter().map(line).collect();
        take(Grid {
            title: format!("{}: {}", self.title(), paths.of(whole.compared.id)),
            name_header: "size",
            labels: lines.clone(),
            columns,
            notes: self.notes(),
        })
    }

    pub(super) fn title(&self) -> String {
        let kind = if self.is_weak { "Weak" } else { "Strong" };
        format!("{kind} scaling by {}", fit(self.key(), 30))
    }

    /// What limits scaling, in sentences.
    pub(super) fn conclusion(&self, paths: &RowPaths<'_>) -> Option<String> {
        let limit = self.limit()?;
        let size = format!("{} = {}", fit(self.key(), 30), number(*self.sizes().last()?));
        let [lost, imbalance] =
            [limit.lost, limit.imbalance].map(|time| units::time(time.as_nanos()));
        if limit.row.compared.id == RowId::Wall {
            return Some(format!(
                "◀ Time outside every timer limits scaling: at {size} it is {lost} above the ideal."
            ));
        }
        let name = |row: ScalingRow<'_>| paths.of(row.compared.id);
        let cause = if limit.is_imbalance() {
            format!("Imbalance explains it: an even spread would save {imbalance}.")
        } else {
            "Imbalance does not explain it.".to_owned()
        };
        let waiting =
            limit.waiting.map(|row| format!(" The others seem to wait in {}.", name(row)));
        Some(format!(
            "◀ {} limits scaling: at {size} its self time is {lost} above the ideal. {cause}{}",
            name(limit.row),
            waiting.unwrap_or_default()
        ))
    }

    /// What else a reader must know.
    fn notes(&self) -> Vec<String> {
        let lacking =
            self.sizes().iter().zip(&self.comparison.lacks_ranks).filter(|(_, lacks)| **lacks);
        let note = |(&size, _)| {
            format!("At {}, not all ranks are here: the slowest may be missing.", number(size))
        };
        let mut notes: Vec<_> = lacking.map(note).collect();
        if !self.comparison.knows_threads {
            notes.push(
                "A report does not know its busiest threads, so it gives their mean.".to_owned(),
            );
        }
        if !self.rows().all(|row| row.is_shown()) {
            notes.push("Small rows are left out. To see all: --min-share 0.".to_owned());
        }
        notes
    }
}

fn time(point: ScalingPoint) -> Option<String> {
    Some(units::time(point.time?.as_nanos()))
}

pub(super) fn number(size: f64) -> String {
    Value::from(size).to_string()
}

impl fmt::Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(&mut TextWriter { text: f, layout: TextLayout::PLAIN })
    }
}
