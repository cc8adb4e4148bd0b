//! A scaling study, as tables.

use std::{fmt, io};

use super::findings::overload_note;
use super::row_paths::RowPaths;
use super::table::grid::{Bar, Column, Grid, RowLabel};
use super::table::layout::{Emphasis, TextLayout, TextWriter, print};
use super::table::units;
use crate::report::comparison::RowId;
use crate::report::scaling::GOOD_EFFICIENCY;
use crate::report::{Bottleneck, Scaling, ScalingPoint, ScalingRow, Section, Value};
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
        let Some(tables) = ScalingTables::of(self) else {
            return out.paragraph(Emphasis::None, "Nothing was timed.");
        };
        out.paragraph(Emphasis::Strong, &self.conclusion(&tables))?;
        tables.summary().write(out)?;
        tables.by_size().into_iter().try_for_each(|grid| out.gap().and_then(|()| grid.write(out)))
    }

    pub(super) fn title(&self) -> String {
        let kind = if self.is_weak { "Weak" } else { "Strong" };
        format!("{kind} scaling by {}", fit(self.key(), 30))
    }

    /// Whether it scales and, if not, why.
    pub(super) fn conclusion(&self, tables: &ScalingTables<'_>) -> String {
        let last = tables.points[tables.points.len() - 1];
        let efficiency = last.efficiency.map_or("unknown".to_owned(), units::percent);
        let state = format!(
            "{} = {}, the efficiency is {efficiency}",
            fit(self.key(), 30),
            number(last.size)
        );
        let Some(limit) = self.limit() else {
            let is_good = last.efficiency >= Some(GOOD_EFFICIENCY);
            return format!("{} {state}.", if is_good { "It scales well: at" } else { "At" });
        };
        let name = |row: ScalingRow<'_>| match row.compared.id {
            RowId::Wall => "the time outside every timer".to_owned(),
            id => tables.paths.of(id),
        };
        let (row, [lost, imbalance]) = (
            name(limit.row),
            [limit.lost, limit.imbalance].map(|time| units::time(time.as_nanos())),
        );
        let why = match limit.bottleneck {
            Bottleneck::Work if self.is_weak => {
                format!("Work that grows limits it: {row} is {lost} above the ideal.")
            }
            Bottleneck::Work => {
                format!("Work that does not shrink limits it: {row} is {lost} above the ideal.")
            }
            Bottleneck::LoadBalance => {
                format!("Load balance limits it: an even spread of {row} would save {imbalance}.")
            }
            Bottleneck::Communication => {
                format!("Communication limits it: {row} is {lost} above the ideal.")
            }
            Bottleneck::IdleThreads => {
                format!("Idle threads limit it: they leave {row} {lost} above the ideal.")
            }
            Bottleneck::Descheduled => format!(
                "The run is {lost} above the ideal, but its threads lacked CPUs. Check their binding and the machine's load, and measure again."
            ),
            Bottleneck::Unknown => format!(
                "{row} is {lost} above the ideal, but that may be waiting, which was not measured. Mark it with wait!, or use `timeprofile run`."
            ),
        };
        let waiting = limit.waiting.map(|row| format!(" The other ranks wait in {}.", name(row)));
        format!("◀ At {state}. {why}{}", waiting.unwrap_or_default())
    }

    /// The caveats below the summary.
    fn notes(&self) -> Vec<String> {
        let lacking =
            self.sizes().iter().zip(&self.comparison.sides).filter(|(_, side)| side.lacks_ranks);
        let note = |(&size, _)| {
            format!("At {}, not all ranks are here: the slowest may be missing.", number(size))
        };
        let mut notes: Vec<_> = lacking.map(note).collect();
        for (&size, side) in self.sizes().iter().zip(&self.comparison.sides) {
            notes
                .extend(side.overload.map(|it| overload_note(&format!("At {}", number(size)), it)));
        }
        if !self.comparison.has_walls {
            notes.push(
                "A report is from 0.2.0 or earlier, so times are those of the slowest rank's mean thread.".to_owned(),
            );
        }
        if !self.rows().all(|row| row.is_shown()) {
            notes.push("Small rows are left out. To see all: --min-share 0.".to_owned());
        }
        notes
    }
}

