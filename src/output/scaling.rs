//! A scaling study, as tables.

use std::{fmt, io};

use super::labels::Labels;
use super::table::grid::{Bar, Column, Grid, Line};
use super::table::page::{Emphasis, Page, Streamed};
use super::table::units;
use crate::report::lineup::Subject;
use crate::report::{Scaling, ScalingPoint, ScalingRow, Section, Value};
use crate::sys::console::StandardStream;
use crate::sys::text::fit;

impl Scaling {
    /// The tables in GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        Streamed(|out| self.write(out, Page::MARKDOWN)).to_string()
    }

    /// Prints the tables to standard output, in colour if that is a terminal.
    pub fn print(&self) -> io::Result<()> {
        StandardStream::Output
            .print(Streamed(|out| self.write(out, Page::of(StandardStream::Output))))
    }

    fn write(&self, out: &mut dyn fmt::Write, page: Page) -> fmt::Result {
        let Some(whole) = self.whole() else {
            return page.paragraph(out, Emphasis::None, "Nothing was timed.");
        };
        let labels = Labels::new(&self.lineup);
        self.with_summary(whole, &labels, |mut grid| {
            grid.notes.splice(..0, self.conclusion(&labels));
            grid.write(out, page)
        })?;
        let tables =
            self.with_grids(&labels, |grid| page.gap(out).and_then(|()| grid.write(out, page)));
        tables.into_iter().collect()
    }

    /// Lends out the table of the rows' times, and that of their gains.
    pub(super) fn with_grids<T>(
        &self,
        labels: &Labels<'_>,
        mut take: impl FnMut(Grid<'_>) -> T,
    ) -> [T; 2] {
        let limit = self.limit().map(|limit| limit.row.line.subject);
        let is_limit = |row: &ScalingRow<'_>| Some(row.line.subject) == limit;
        let rows = &self.rows().filter(|row| row.is_shown() || is_limit(row)).collect::<Vec<_>>();
        let lines = rows.iter().map(|row| {
            let emphasis = if is_limit(row) { Emphasis::Alert } else { Emphasis::None };
            let (name, depth) = match row.section() {
                Some(Section::Regions) => (row.name().into(), row.line.depth),
                _ => (labels.of(row.line.subject).into(), 0),
            };
            Line { name, depth, emphasis, ..Line::default() }
        });
        let lines: Vec<_> = lines.collect();
        let gain: fn(ScalingPoint) -> Option<String> =
            |point| Some(format!("{:.2}× {:>3.0}%", point.speed_up?, 100.0 * point.efficiency?));
        let tables = [("Time", 0, time as fn(_) -> _), ("Speed-up and efficiency", 1, gain)];
        tables.map(|(title, first, cell)| {
            let mark = Column::new("", 9, rows, |row| is_limit(row).then(|| "◀".to_owned()));
            let sizes = self.sizes().iter().enumerate().skip(first).map(|(at, &size)| {
                // Where they do not all fit, the ends stay longest.
                let worth = if at == first || at + 1 == self.sizes().len() { 2 } else { 1 };
                Column::new(number(size), worth, rows, move |row| cell(row.point(at)))
            });
            take(Grid {
                title: format!("{title}, by {}", fit(self.key(), 30)),
                name_header: "timer",
                lines: lines.iter().collect(),
                columns: [mark].into_iter().chain(sizes).collect(),
                notes: Vec::new(),
            })
        })
    }

    /// Lends out the table of the row that stands for the run.
    pub(super) fn with_summary<T>(
        &self,
        whole: ScalingRow<'_>,
        labels: &Labels<'_>,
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
        let line =
            |point: &ScalingPoint| Line { name: number(point.size).into(), ..Line::default() };
        let lines: Vec<_> = points.iter().map(line).collect();
        take(Grid {
            title: format!("{}: {}", self.title(), labels.of(whole.line.subject)),
            name_header: "size",
            lines: lines.iter().collect(),
            columns,
            notes: self.notes(),
        })
    }

    pub(super) fn title(&self) -> String {
        let kind = if self.is_weak { "Weak" } else { "Strong" };
        format!("{kind} scaling by {}", fit(self.key(), 30))
    }

    /// What limits scaling, in sentences.
    pub(super) fn conclusion(&self, labels: &Labels<'_>) -> Option<String> {
        let limit = self.limit()?;
        let size = format!("{} = {}", fit(self.key(), 30), number(*self.sizes().last()?));
        let [lost, imbalance] =
            [limit.lost, limit.imbalance].map(|time| units::time(time.as_nanos()));
        if limit.row.line.subject == Subject::Wall {
            return Some(format!(
                "◀ Time outside every timer limits scaling: at {size} it is {lost} above the ideal."
            ));
        }
        let name = |row: ScalingRow<'_>| labels.of(row.line.subject);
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
            self.sizes().iter().zip(&self.lineup.lacks_ranks).filter(|(_, lacks)| **lacks);
        let note = |(&size, _)| {
            format!("At {}, not all ranks are here: the slowest may be missing.", number(size))
        };
        let mut notes: Vec<_> = lacking.map(note).collect();
        if !self.lineup.knows_threads {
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
        self.write(f, Page::PLAIN)
    }
}
