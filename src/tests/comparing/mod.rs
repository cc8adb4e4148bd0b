//! Merging, comparing and scaling.

mod gate;
mod merging;
mod scaling;

use super::{at, ranks, region, side_by_side};
use crate::report::{RunId, Sources};
use crate::{MergeError, Merger, Report};

const MS: u64 = 1_000_000;

/// Makes it a process of the launch with this number, and gives it a wall time.
fn launched(mut report: Report, launch: u64, wall: u64) -> Report {
    let id = RunId {
        is_forked: false,
        run: launch << 32 | u64::from(report.rank),
        launch: Some(launch),
    };
    report.sources = Sources::of_one(id, report.rank);
    report.collected.insert("wall_ns".into(), (wall + launch).into());
    report
}

/// Regions that follow each other, with their milliseconds. Nothing else takes time.
fn run(launch: u64, regions: &[(&str, f64)]) -> Report {
    let wall = regions.iter().map(|(_, time)| (time * 1e6) as u64).sum();
    launched(super::reports::run_of(regions), launch, wall)
}

/// Each rank computes for its milliseconds, waits for the slowest, and exchanges for `halo`.
fn job(launch: u64, computing: &[u64], halo: u64) -> Vec<Report> {
    job_with(true, launch, computing, halo)
}

fn waiting(name: &str, from: u64, to: u64) {
    at(from);
    crate::wait!("{name}");
    at(to);
}

/// The same, whose waiting is measured only if it `is_marked`.
fn job_with(is_marked: bool, launch: u64, computing: &[u64], halo: u64) -> Vec<Report> {
    let slowest = computing.iter().max().unwrap() * MS;
    let reports = ranks(computing.len() as u32, |rank| {
        let done = computing[rank as usize] * MS;
        region("compute", 0, done, || ());
        for (name, from, to) in [("wait", done, slowest), ("halo", slowest, slowest + halo * MS)] {
            if is_marked { waiting(name, from, to) } else { region(name, from, to, || ()) }
        }
    });
    reports.into_iter().map(|report| launched(report, launch, slowest + halo * MS)).collect()
}

/// The worker with this number, which a rank forked, and which works for its milliseconds.
fn worker(parent: &Report, number: u64, time: f64) -> Report {
    let (id, _) = parent.sources.iter().next().unwrap();
    let id = RunId { is_forked: true, run: id.run + (number << 16), ..id };
    let mut report = Report { rank: parent.rank, ..run(0, &[("work", time)]) }.sealed();
    report.sources = Sources::of_one(id, parent.rank);
    report.collected.insert("ranks".into(), parent.ranks().into());
    report
}

/// Each thread spends its milliseconds in `task`.
fn threaded(tasks: &[u64]) -> Report {
    let work = |thread: u32| region("task", 0, tasks[thread as usize] * MS, || at(0));
    ranks(1, |_| side_by_side(tasks.len() as u32, work)).remove(0)
}

/// Each worker enters `smooth`, and spends its milliseconds in `patch`.
fn team(launch: u64, tasks: &[u64]) -> Report {
    let wall = tasks.iter().max().unwrap() * MS;
    let mut reports = ranks(1, |_| {
        region("smooth", 0, wall, || {
            let here = crate::here();
            side_by_side(tasks.len() as u32, |thread| {
                let _task = here.enter();
                region("patch", 0, tasks[thread as usize] * MS, || ());
            });
        })
    });
    launched(reports.remove(0), launch, wall)
}

fn with_fact(mut report: Report, key: &str, value: impl Into<crate::Value>) -> Report {
    report.collected.insert(key.into(), value.into());
    report
}

/// Their names are their places.
fn checked(reports: impl IntoIterator<Item = Report>) -> Result<Report, MergeError> {
    let mut merger = Merger::default();
    reports.into_iter().enumerate().try_for_each(|(at, report)| merger.add(at, report))?;
    merger.finish()
}

/// As version 1 has it.
fn anonymous(mut report: Report) -> Report {
    (report.sources, report.each_run) = Default::default();
    report.measurements.activity = None;
    for stats in report.measurements.regions.stats_mut() {
        (stats.over_threads, stats.ranks.work) = Default::default();
        (stats.waiting, stats.wall, stats.self_wall, stats.work) = Default::default();
    }
    report
}