/// What the tables of a study are made from, in text and on the HTML page.
pub(super) struct ScalingTables<'a> {
    scaling: &'a Scaling,
    pub paths: RowPaths<'a>,
    /// The row that stands for the whole run, and its figures at each size.
    pub whole: ScalingRow<'a>,
    points: Vec<ScalingPoint>,
    /// The rows to show, each with whether it is the one that limits scaling.
    rows: Vec<(ScalingRow<'a>, bool)>,
}

impl<'a> ScalingTables<'a> {
    /// `None` if nothing was timed.
    pub fn of(scaling: &'a Scaling) -> Option<Self> {
        let (whole, paths) = (scaling.whole()?, RowPaths::new(&scaling.comparison));
        let limit = scaling.limit().map(|limit| limit.row.compared.id);
        let rows = scaling.rows().map(|row| (row, Some(row.compared.id) == limit));
        let rows = rows.filter(|(row, is_limit)| row.is_shown() || *is_limit).collect();
        Some(Self { scaling, paths, whole, points: whole.points().collect(), rows })
    }

    /// The table of the whole run, with a row for each size.
    pub fn summary(&self) -> Grid<'_> {
        let (points, sides) = (&self.points, &self.scaling.comparison.sides);
        let columns = vec![
            Column::new("runs", 2, points, |point| Some(point.runs.to_string())),
            Column::new("time", 5, points, |point| time(*point)),
            Column::new("speed-up", 3, points, |point| Some(format!("{:.2}×", point.speed_up?))),
            Column::new("efficiency", 4, points, |point| point.efficiency.map(units::percent)),
            Column::of_bars(1, points, |point| Some(Bar { full: point.efficiency?, pale: 0.0 })),
            Column::new("load balance", 3, sides, |side| {
                side.efficiency.load_balance.map(units::percent)
            }),
            Column::new("communication", 3, sides, |side| {
                side.efficiency.communication.map(units::percent)
            }),
            Column::new("threads", 3, sides, |side| side.efficiency.threads.map(units::percent)),
        ];
        let title = format!("{}: {}", self.scaling.title(), self.paths.of(self.whole.compared.id));
        let labels = points.iter().map(|point| RowLabel::new(number(point.size))).collect();
        Grid { title, name_header: "size", labels, columns, notes: self.scaling.notes() }
    }

    /// The tables that have a column for each size: the timers' times, and their speed-ups.
    pub fn by_size(&self) -> [Grid<'_>; 2] {
        [self.grid("Time", 0, time), self.grid("Speed-up and efficiency", 1, gain)]
    }

    /// A table whose columns begin at the size with the index `first`.
    fn grid(
        &self,
        title: &str,
        first: usize,
        cell: fn(ScalingPoint) -> Option<String>,
    ) -> Grid<'_> {
        let (rows, sizes) = (&self.rows, self.scaling.sizes());
        let mut columns =
            vec![Column::new("", 9, rows, |(_, is_limit)| is_limit.then(|| "◀".to_owned()))];
        for (at, &size) in sizes.iter().enumerate().skip(first) {
            // If the sizes do not all fit, the smallest and the largest are the last to go.
            let priority = if at == first || at + 1 == sizes.len() { 2 } else { 1 };
            columns.push(Column::new(number(size), priority, rows, move |(row, _)| {
                cell(row.point(at))
            }));
        }
        let labels = rows.iter().map(|&(row, is_limit)| {
            match row.section() {
                Some(Section::Regions) => {
                    RowLabel { depth: row.compared.depth, ..RowLabel::new(row.name()) }
                }
                _ => RowLabel::new(self.paths.of(row.compared.id)),
            }
            .alert_if(is_limit)
        });
        let title = format!("{title}, by {}", fit(self.scaling.key(), 30));
        Grid { title, name_header: "timer", labels: labels.collect(), columns, notes: Vec::new() }
    }
}

fn gain(point: ScalingPoint) -> Option<String> {
    Some(format!("{:.2}× {:>3.0}%", point.speed_up?, 100.0 * point.efficiency?))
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
